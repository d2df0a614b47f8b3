#include "ops/scans.h"

#include "kernels/scan.h"
#include "ops/arithmetic.h"
#include "ops/padding.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane {
namespace ops {
namespace {

using kernels::Scan;

int axis_of(const Tensor& axis, int rank) {
  return normalize_axis(axis.item<std::int64_t>(), rank);
}

DType scanned_dtype(const Operands& operands) {
  return operands.attributes.flag(0) ? operands.dtype(0) : rules::accumulated(operands);
}

template <Scan Kind>
Tensor run_scan(const Call& call) {
  const int axis = axis_of(call[1], call.shape.size());
  const DType dtype = compute_type(call.dtype);
  const Tensor x = views::broadcast(call[0], call.shape).dense(dtype);
  const Tensor factors = call.has(2) ? views::broadcast(call[2], call.shape).dense(dtype) : x;
  const Tensor out = Tensor::empty(dtype, call.shape);
  kernels::scan(Kind, dtype, x.data(), factors.data(), kernels::AxisSplit::around(call.shape, axis),
                out.data());
  return out.as(call.dtype);
}

Tensor cumsum_gradient(const Backward& b) {
  const int axis = axis_of(b[1], b.output.rank());
  return flip(cumsum(flip(b.cotangent, axis), axis), axis);
}

/// s[t] = cotangent[t] + factors[t + 1] * s[t + 1]
Tensor scan_backward(const Backward& b, const Tensor& factors, int axis) {
  const Tensor next = shifted(expand(factors, b.output.shape()), axis, -1, 0);
  return flip(linear_scan(flip(b.cotangent, axis), flip(next, axis), axis), axis);
}

/// It does not divide, so zeros need no special case.
Tensor cumprod_gradient(const Backward& b) {
  const int axis = axis_of(b[1], b.output.rank());
  return shifted(b.output, axis, 1, 1) * scan_backward(b, b[0], axis);
}

Tensor linear_scan_gradient(const Backward& b) {
  const int axis = axis_of(b[1], b.output.rank());
  const Tensor sums = scan_backward(b, b[2], axis);
  return b.input == 0 ? sums : sums * shifted(b.output, axis, 1, 0);
}

}  // namespace

constexpr Op kCumsum{.name = "cumsum",
                     .required_inputs = 2,
                     .max_inputs = 2,
                     .dtype = scanned_dtype,
                     .shape = rules::first_shape,
                     .run = run_scan<Scan::sum>,
                     .gradient = cumsum_gradient};

constexpr Op kCumprod{.name = "cumprod",
                      .required_inputs = 2,
                      .max_inputs = 2,
                      .dtype = scanned_dtype,
                      .shape = rules::first_shape,
                      .run = run_scan<Scan::product>,
                      .gradient = cumprod_gradient};

constexpr Op kLinearScan{
    .name = "linearScan",
    .required_inputs = 3,
    .max_inputs = 3,
    .dtype =
        [](const Operands& operands) {
          return promote_to_floating(promote(operands.dtype(0), operands.dtype(2)));
        },
    .shape =
        [](const Operands& operands) {
          return rules::broadcast_shapes(operands.shape(0), operands.shape(2));
        },
    .run = run_scan<Scan::linear>,
    .gradient = linear_scan_gradient};

Family scan_family() {
  static constexpr std::array kOps{&kCumsum, &kCumprod, &kLinearScan};
  return kOps;
}

}  // namespace ops

Tensor shifted(const Tensor& x, int axis, Index distance, double value) {
  if (x.size() == 0) return x;
  Dims before = Dims::filled(x.rank(), 0);
  Dims after = before;
  before[axis] = distance;
  after[axis] = -distance;
  return pad(x, before, after, value);
}

Tensor linear_scan(const Tensor& x, const Tensor& factors, int axis) {
  const Tensor axes = Tensor::integers({axis});
  return apply(ops::kLinearScan, {&x, &axes, &factors});
}

Tensor exclusive_cumprod(const Tensor& x, int axis) {
  return shifted(cumprod(x, axis), normalize_axis(axis, x.rank()), 1, 1);
}

}  // namespace fourlane
