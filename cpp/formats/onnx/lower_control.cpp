// Control flow, sequences and optionals.

#include "formats/onnx/forms.h"
#include "formats/onnx/idioms.h"
#include "formats/onnx/schema.h"
#include "formats/onnx/tensors.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/scans.h"
#include "ops/shaping.h"

namespace fourlane::onnx {
namespace {

using namespace ops;
using graph::NodeKind;

void add_with_bodies(NodeImport& node, graph::Node control, const std::vector<Value*>& inputs) {
  const graph::Node& added = node.add(std::move(control), inputs, node.output_count());
  for (int index = 0; index < node.output_count(); ++index) node.out(added.outputs[index], index);
}

void lower_if(NodeImport& node) {
  graph::Node branch;
  branch.kind = NodeKind::branch;
  branch.bodies.push_back(node.body("then_branch", {}));
  branch.bodies.push_back(node.body("else_branch", {}));
  add_with_bodies(node, std::move(branch), {node.in(0)});
}

void lower_loop(NodeImport& node) {
  std::vector<Value*> inputs{node.optional_in(0), node.optional_in(1)};
  std::vector<graph::Type> types{{.dtype = DType::int64, .shape = Shape{}},
                                 {.dtype = DType::boolean, .shape = Shape{}}};
  for (int index = 2; index < std::ssize(node.inputs()); ++index) {
    // A carried value may change its shape from one iteration to the next.
    inputs.push_back(node.in(index));
    const graph::Type& type = inputs.back()->type;
    types.push_back(
        {.dtype = type.dtype, .is_sequence = type.is_sequence, .is_optional = type.is_optional});
  }
  graph::Node loop;
  loop.kind = NodeKind::loop;
  loop.bodies.push_back(node.body("body", types));
  add_with_bodies(node, std::move(loop), inputs);
}

/// One number for each of `count` values, all 0 if the attribute is left out.
std::vector<std::int64_t> one_each(NodeImport& node, std::string_view name, std::size_t count) {
  const Message* given = node.attribute(name);
  std::vector<std::int64_t> list = given != nullptr ? given->integers(AttributeProto::integers)
                                                    : std::vector<std::int64_t>(count);
  if (list.size() != count)
    fail(ErrorCode::invalid_model, "\"{}\" must have {} entries", {name, count});
  return list;
}

/// A loop of this many turns fails on the shorter input, unless the two are equal.
Value* longest(NodeImport& node, Value* so_far, Value* length) {
  return so_far != nullptr ? node.apply(kMaximum, {so_far, length}) : length;
}

/// Like `NodeImport::inline_graph`, for a body that gives one value for each of the node's outputs.
Values inline_body(NodeImport& node, const Values& inputs) {
  Values results = node.inline_graph("body", inputs);
  if (std::ssize(results) != node.output_count()) {
    fail(ErrorCode::invalid_model, "the body gives {} outputs, not {}",
         {results.size(), node.output_count()});
  }
  return results;
}

/// Runs the body along the first axis of each of `inputs` after the states.
Values scan(NodeImport& node, Values inputs, std::size_t state_count, std::string_view directions) {
  const std::vector<std::int64_t> is_backward =
      one_each(node, directions, inputs.size() - state_count);
  Value* count = nullptr;
  for (std::size_t i = state_count; i < inputs.size(); ++i) {
    if (is_backward[i - state_count] != 0) inputs[i] = flipped(node, inputs[i], 0);
    count = longest(node, count, node.size(inputs[i], 0));
  }
  Values states = inputs;
  states.resize(state_count);
  return add_loop(node, count, states, [&](Value* turn, Values operands) {
    for (std::size_t i = state_count; i < inputs.size(); ++i)
      operands.push_back(node.apply(kTake, {inputs[i], turn}));
    return inline_body(node, operands);
  });
}

Value* moved_axis(NodeImport& node, Value* x, std::int64_t from, std::int64_t to) {
  if (from == to) return x;
  const int rank = fixed_rank(x, "a value that is scanned along another axis");
  const int moved = normalize_axis(from, rank);
  Dims order;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != moved) order.push_back(axis);
  }
  order.insert(normalize_axis(to, rank), moved);
  return permuted(node, x, order);
}

/// In opset 8, every input and output has a batch axis first.
Values scan_batch(NodeImport& node, const Values& inputs, std::size_t state_count) {
  refuse_input(node, 0, "sequence_lens");
  Value* count = nullptr;
  for (Value* input : inputs) count = longest(node, count, node.size(input, 0));
  return add_loop(node, count, {}, [&](Value* item, Values parts) {
    for (Value* input : inputs) parts.push_back(node.apply(kTake, {input, item}));
    return scan(node, parts, state_count, "directions");
  });
}

Values scan_axes(NodeImport& node, Values inputs, std::size_t state_count) {
  const std::vector<std::int64_t> input_axes =
      one_each(node, "scan_input_axes", inputs.size() - state_count);
  for (std::size_t i = 0; i < input_axes.size(); ++i)
    inputs[state_count + i] = moved_axis(node, inputs[state_count + i], input_axes[i], 0);
  Values results = scan(node, inputs, state_count, "scan_input_directions");
  const std::vector<std::int64_t> axes =
      one_each(node, "scan_output_axes", results.size() - state_count);
  const std::vector<std::int64_t> is_backward =
      one_each(node, "scan_output_directions", axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    Value*& stack = results[state_count + i];
    stack = moved_axis(node, is_backward[i] != 0 ? flipped(node, stack, 0) : stack, 0, axes[i]);
  }
  return results;
}

void lower_scan(NodeImport& node) {
  const bool has_batch = node.opset() < 9;
  Values inputs;
  for (int index = has_batch ? 1 : 0; index < std::ssize(node.inputs()); ++index)
    inputs.push_back(node.in(index));
  const std::int64_t scanned = node.integer("num_scan_inputs", 0);
  if (scanned < 1 || scanned > std::ssize(inputs) ||
      std::ssize(inputs) - scanned > node.output_count())
    fail(ErrorCode::invalid_model, "num_scan_inputs does not match the inputs and outputs");
  const std::size_t state_count = inputs.size() - static_cast<std::size_t>(scanned);
  const Values results =
      has_batch ? scan_batch(node, inputs, state_count) : scan_axes(node, inputs, state_count);
  for (int index = 0; index < node.output_count(); ++index) node.out(results[index], index);
}

/// `dtype` matters only to a node without inputs.
Value* add_node(NodeImport& node, NodeKind kind, const Values& inputs, DType dtype = DType::int64,
                Attributes attributes = {}) {
  graph::Node container;
  container.kind = kind;
  container.attributes = std::move(attributes);
  return node.add(std::move(container), inputs, 1, dtype).output();
}

template <NodeKind Kind>
void lower_sequence(NodeImport& node) {
  node.out(add_node(node, Kind, node.inputs()));
}

void lower_empty_sequence(NodeImport& node) {
  node.out(add_node(node, NodeKind::make_sequence, {}, read_dtype(node.integer("dtype", 1))));
}

void lower_join(NodeImport& node) {
  const std::int64_t axis = required_integer(node, "axis");
  node.out(add_node(node, NodeKind::join_items, {node.in(0)}, DType::int64,
                    {axis, node.integer("new_axis", 0)}));
}

void lower_split_to_sequence(NodeImport& node) {
  const std::int64_t axis = node.integer("axis", 0);
  Value* x = node.in(0);
  Value* split = node.optional_in(1);
  const bool drops_axis = node.integer("keepdims", 1) == 0 && split == nullptr;
  Value* zero = node.integers({0});
  Value* lengths = split != nullptr ? node.apply(kMaximum, {node.cast(split, DType::int64), zero})
                                    : node.integers({1});
  Value* bounds = nullptr;
  if (split == nullptr || fixed_rank(split, "the split") == 0) {
    Value* size = node.size(x, axis);
    bounds = node.apply(kConcat, {node.apply(kRange, {zero, size, lengths}), size});
  } else {
    bounds = node.apply(kCumsum, {node.apply(kConcat, {zero, lengths}), zero});
    // This reshape fails unless the parts add up to the axis, and otherwise does nothing.
    x = reshaped(node, x,
                 {node.sizes(x, 0, axis), narrowed(node, bounds, 0, -1, INT64_MAX),
                  node.sizes(x, axis == -1 ? kMaxRank : axis + 1)});
  }
  Value* ends = narrowed(node, bounds, 0, 1, INT64_MAX);
  Value* empty = add_node(node, NodeKind::make_sequence, {}, x->type.dtype);
  node.out(add_loop(node, node.size(ends, 0), {empty}, [&](Value* turn, const Values& so_far) {
    Value* index = unsqueezed(node, turn, {0});
    Value* axes = node.integers({axis});
    Value* part = node.apply(
        kSlice, {x, node.apply(kTake, {bounds, index}), node.apply(kTake, {ends, index}), axes});
    if (drops_axis) part = node.apply(kSqueeze, {part, axes});
    return Values{add_node(node, NodeKind::insert_item, {so_far[0], part})};
  })[0]);
}

void lower_sequence_map(NodeImport& node) {
  Value* count = add_node(node, NodeKind::count_items, {node.in(0)});
  for (int index = 1; index < std::ssize(node.inputs()); ++index) {
    if (node.in(index)->type.is_sequence)
      count = longest(node, count, add_node(node, NodeKind::count_items, {node.in(index)}));
  }
  Values empties(node.output_count());
  for (Value*& empty : empties) empty = add_node(node, NodeKind::make_sequence, {});
  const Values sequences = add_loop(node, count, empties, [&](Value* turn, const Values& so_far) {
    Values operands = node.inputs();
    for (Value*& operand : operands) {
      if (operand->type.is_sequence) operand = add_node(node, NodeKind::get_item, {operand, turn});
    }
    Values results = inline_body(node, operands);
    for (std::size_t i = 0; i < results.size(); ++i) {
      // Only now is the type of the items known.
      empties[i]->type.dtype = so_far[i]->type.dtype = results[i]->type.dtype;
      results[i] = add_node(node, NodeKind::insert_item, {so_far[i], results[i]});
    }
    return results;
  });
  for (int index = 0; index < node.output_count(); ++index) node.out(sequences[index], index);
}

void lower_optional(NodeImport& node) {
  if (Value* value = node.optional_in(0)) {
    node.attribute("type");
    node.out(add_node(node, NodeKind::make_optional, {value}));
    return;
  }
  const graph::Port declared = read_port(node.required_attribute("type"), AttributeProto::type);
  Value* absent = add_node(node, NodeKind::make_optional, {}, declared.dtype);
  absent->type.is_sequence = declared.is_sequence;
  node.out(absent);
}

void lower_has_element(NodeImport& node) {
  Value* value = node.optional_in(0);
  node.out(value != nullptr && value->type.is_optional
               ? add_node(node, NodeKind::has_value, {value})
               : node.constant(Tensor::from({value != nullptr}, {})));
}

void lower_get_element(NodeImport& node) {
  Value* value = node.in(0);
  node.out(value->type.is_optional ? add_node(node, NodeKind::get_value, {value}) : value);
}

constexpr Lowering kTable[] = {
    {"ConcatFromSequence", lower_join},
    {"If", lower_if},
    {"Loop", lower_loop},
    {"Optional", lower_optional},
    {"OptionalGetElement", lower_get_element},
    {"OptionalHasElement", lower_has_element},
    {"Scan", lower_scan},
    {"SequenceAt", lower_sequence<NodeKind::get_item>},
    {"SequenceConstruct", lower_sequence<NodeKind::make_sequence>},
    {"SequenceEmpty", lower_empty_sequence},
    {"SequenceErase", lower_sequence<NodeKind::erase_item>},
    {"SequenceInsert", lower_sequence<NodeKind::insert_item>},
    {"SequenceLength", lower_sequence<NodeKind::count_items>},
    {"SequenceMap", lower_sequence_map},
    {"SplitToSequence", lower_split_to_sequence},
};

}  // namespace

Lowerings control_lowerings() { return kTable; }

}  // namespace fourlane::onnx
