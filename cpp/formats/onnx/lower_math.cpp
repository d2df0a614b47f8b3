// Elementwise operators and reductions.

#include "formats/onnx/lowering.h"
#include "ops/arithmetic.h"
#include "ops/logic.h"
#include "ops/reduction.h"
#include "ops/scans.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

/// For ops that would promote an integer input, which ONNX never does.
void lower_keeping_type(NodeImport& node) {
  node.out(node.like_input(node.apply(node.op(), node.inputs())));
}

Value* divide(NodeImport& node, Value* a, Value* b) {
  return node.apply(is_floating(a->type.dtype) ? kDiv : kTruncDiv, {a, b});
}

void lower_div(NodeImport& node) { node.out(divide(node, node.in(0), node.in(1))); }

void lower_mod(NodeImport& node) {
  node.out(node.apply(node.integer("fmod", 0) != 0 ? kFmod : kMod, node.inputs()));
}

void lower_pow(NodeImport& node) {
  Value* exponent = is_floating(node.in(0)->type.dtype) ? node.like_input(node.in(1)) : node.in(1);
  node.out(node.like_input(node.apply(kPow, {node.in(0), exponent})));
}

Value* fold_inputs(NodeImport& node) {
  Value* result = node.widen(node.in(0));
  for (int i = 1; i < std::ssize(node.inputs()); ++i)
    result = node.apply(node.op(), {result, node.in(i)});
  return result;
}

void lower_variadic(NodeImport& node) { node.out(node.like_input(fold_inputs(node))); }

void lower_mean(NodeImport& node) {
  Value* count = node.number(static_cast<double>(node.inputs().size()));
  node.out(node.like_input(divide(node, fold_inputs(node), count)));
}

void lower_clip(NodeImport& node) {
  const auto bound = [&](const char* name, int input) {
    if (node.opset() >= 11) return node.optional_in(input);
    return node.attribute(name) != nullptr ? node.number(node.real(name, 0)) : nullptr;
  };
  Value* result = node.in(0);
  if (Value* low = bound("min", 1)) result = node.apply(kMaximum, {result, low});
  if (Value* high = bound("max", 2)) result = node.apply(kMinimum, {result, high});
  node.out(result);
}

/// Reduces `x` over the node's axes. In ONNX an empty list means all axes, unless it opts out.
Value* reduce(NodeImport& node, const Op& op, Value* x, int axes_moved_in = 18) {
  const bool keeps_axes = node.integer("keepdims", 1) != 0;
  const bool empty_means_all = node.integer("noop_with_empty_axes", 0) == 0;
  Value* axes = empty_means_all ? node.axes(axes_moved_in) : node.list("axes", 1, axes_moved_in);
  if (axes == nullptr && !empty_means_all) axes = node.integers({});
  constexpr bool kEmptyGivesIdentity = true;
  return node.apply(op, {x, axes}, {keeps_axes, kEmptyGivesIdentity});
}

void lower_reduction(NodeImport& node) {
  node.out(node.like_input(reduce(node, node.op(), node.in(0), &node.op() == &kSum ? 13 : 18)));
}

Value* sum_of_squares(NodeImport& node) {
  Value* x = node.widen(node.in(0));
  return reduce(node, kSum, node.apply(kMul, {x, x}));
}

void lower_reduce_sum_square(NodeImport& node) { node.out(node.like_input(sum_of_squares(node))); }

void lower_reduce_l2(NodeImport& node) {
  node.out(node.like_input(node.apply(kSqrt, {sum_of_squares(node)})));
}

void lower_reduce_l1(NodeImport& node) {
  node.out(node.like_input(reduce(node, kSum, node.apply(kAbs, {node.in(0)}))));
}

Value* reverse(NodeImport& node, Value* x, Value* axis) {
  return node.apply(
      kSlice, {x, node.integers({-1}), node.integers({INT64_MIN}), axis, node.integers({-1})});
}

void lower_arg_reduction(NodeImport& node) {
  const std::int64_t axis = node.integer("axis", 0);
  const Attributes keeps_axes{node.integer("keepdims", 1) != 0};
  Value* axes = node.integers({axis});
  if (node.integer("select_last_index", 0) == 0) {
    node.out(node.apply(node.op(), {node.in(0), axes}, keeps_axes));
    return;
  }
  Value* from_end = node.apply(node.op(), {reverse(node, node.in(0), axes), axes}, keeps_axes);
  Value* last =
      node.apply(kSqueeze, {node.apply(kSub, {node.size(node.in(0), axis), node.integers({1})})});
  node.out(node.apply(kSub, {last, from_end}));
}

void lower_cumsum(NodeImport& node) {
  const bool reverses = node.integer("reverse", 0) != 0;
  Value* axis = node.in(1);
  Value* x = reverses ? reverse(node, node.in(0), axis) : node.in(0);
  if (node.integer("exclusive", 0) != 0) {
    const auto part = [&](std::int64_t end) {
      return node.apply(kSlice, {x, node.integers({0}), node.integers({end}), axis});
    };
    const std::optional<Shape>& fixed = axis->elements;
    if (!fixed || fixed->size() != 1 || !is_static(*fixed))
      fail(ErrorCode::unsupported, "an exclusive sum needs a constant axis");
    x = node.apply(kConcat, {node.apply(kExpand, {node.number(0), node.sizes(part(1))}), part(-1)},
                   {(*fixed)[0].value()});
  }
  Value* sums = node.like_input(node.apply(kCumsum, {x, axis}));
  node.out(reverses ? reverse(node, sums, axis) : sums);
}

constexpr Lowering kTable[] = {
    {"Abs", lower_directly, &kAbs},
    {"Add", lower_directly, &kAdd},
    {"And", lower_directly, &kLogicalAnd},
    {"ArgMax", lower_arg_reduction, &kArgmax},
    {"ArgMin", lower_arg_reduction, &kArgmin},
    {"Ceil", lower_directly, &kCeil},
    {"Clip", lower_clip},
    {"CumSum", lower_cumsum},
    {"Div", lower_div},
    {"Equal", lower_directly, &kEq},
    {"Erf", lower_keeping_type, &kErf},
    {"Exp", lower_directly, &kExp},
    {"Floor", lower_directly, &kFloor},
    {"Greater", lower_directly, &kGt},
    {"GreaterOrEqual", lower_directly, &kGe},
    {"IsNaN", lower_directly, &kIsNan},
    {"Less", lower_directly, &kLt},
    {"LessOrEqual", lower_directly, &kLe},
    {"Log", lower_directly, &kLog},
    {"Max", lower_variadic, &kMaximum},
    {"Mean", lower_mean, &kAdd},
    {"Min", lower_variadic, &kMinimum},
    {"Mod", lower_mod},
    {"Mul", lower_directly, &kMul},
    {"Neg", lower_directly, &kNeg},
    {"Not", lower_directly, &kLogicalNot},
    {"Or", lower_directly, &kLogicalOr},
    {"Pow", lower_pow},
    {"Reciprocal", lower_directly, &kReciprocal},
    {"ReduceL1", lower_reduce_l1},
    {"ReduceL2", lower_reduce_l2},
    {"ReduceMax", lower_reduction, &kMax},
    {"ReduceMean", lower_reduction, &kMean},
    {"ReduceMin", lower_reduction, &kMin},
    {"ReduceProd", lower_reduction, &kProd},
    {"ReduceSum", lower_reduction, &kSum},
    {"ReduceSumSquare", lower_reduce_sum_square},
    {"Round", lower_directly, &kRound},
    {"Sign", lower_directly, &kSign},
    {"Sqrt", lower_directly, &kSqrt},
    {"Sub", lower_directly, &kSub},
    {"Sum", lower_variadic, &kAdd},
    {"Where", lower_directly, &kWhere},
    {"Xor", lower_directly, &kLogicalXor},
};

}  // namespace

Lowerings math_lowerings() { return kTable; }

}  // namespace fourlane::onnx
