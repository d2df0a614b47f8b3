#include "ops/reduction.h"

#include "kernels/reduce.h"
#include "ops/arithmetic.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

using kernels::AxisSplit;
using kernels::Reduction;

DType accumulated_dtype(const Operands& operands) {
  const DType dtype = operands.dtype(0);
  if (is_floating(dtype)) return dtype;
  return is_unsigned_integer(dtype) ? DType::uint64 : DType::int64;
}

DType mean_dtype(const Operands& operands) {
  return is_floating(operands.dtype(0)) ? operands.dtype(0) : DType::float64;
}

/// Works for both `Operands` and `Call`.
template <class Source>
PerAxis<bool> reduced_axes(const Source& source, int rank) {
  return source.has(1) ? rules::axis_set(source.integers(1), rank)
                       : PerAxis<bool>::filled(rank, true);
}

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

/// The axes from the largest stride to the smallest: the order in which a permuted view is dense.
Dims memory_order(const Tensor& x) {
  Dims order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    int place = axis;
    while (place > 0 && x.strides()[static_cast<int>(order[place - 1])] < x.strides()[axis])
      --place;
    order.insert(place, axis);
  }
  return order;
}

/// Reduces in the compute type of the result, one run of neighbouring axes at a time.
Tensor reduce(const Call& call, Reduction reduction) {
  const DType dtype = compute_type(call.dtype);
  const auto named = reduced_axes(call, call[0].rank());
  const Dims order = memory_order(call[0]);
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
    }
    end = begin - 1;
  }
  Dims inverse = order;
  for (int axis = 0; axis < order.size(); ++axis) inverse[static_cast<int>(order[axis])] = axis;
  // With nothing to reduce, the result must still not share the input's storage.
  Tensor result = views::reshape(views::permute(x, inverse), call.shape);
  return result.storage() == call[0].storage() ? result.copy() : result;
}

template <Reduction Kind>
Tensor run_reduction(const Call& call) {
  return reduce(call, Kind).as(call.dtype);
}

Tensor run_mean(const Call& call) {
  const Tensor total = reduce(call, Reduction::sum);
  const Index count = call[0].size() / std::max<Index>(total.size(), 1);
  return div(total, Tensor::scalar(static_cast<double>(count), total.dtype())).as(call.dtype);
}

template <Reduction Kind>
Tensor run_arg_reduction(const Call& call) {
  const auto reduced = reduced_axes(call, call[0].rank());
  Dims order;
  for (const bool wanted : {false, true}) {
    for (int axis = 0; axis < reduced.size(); ++axis) {
      if (reduced[axis] == wanted) order.push_back(axis);
    }
  }
  const Tensor x = views::permute(call[0], order).dense(compute_type(call[0].dtype()));
  Tensor out = call.output();
  if (out.size() > 0) {
    kernels::arg_reduce(Kind, x.dtype(), x.data(), out.size(), x.size() / out.size(),
                        out.data<std::int64_t>());
  }
  return out;
}

Tensor run_cumsum(const Call& call) {
  const int axis = normalize_axis(call[1].item<std::int64_t>(), call.shape.size());
  const Tensor x = call[0].dense(compute_type(call.dtype));
  const Tensor out = Tensor::empty(x.dtype(), call.shape);
  kernels::cumulative_sum(x.dtype(), x.data(), AxisSplit::around(call.shape, axis), out.data());
  return out.as(call.dtype);
}

consteval Op reduction_op(const char* name, DType (*dtype)(const Operands&),
                          Shape (*shape)(const Operands&), Tensor (*run)(const Call&)) {
  return {.name = name,
          .required_inputs = 1,
          .max_inputs = 2,
          .dtype = dtype,
          .shape = shape,
          .run = run};
}

}  // namespace

constexpr Op kSum =
    reduction_op("sum", accumulated_dtype, reduced_shape, run_reduction<Reduction::sum>);
constexpr Op kMean = reduction_op("mean", mean_dtype, reduced_shape, run_mean);
constexpr Op kProd =
    reduction_op("prod", accumulated_dtype, reduced_shape, run_reduction<Reduction::product>);
constexpr Op kMax =
    reduction_op("max", rules::first_dtype, extreme_shape, run_reduction<Reduction::max>);
constexpr Op kMin =
    reduction_op("min", rules::first_dtype, extreme_shape, run_reduction<Reduction::min>);
constexpr Op kArgmax =
    reduction_op("argmax", rules::int64, position_shape, run_arg_reduction<Reduction::max>);
constexpr Op kArgmin =
    reduction_op("argmin", rules::int64, position_shape, run_arg_reduction<Reduction::min>);
constexpr Op kCumsum{.name = "cumsum",
                     .required_inputs = 2,
                     .max_inputs = 2,
                     .dtype = accumulated_dtype,
                     .shape = rules::first_shape,
                     .run = run_cumsum};

Family reduction_family() {
  static constexpr std::array kOps{&kSum, &kMean,   &kProd,   &kMax,
                                   &kMin, &kArgmax, &kArgmin, &kCumsum};
  return kOps;
}

}  // namespace fourlane::ops
