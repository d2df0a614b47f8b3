#pragma once

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x). Attribute: the axis.
extern const Op kSoftmax;
/// (x, weight?, bias?). Attributes: the first of the trailing axes to normalise over; epsilon.
extern const Op kLayerNorm, kRmsNorm;

}  // namespace ops

inline Tensor softmax(const Tensor& x, int axis = -1) { return apply(ops::kSoftmax, {&x}, {axis}); }

/// Over the last axis. `weight` and `bias` may be absent.
inline Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                         double epsilon = 1e-5) {
  return apply(ops::kLayerNorm, {&x, optional(weight), optional(bias)}, {-1, epsilon});
}

/// Over the last axis. `weight` may be absent.
inline Tensor rms_norm(const Tensor& x, const Tensor& weight, double epsilon = 1e-5) {
  return apply(ops::kRmsNorm, {&x, optional(weight)}, {-1, epsilon});
}

}  // namespace fourlane
