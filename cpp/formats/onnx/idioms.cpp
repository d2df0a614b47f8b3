#include "formats/onnx/idioms.h"

#include "formats/onnx/schema.h"
#include "formats/onnx/tensors.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/shaping.h"

namespace fourlane::onnx {

using namespace ops;

int choice(NodeImport& node, std::string_view name,
           std::initializer_list<std::string_view> choices) {
  const std::string_view given = node.text(name, *choices.begin());
  const auto* found = std::ranges::find(choices, given);
  if (found == choices.end())
    fail(ErrorCode::unsupported, "{} \"{}\" is not supported", {name, given});
  return static_cast<int>(found - choices.begin());
}

std::int64_t required_integer(NodeImport& node, std::string_view name) {
  return node.required_attribute(name).integer(AttributeProto::integer);
}

Dims sizes_attribute(NodeImport& node, std::string_view name) {
  Dims sizes;
  if (const Message* list = node.attribute(name)) {
    for (const std::int64_t size : list->integers(AttributeProto::integers))
      sizes.push_back(checked_axis_size(size));
  }
  return sizes;
}

Value* list_attribute(NodeImport& node, std::string_view name) {
  return node.list(name, 0, INT32_MAX);
}

Tensor reals_of(const Message& attribute) {
  const Storage values = attribute.fixed_width(AttributeProto::reals, 4);
  return {values, DType::float32, {values.size() / 4}, {1}};
}

DType dtype_attribute(NodeImport& node, std::string_view name, DType fallback) {
  return node.attribute(name) != nullptr ? read_dtype(node.integer(name, 0)) : fallback;
}

Window window_attributes(NodeImport& node) {
  Window window{sizes_attribute(node, "kernel_shape"), sizes_attribute(node, "strides"),
                sizes_attribute(node, "dilations")};
  const int padding = choice(node, "auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", ""});
  if (padding == 1 || padding == 2) window.padding = static_cast<Padding>(padding);
  window.rounds_up = node.integer("ceil_mode", 0) != 0;
  const Message* given = node.attribute("pads");
  if (given == nullptr || padding == 3) return window;
  const std::vector<std::int64_t> pads = given->integers(AttributeProto::integers);
  if (pads.size() % 2 != 0) fail(ErrorCode::invalid_model, "pads must have two values per axis");
  for (std::size_t i = 0; i < pads.size(); ++i)
    (2 * i < pads.size() ? window.before : window.after).push_back(checked_axis_size(pads[i]));
  return window;
}

Value* number_like(NodeImport& node, const Value* partner, double value) {
  return node.constant(Tensor::scalar(value, partner->type.dtype));
}

Value* filled_like(NodeImport& node, Value* model, double value) {
  return node.apply(kExpand, {number_like(node, model, value), node.sizes(model)});
}

Value* positions(NodeImport& node, Value* count) {
  return node.apply(kRange, {node.integers({0}), count, node.integers({1})});
}

Value* axes_from(NodeImport& node, Value* x, std::int64_t first) {
  if (first >= 0 && x->rank() < 0)
    return node.apply(kRange,
                      {node.integers({first}), node.sizes(node.sizes(x)), node.integers({1})});
  if (first < -kMaxRank) fail_rank_limit();
  std::vector<std::int64_t> axes;
  for (std::int64_t axis = first; axis < (first < 0 ? 0 : x->rank()); ++axis) axes.push_back(axis);
  return node.integers(axes);
}

Value* along_axis(NodeImport& node, Value* vector, Value* x, std::int64_t axis) {
  if (axis == -1) return vector;
  Value* later_axes = axes_from(node, x, std::min<std::int64_t>(axis, kMaxRank) + 1);
  return node.apply(
      kReshape,
      {vector, node.apply(kConcat, {node.sizes(vector), filled_like(node, later_axes, 1)})});
}

Value* spread(NodeImport& node, Value* values, Value* axes, Value* others) {
  return axes == nullptr ? values : node.apply(kPut, {others, axes, values});
}

Shape shape_with_rank(const Operands& operands, int input, int rank) {
  const Shape shape = operands.shape(input);
  if (shape.size() != rank)
    fail(ErrorCode::shape_mismatch, "input {} must have {} axes, but is {}", {input, rank, shape});
  return shape;
}

void require_shape(const Operands& operands, int input, const Shape& expected) {
  const Shape shape = operands.shape(input);
  if (!std::ranges::equal(shape, expected, [](Dim a, Dim b) { return !differ(a, b); }))
    fail(ErrorCode::shape_mismatch, "input {} must be {}, not {}", {input, expected, shape});
}

}  // namespace fourlane::onnx
