#pragma once

// Running results along one axis.

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x, axis). Integers and bools accumulate in 64 bits.
/// Attribute: whether integers keep their type, and wrap in it.
extern const Op kCumsum, kCumprod;
/// (x, axis, factors)
extern const Op kLinearScan;

}  // namespace ops

inline Tensor cumsum(const Tensor& x, int axis) { return apply_with_list(ops::kCumsum, x, {axis}); }
inline Tensor cumprod(const Tensor& x, int axis) {
  return apply_with_list(ops::kCumprod, x, {axis});
}

/// out[t] = factors[t] * out[t - 1] + x[t], from out[0] = x[0]. The two broadcast.
Tensor linear_scan(const Tensor& x, const Tensor& factors, int axis);

/// Moves `x` by `distance` along an axis, and fills the gap with `value`.
Tensor shifted(const Tensor& x, int axis, Index distance, double value);

/// The product of all that comes before each element.
Tensor exclusive_cumprod(const Tensor& x, int axis);

}  // namespace fourlane
