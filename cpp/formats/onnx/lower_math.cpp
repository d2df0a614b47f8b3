// Elementwise operators and reductions.

#include <cmath>
#include <limits>

#include "formats/onnx/forms.h"
#include "formats/onnx/idioms.h"
#include "ops/arithmetic.h"
#include "ops/arranging.h"
#include "ops/logic.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/scans.h"
#include "ops/shaping.h"
#include "ops/statistics.h"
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

void lower_reduce_log_sum(NodeImport& node) {
  node.out(node.like_input(node.apply(kLog, {reduce(node, kSum, node.widen(node.in(0)))})));
}

void lower_arg_reduction(NodeImport& node) {
  const std::int64_t axis = node.integer("axis", 0);
  const Attributes keeps_axes{node.integer("keepdims", 1) != 0};
  Value* axes = node.integers({axis});
  if (node.integer("select_last_index", 0) == 0) {
    node.out(node.apply(node.op(), {node.in(0), axes}, keeps_axes));
    return;
  }
  Value* from_end =
      node.apply(node.op(), {flipped_along(node, node.in(0), axes), axes}, keeps_axes);
  Value* last =
      node.apply(kSqueeze, {node.apply(kSub, {node.size(node.in(0), axis), node.integers({1})})});
  node.out(node.apply(kSub, {last, from_end}));
}

/// (x, axis). Attribute: the value that comes first.
constexpr Op kShiftByOne =
    private_op("shift", 2, 2, rules::first_dtype, rules::first_shape, [](const Call& call) {
      const int axis = normalize_axis(call[1].item<std::int64_t>(), call[0].rank());
      return shifted(call[0], axis, 1, call.attributes.real(0));
    });

void lower_cumulative(NodeImport& node) {
  const bool reverses = node.integer("reverse", 0) != 0;
  Value* axis = node.in(1);
  Value* x = reverses ? flipped_along(node, node.in(0), axis) : node.in(0);
  if (node.integer("exclusive", 0) != 0)
    x = node.apply(kShiftByOne, {x, axis}, {&node.op() == &kCumprod ? 1 : 0});
  Value* totals = node.apply(node.op(), {x, axis}, {true});
  node.out(reverses ? flipped_along(node, totals, axis) : totals);
}

/// (x). Attribute: the axis. Each step doubles how far back the totals reach.
Tensor log_cumsum_exp(const Call& call) {
  const int axis = normalize_axis(call.attributes.integer(0), call[0].rank());
  Tensor totals = call.floating(0);
  for (std::int64_t reach = 1; reach < call.shape[axis]; reach *= 2) {
    const Tensor earlier =
        shifted(totals, axis, static_cast<Index>(reach), -std::numeric_limits<double>::infinity());
    totals = log_sum_exp(stack({totals, earlier}), {0});
  }
  return totals.as(call.dtype);
}

constexpr Op kLogCumsumExp =
    private_op("logCumSumExp", 1, 1, rules::floating, rules::first_shape, log_cumsum_exp);

void lower_log_cumsum_exp(NodeImport& node) {
  node.out(node.apply(kLogCumsumExp, node.inputs(), {node.integer("axis", 0)}));
}

Shape determinants_shape(const Operands& operands) {
  const Shape shape = operands.shape(0);
  if (shape.size() < 2 || differ(shape.back(), shape.back(1)))
    fail(ErrorCode::shape_mismatch, "needs square matrices, not {}", {shape});
  return shape.first(shape.size() - 2);
}

/// Gaussian elimination with partial pivoting, which overwrites the matrix.
double determinant(double* matrix, Index size) {
  double result = 1;
  for (Index step = 0; step < size; ++step) {
    double* top = matrix + step * size;
    double* const end = matrix + size * size;
    double* best = top;
    for (double* row = top; row != end; row += size) {
      if (std::abs(row[step]) > std::abs(best[step])) best = row;
    }
    if (best != top) std::swap_ranges(top, top + size, best);
    result *= best != top ? -top[step] : top[step];
    for (double* row = top + size; row != end && top[step] != 0; row += size) {
      const double factor = row[step] / top[step];
      for (Index column = step + 1; column < size; ++column) row[column] -= factor * top[column];
    }
  }
  return result;
}

constexpr Op kDeterminants =
    private_op("det", 1, 1, rules::floating, determinants_shape, [](const Call& call) {
      const Tensor matrices = call[0].as(DType::float64).copy();
      const Tensor out = Tensor::empty(DType::float64, call.shape);
      const Index size = matrices.shape().back();
      for (Index i = 0; i < out.size(); ++i)
        out.data<double>()[i] = determinant(matrices.data<double>() + i * size * size, size);
      return out.as(call.dtype);
    });

constexpr Lowering kTable[] = {
    {"Abs", lower_directly, &kAbs},
    {"Add", lower_directly, &kAdd},
    {"And", lower_directly, &kLogicalAnd},
    {"ArgMax", lower_arg_reduction, &kArgmax},
    {"ArgMin", lower_arg_reduction, &kArgmin},
    {"Ceil", lower_directly, &kCeil},
    {"Clip", lower_clip},
    {"CumProd", lower_cumulative, &kCumprod},
    {"CumSum", lower_cumulative, &kCumsum},
    {"Det", lower_directly, &kDeterminants},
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
    {"LogCumSumExp", lower_log_cumsum_exp},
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
    {"ReduceLogSum", lower_reduce_log_sum},
    {"ReduceLogSumExp", lower_reduction, &kLogSumExp},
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
