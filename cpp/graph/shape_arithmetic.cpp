#include "graph/shape_arithmetic.h"

#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/logic.h"
#include "ops/reduction.h"

namespace fourlane::graph {
namespace {

/// The value's shape, if it is fixed and has few enough elements to follow.
std::optional<Dims> small_shape(const Value& value) {
  const std::optional<Shape>& shape = value.type.shape;
  if (!shape || !is_static(*shape) || is_floating(value.type.dtype)) return std::nullopt;
  const auto is_small = [](Dim size) { return size.is_number() && size.value() <= kMaxRank; };
  if (!std::ranges::all_of(*shape, is_small) || !is_small(product(*shape))) return std::nullopt;
  return to_dims(*shape);
}

/// Learns where elements go by running the op on their positions in a pool.
std::optional<Shape> follow_rearrangement(const Node& node) {
  std::vector<Dim> pool;
  std::vector<Tensor> tensors(node.inputs.size());
  std::vector<const Tensor*> inputs;
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    const Value* input = node.inputs[i];
    if (input != nullptr && i < node.op->rearranged_inputs) {
      const std::optional<Dims> shape = small_shape(*input);
      if (!shape) return std::nullopt;
      tensors[i] = Tensor::empty(DType::int32, *shape);
      auto* position = tensors[i].data<std::int32_t>();
      for (const Dim element : elements_of(*input).value_or(Shape{})) {
        *position++ = static_cast<std::int32_t>(pool.size());
        pool.push_back(element);
      }
    } else if (input != nullptr) {
      const std::optional<Dims> shape = small_shape(*input);
      if (!shape || !input->elements || !is_static(*input->elements)) return std::nullopt;
      tensors[i] = to_tensor(*input->elements, *shape);
    }
    inputs.push_back(optional(tensors[i]));
  }
  Shape elements;
  for (const Dim position : read_integers(apply(*node.op, inputs, node.attributes))) {
    elements.push_back(pool[static_cast<std::size_t>(position.value())]);
  }
  return elements;
}

Dim equal(Dim a, Dim b) {
  if (a == b) return 1;
  const bool apart = (a - b - 1).is_non_negative() || (b - a - 1).is_non_negative();
  return apart || differ(a, b) ? Dim(0) : Dim::unknown();
}

Dim follow_function(const Op* op, Dim a, Dim b, Dim c) {
  if (op == &ops::kAdd) return a + b;
  if (op == &ops::kSub) return a - b;
  if (op == &ops::kMul) return a * b;
  if (op == &ops::kTruncDiv) return a / b;
  if (op == &ops::kMinimum) return min(a, b);
  if (op == &ops::kMaximum) return max(a, b);
  if (op == &ops::kEq) return equal(a, b);
  if (op == &ops::kWhere && a.is_number()) return a != 0 ? b : c;
  return Dim::unknown();
}

std::optional<Shape> follow_elementwise(const Node& node, Index count) {
  std::array<Shape, 3> operands{Shape{0}, Shape{0}, Shape{0}};
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const std::optional<Shape> elements = elements_of(*node.inputs[i]);
    if (!elements || (elements->size() != count && elements->size() != 1)) return std::nullopt;
    operands[i] = *elements;
  }
  Shape elements;
  for (int i = 0; i < count; ++i) {
    const auto at = [&](const Shape& list) { return list[list.size() == 1 ? 0 : i]; };
    elements.push_back(follow_function(node.op, at(operands[0]), at(operands[1]), at(operands[2])));
  }
  return elements;
}

}  // namespace

std::optional<Shape> elements_of(const Value& value) {
  if (value.elements) return value.elements;
  const std::optional<Dims> shape = small_shape(value);
  if (!shape) return std::nullopt;
  return Shape::filled(static_cast<int>(product(*shape)), Dim::unknown());
}

std::optional<Shape> infer_elements(const Node& node) {
  // Only int64 is followed, since narrower arithmetic may wrap; and bool, for comparisons.
  const DType dtype = node.output()->type.dtype;
  const std::optional<Dims> shape = small_shape(*node.output());
  if (!shape || (dtype != DType::int64 && node.op != &ops::kEq)) return std::nullopt;
  const Value& first = *node.inputs[0];
  if (node.op == &ops::kShape) return first.type.shape;
  if (node.op == &ops::kCast) return first.elements;
  if (node.op == &ops::kProd && product(*shape) == 1 && first.elements)
    return Shape{product(*first.elements)};
  if (node.op->rearranged_inputs > 0) return follow_rearrangement(node);
  return node.op->elementwise != nullptr ? follow_elementwise(node, product(*shape)) : std::nullopt;
}

Shape evaluate(const SizeExpressions& sizes, FunctionRef<Dim(int input, int axis)> size_of_axis) {
  Shape elements = sizes.elements;
  for (Dim& element : elements) {
    element = element.evaluate([&](int symbol) {
      const auto source =
          std::ranges::find(sizes.sources, symbol, &SizeExpressions::Source::symbol);
      return size_of_axis(static_cast<int>(source - sizes.sources.begin()), source->axis);
    });
  }
  return elements;
}

Tensor to_tensor(const Shape& elements, const Dims& shape) {
  Tensor tensor = Tensor::empty(DType::int64, shape);
  auto* next = tensor.data<std::int64_t>();
  for (const Dim element : elements) {
    if (!element.is_number()) fail(ErrorCode::out_of_memory, "a size in {} overflows", {elements});
    *next++ = element.value();
  }
  return tensor;
}

}  // namespace fourlane::graph
