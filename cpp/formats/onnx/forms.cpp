#include "formats/onnx/forms.h"

#include "ops/arithmetic.h"
#include "ops/shaping.h"

namespace fourlane::onnx {

using namespace ops;

Value* narrowed(NodeImport& node, Value* x, std::int64_t axis, std::int64_t begin,
                std::int64_t end) {
  return node.apply(kSlice,
                    {x, node.integers({begin}), node.integers({end}), node.integers({axis})});
}

Value* picked(NodeImport& node, Value* x, std::int64_t axis, std::int64_t index) {
  return node.apply(kSqueeze, {narrowed(node, x, axis, index, index == -1 ? INT64_MAX : index + 1),
                               node.integers({axis})});
}

Value* permuted(NodeImport& node, Value* x, const Dims& order) {
  return node.apply(kTranspose, {x}, {order});
}

Value* flipped(NodeImport& node, Value* x, std::int64_t axis) {
  return flipped_along(node, x, node.integers({axis}));
}

Value* flipped_along(NodeImport& node, Value* x, Value* axis) {
  Value* last = node.integers({-1});
  return node.apply(kSlice, {x, last, node.integers({INT64_MIN}), axis, last});
}

Value* unsqueezed(NodeImport& node, Value* x, const std::vector<std::int64_t>& axes) {
  return node.apply(kUnsqueeze, {x, node.integers(axes)});
}

Value* reshaped(NodeImport& node, Value* x, const Values& parts) {
  return node.apply(kReshape, {x, parts.size() == 1 ? parts[0] : node.apply(kConcat, parts)});
}

Value* stacked(NodeImport& node, const Values& parts, std::int64_t axis) {
  Values items;
  for (Value* part : parts) items.push_back(unsqueezed(node, part, {axis}));
  return items.size() == 1 ? items[0] : node.apply(kConcat, items, {axis});
}

Value* added(NodeImport& node, Value* a, Value* b) {
  if (a == nullptr) return b;
  return b == nullptr ? a : node.apply(kAdd, {a, b});
}

int fixed_rank(const Value* x, std::string_view what) {
  if (x->rank() < 0) fail(ErrorCode::unsupported, "the rank of {} must be fixed", {what});
  return x->rank();
}

void refuse_input(const NodeImport& node, int index, std::string_view name) {
  if (node.optional_in(index) != nullptr)
    fail(ErrorCode::unsupported, "input \"{}\" is not supported", {name});
}

void limit_inputs(const NodeImport& node, int count) {
  for (int index = count; index < std::ssize(node.inputs()); ++index) {
    if (node.optional_in(index) != nullptr)
      fail(ErrorCode::unsupported, "input {} is not supported", {index});
  }
}

void refuse_flag(NodeImport& node, std::string_view name) {
  if (node.integer(name, 0) != 0)
    fail(ErrorCode::unsupported, "attribute \"{}\" is not supported", {name});
}

Values add_loop(NodeImport& node, Value* count, const Values& initial, const LoopBody& body) {
  const auto with_initial_shapes = [&](Values values) {
    for (std::size_t i = 0; i < initial.size(); ++i) {
      if (!initial[i]->type.is_sequence)
        values[i] = reshaped(node, values[i], {node.sizes(initial[i])});
    }
    return values;
  };
  graph::Node loop;
  loop.kind = graph::NodeKind::loop;
  graph::Graph& outer = node.current_graph();
  graph::Graph& inner = *loop.bodies.emplace_back(std::make_unique<graph::Graph>());
  node.append_to(inner);
  Value* iteration = node.input({.dtype = DType::int64, .shape = Shape{}});
  Value* condition = node.input({.dtype = DType::boolean, .shape = Shape{}});
  Values carried;
  for (const Value* value : initial) carried.push_back(node.input(value->type));
  Values results = with_initial_shapes(body(iteration, carried));
  const auto output_count = static_cast<int>(results.size());
  results.insert(results.begin(), condition);
  set_outputs(inner, results);
  node.append_to(outer);

  Values inputs{count, nullptr};
  inputs.insert(inputs.end(), initial.begin(), initial.end());
  return with_initial_shapes(node.add(std::move(loop), inputs, output_count).outputs);
}

}  // namespace fourlane::onnx
