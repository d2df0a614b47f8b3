#include "graph/inference.h"

#include "graph/shape_arithmetic.h"

namespace fourlane::graph {
namespace {

class ValueOperands final : public Operands {
 public:
  explicit ValueOperands(const Node& node) : Operands(node.attributes), node_(node) {}

  int count() const override { return static_cast<int>(node_.inputs.size()); }
  bool has(int input) const override { return node_.input(input) != nullptr; }
  DType dtype(int input) const override { return node_.inputs[input]->type.dtype; }
  bool has_shape(int input) const override { return node_.inputs[input]->type.shape.has_value(); }
  Shape shape(int input) const override { return known(node_.inputs[input]->type.shape); }
  Shape integers(int input) const override { return known(elements_of(*node_.inputs[input])); }
  const Tensor* tensor(int input) const override { return optional(node_.inputs[input]->constant); }

 private:
  static Shape known(const std::optional<Shape>& list) {
    if (!list) fail(ErrorCode::invalid_argument, "a rank is not known until the model runs");
    return *list;
  }

  const Node& node_;
};

/// Fails unless exactly the first `count` inputs are sequences and the first `required` are given.
void check_inputs(const Node& node, int count, int required = 0) {
  for (int index = 0; index < std::max(static_cast<int>(node.inputs.size()), required); ++index) {
    const Value* input = node.input(index);
    if (input == nullptr && index < required)
      fail(ErrorCode::invalid_model, "input {} is missing", {index});
    if (input != nullptr && input->type.is_optional)
      fail(ErrorCode::invalid_model, "input {} cannot be an optional", {index});
    if (input != nullptr && input->type.is_sequence != (index < count)) {
      fail(ErrorCode::invalid_model, "input {} must be a {}",
           {index, index < count ? "sequence" : "tensor"});
    }
  }
}

void infer_op(Node& node) {
  check_inputs(node, 0);
  const ValueOperands operands(node);
  Value& output = *node.output();
  output.type = {.dtype = result_dtype(*node.op, operands)};
  output.elements.reset();
  if (node.op->shape == nullptr) return;
  try {
    const Shape shape = node.op->shape(operands);
    for (const Dim size : shape) {
      if (size.is_number()) checked_axis_size(size.value());
    }
    output.type.shape = shape;
    output.elements = infer_elements(node);
  } catch (const Error& error) {
    // Running the node will report it. But once the shape is known, no size is too large: memory
    // has really run out, and what the passes do must not depend on that.
    if (output.type.shape && error.code() == ErrorCode::out_of_memory) throw;
  }
}

void require_same_kind(const Type& a, const Type& b, const char* what) {
  if (a.dtype != b.dtype || a.is_sequence != b.is_sequence) {
    fail(ErrorCode::invalid_model, "{} differ in type: {} and {}", {what, a.dtype, b.dtype});
  }
}

void infer_branch(Node& node) {
  check_inputs(node, 0, 1);
  for (const auto& body : node.bodies) {
    if (!body->inputs.empty() || body->result.inputs.size() != node.outputs.size()) {
      fail(ErrorCode::invalid_model, "a branch must take no inputs and give {} outputs",
           {node.outputs.size()});
    }
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const Type& first = node.bodies[0]->result.inputs[i]->type;
    const Type& second = node.bodies[1]->result.inputs[i]->type;
    require_same_kind(first, second, "the outputs of the branches");
    Type& type = node.outputs[i]->type = {.dtype = first.dtype,
                                          .is_sequence = first.is_sequence,
                                          .is_optional = first.is_optional || second.is_optional};
    if (!first.shape || !second.shape || first.shape->size() != second.shape->size()) continue;
    Shape shape = *first.shape;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != (*second.shape)[axis]) shape[axis] = Dim::unknown();
    }
    type.shape = shape;
  }
}

/// Only the sizes that are numbers, since symbols may not hold where the shape is used.
Shape fixed_sizes(Shape shape) {
  for (Dim& size : shape) {
    if (!size.is_number()) size = Dim::unknown();
  }
  return shape;
}

void infer_loop(Node& node) {
  const std::vector<Value*>& results = node.bodies[0]->result.inputs;
  const std::size_t carried = node.inputs.size() - 2;
  if (results.size() != node.outputs.size() + 1 || node.outputs.size() < carried) {
    fail(ErrorCode::invalid_model, "the body gives {} outputs for a loop with {}",
         {results.size(), node.outputs.size()});
  }
  for (const Value* control : {node.inputs[0], node.inputs[1], results[0]}) {
    if (control != nullptr && (control->type.is_sequence || control->type.is_optional))
      fail(ErrorCode::invalid_model, "only a tensor can control a loop");
  }
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const Type& item = results[i + 1]->type;
    const Type expected = i < carried ? node.inputs[i + 2]->type : Type{.dtype = item.dtype};
    require_same_kind(expected, item, "the loop's values and its body's");
    if (item.is_optional && (i >= carried || !node.bodies[0]->inputs[i + 2]->type.is_optional))
      fail(ErrorCode::invalid_model, "the body cannot give an optional as output {}", {i + 1});
    Type& type = node.outputs[i]->type = {
        .dtype = item.dtype, .is_sequence = item.is_sequence, .is_optional = item.is_optional};
    if (i >= carried && item.shape && item.shape->size() < kMaxRank)
      type.shape.emplace(fixed_sizes(*item.shape)).insert(0, Dim::unknown());
  }
}

void infer_sequence(Node& node) {
  const bool makes = node.kind == NodeKind::make_sequence;
  const int required =
      node.kind == NodeKind::insert_item || node.kind == NodeKind::get_item ? 2 : 1;
  check_inputs(node, makes ? 0 : 1, makes ? static_cast<int>(node.inputs.size()) : required);
  Type& type = node.output()->type;
  if (node.kind == NodeKind::count_items) {
    type = {.dtype = DType::int64, .shape = Shape{}};
    return;
  }
  type.is_sequence = node.kind != NodeKind::get_item && node.kind != NodeKind::join_items;
  if (!node.inputs.empty()) type.dtype = node.inputs[0]->type.dtype;
  const std::size_t items = makes ? node.inputs.size() : node.kind == NodeKind::insert_item ? 2 : 0;
  for (std::size_t i = 0; i < items; ++i) {
    require_same_kind({.dtype = type.dtype}, {.dtype = node.inputs[i]->type.dtype},
                      "the items of a sequence");
  }
}

/// An optional that is made empty keeps the type that it was given.
void infer_optional(Node& node) {
  Type& type = node.output()->type;
  if (node.kind == NodeKind::has_value) {
    type = {.dtype = DType::boolean, .shape = Shape{}};
    return;
  }
  if (!node.inputs.empty()) type = node.inputs[0]->type;
  if (type.shape) type.shape = fixed_sizes(*type.shape);
  type.is_optional = node.kind == NodeKind::make_optional;
}

void infer_sizes(Node& node) {
  Value& output = *node.output();
  output.type.shape = to_shape(node.sizes->shape);
  output.elements = evaluate(*node.sizes, [&](int input, int axis) {
    const std::optional<Shape>& shape = node.inputs[input]->type.shape;
    return shape && axis < shape->size() ? (*shape)[axis] : Dim::unknown();
  });
}

}  // namespace

void infer(Program& program, Node& node) {
  switch (node.kind) {
    case NodeKind::op: infer_op(node); break;
    case NodeKind::sizes: infer_sizes(node); break;
    case NodeKind::branch: infer_branch(node); break;
    case NodeKind::loop: infer_loop(node); break;
    case NodeKind::make_optional:
    case NodeKind::has_value:
    case NodeKind::get_value: infer_optional(node); break;
    default: infer_sequence(node);
  }
  for (Value* output : node.outputs) name_unknown_sizes(program, *output);
}

void name_unknown_sizes(Program& program, Value& value) {
  if (!value.type.shape) return;
  Shape& shape = *value.type.shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!shape[axis].is_unknown()) continue;
    shape[axis] = program.expressions.symbol(static_cast<int>(program.symbols.size()));
    program.symbols.push_back({&value, axis});
  }
}

}  // namespace fourlane::graph
