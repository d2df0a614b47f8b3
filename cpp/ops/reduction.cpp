#include "ops/reduction.h"

#include "kernels/reduce.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/logic.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/scans.h"
#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane {
namespace ops {
namespace {

using kernels::AxisSplit;
using kernels::Reduction;

/// Works for `Operands`, `Call` and `Backward`.
template <class Source>
PerAxis<bool> reduced_axes(const Source& source, int rank) {
  return source.has(1) ? rules::axis_set(source.integers(1), rank)
                       : PerAxis<bool>::filled(rank, true);
}

Shape position_shape(const Operands& operands) {
  const Shape shape = reduced_shape(operands);
  if (product(operands.shape(0)) == 0 && differ(product(shape), 0)) {
    fail(ErrorCode::shape_mismatch, "a reduced axis of {} is empty", {operands.shape(0)});
  }
  return shape;
}

Shape extreme_shape(const Operands& operands) {
  return operands.attributes.flag(1) ? reduced_shape(operands) : position_shape(operands);
}

/// Reduces in the compute type of the result, one run of neighbouring axes at a time.
Tensor reduce(const Call& call, Reduction reduction) {
  const DType dtype = compute_type(call.dtype);
  const auto named = reduced_axes(call, call[0].rank());
  const Dims order = views::memory_order(call[0]);
  const auto is_reduced = [&](int axis) { return named[static_cast<int>(order[axis])]; };
  Tensor x = views::permute(call[0], order).dense(dtype);
  for (int end = x.rank(); end > 0;) {
    int begin = end;
    Dims shape = x.shape();
    while (begin > 0 && (is_reduced(begin - 1) || shape[begin - 1] == 1)) shape[--begin] = 1;
    const AxisSplit split{product(shape, 0, begin), product(x.shape(), begin, end),
                          product(shape, end)};
    if (split.length != 1) {
      Tensor out = Tensor::empty(dtype, shape);
      kernels::reduce(reduction, dtype, x.data(), split, out.data());
      x = std::move(out);
      reduction = of_partials(reduction);
    }
    end = begin - 1;
  }
  if (reduction == Reduction::sum_of_squares) x = x * x;
  // With nothing to reduce, the result must still not share the input's storage.
  Tensor result = views::reshape(views::permute(x, views::inverse_order(order)), call.shape);
  return result.storage() == call[0].storage() ? result.copy() : result;
}

template <Reduction Kind>
Tensor run_reduction(const Call& call) {
  const Tensor result = reduce(call, Kind);
  if (call[0].size() > 0 || is_floating(call.dtype) || result.dtype() == call.dtype)
    return result.as(call.dtype);
  // The identities of the compute type lie outside a narrower one.
  const auto [lowest, end] = integer_range(call.dtype);
  return clip(result, lowest, end - 1).as(call.dtype);
}

Tensor run_mean(const Call& call) {
  const Tensor total = reduce(call, Reduction::sum);
  const Index count = call[0].size() / std::max<Index>(total.size(), 1);
  const Tensor divisor = Tensor::scalar(static_cast<double>(count), total.dtype());
  return apply(kDiv, std::array{&total, &divisor}, {}, 1).as(call.dtype);
}

template <class Source>
Dims reduced_axes_last(const Source& source, int rank) {
  const auto reduced = reduced_axes(source, rank);
  Dims order;
  for (const bool wanted : {false, true}) {
    for (int axis = 0; axis < rank; ++axis) {
      if (reduced[axis] == wanted) order.push_back(axis);
    }
  }
  return order;
}

template <Reduction Kind>
Tensor run_arg_reduction(const Call& call) {
  const Tensor x = views::permute(call[0], reduced_axes_last(call, call[0].rank()))
                       .dense(compute_type(call[0].dtype()));
  Tensor out = call.output();
  if (out.size() > 0) {
    kernels::arg_reduce(Kind, x.dtype(), x.data(), out.size(), x.size() / out.size(),
                        out.data<std::int64_t>());
  }
  return out;
}

/// `x`, which is shaped like the result, with the reduced axes put back.
Tensor with_axes(const Backward& b, const Tensor& x) {
  const auto reduced = reduced_axes(b, b[0].rank());
  Dims shape = b[0].shape();
  for (int axis = 0; axis < shape.size(); ++axis) shape[axis] = reduced[axis] ? 1 : shape[axis];
  return reshape(x, shape);
}

Tensor sum_gradient(const Backward& b) { return expand(with_axes(b, b.cotangent), b[0].shape()); }

Tensor mean_gradient(const Backward& b) {
  const Index count = b[0].size() / std::max<Index>(b.output.size(), 1);
  const Tensor wide = cast(b.cotangent, compute_type(b.cotangent.dtype()));
  return expand(with_axes(b, wide / static_cast<double>(count)), b[0].shape());
}

/// The product of all the others, made without dividing, so that zeros need no special case.
Tensor product_gradient(const Backward& b) {
  const Dims order = reduced_axes_last(b, b[0].rank());
  const Tensor x = transpose(b[0], order);
  const Tensor rows = reshape(x, {b.output.size(), x.size() / std::max<Index>(b.output.size(), 1)});
  const Tensor others = exclusive_cumprod(rows, 1) * flip(exclusive_cumprod(flip(rows, 1), 1), 1);
  return with_axes(b, b.cotangent) *
         transpose(reshape(others, x.shape()), views::inverse_order(order));
}

/// Ties share equally.
Tensor extreme_gradient(const Backward& b) {
  const Tensor wins = cast(eq(b[0], with_axes(b, b.output)), compute_type(b.output.dtype()));
  return wins *
         with_axes(b, b.cotangent / apply(kSum, {&wins, b.has(1) ? &b[1] : nullptr}, b.attributes));
}

consteval Op reduction_op(const char* name, DType (*dtype)(const Operands&),
                          Shape (*shape)(const Operands&), Tensor (*run)(const Call&),
                          GradientRule gradient = nullptr) {
  return {.name = name,
          .required_inputs = 1,
          .max_inputs = 2,
          .dtype = dtype,
          .shape = shape,
          .run = run,
          .gradient = gradient};
}

}  // namespace

Shape reduced_shape(const Operands& operands) {
  const Shape input = operands.shape(0);
  const auto reduced = reduced_axes(operands, input.size());
  Shape shape;
  for (int axis = 0; axis < input.size(); ++axis) {
    if (!reduced[axis]) shape.push_back(input[axis]);
    if (reduced[axis] && operands.attributes.flag(0)) shape.push_back(1);
  }
  return shape;
}

constexpr Op kSum = reduction_op("sum", rules::accumulated, reduced_shape,
                                 run_reduction<Reduction::sum>, sum_gradient);
constexpr Op kMean = reduction_op("mean", rules::averaged, reduced_shape, run_mean, mean_gradient);
constexpr Op kSumOfSquares = reduction_op(
    "sumOfSquares", rules::averaged, reduced_shape, run_reduction<Reduction::sum_of_squares>,
    [](const Backward& b) { return with_axes(b, b.cotangent * 2) * b[0]; });
constexpr Op kProd = reduction_op("prod", rules::accumulated, reduced_shape,
                                  run_reduction<Reduction::product>, product_gradient);
constexpr Op kMax = reduction_op("max", rules::first_dtype, extreme_shape,
                                 run_reduction<Reduction::max>, extreme_gradient);
constexpr Op kMin = reduction_op("min", rules::first_dtype, extreme_shape,
                                 run_reduction<Reduction::min>, extreme_gradient);
constexpr Op kArgmax =
    reduction_op("argmax", rules::int64, position_shape, run_arg_reduction<Reduction::max>);
constexpr Op kArgmin =
    reduction_op("argmin", rules::int64, position_shape, run_arg_reduction<Reduction::min>);
Family reduction_family() {
  static constexpr std::array kOps{&kSum, &kSumOfSquares, &kMean,   &kProd,
                                   &kMax, &kMin,          &kArgmax, &kArgmin};
  return kOps;
}

}  // namespace ops

Tensor sum_to_shape(const Tensor& x, const Dims& shape) {
  if (x.shape() == shape) return x;
  Dims axes;
  for (int skip = 0; skip < x.rank(); ++skip) {
    if (x.shape().back(skip) != (skip < shape.size() ? shape.back(skip) : 1))
      axes.push_back(-1 - skip);
  }
  return reshape(axes.empty() ? x : sum(x, axes), shape);
}

}  // namespace fourlane
