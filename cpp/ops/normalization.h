#pragma once

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x). Attribute: the axis.
extern const Op kSoftmax, kLogSoftmax;
/// (x, weight?, bias?). Attributes: the first of the trailing axes to normalise over; epsilon.
extern const Op kLayerNorm, kRmsNorm;
/// (x, weight?, bias?) on [batch, channels, ...]. Attributes: the number of groups; epsilon.
extern const Op kGroupNorm;
/// (x, weight?, bias?, mean?, variance?) on [batch, channels, ...]. Attributes: whether it is
/// training; epsilon; the momentum. Training uses the batch's statistics, and moves those that are
/// given toward them in place.
extern const Op kBatchNorm;

}  // namespace ops

inline Tensor softmax(const Tensor& x, int axis = -1) { return apply(ops::kSoftmax, {&x}, {axis}); }

inline Tensor log_softmax(const Tensor& x, int axis = -1) {
  return apply(ops::kLogSoftmax, {&x}, {axis});
}

inline Tensor group_norm(const Tensor& x, int groups, const Tensor& weight = {},
                         const Tensor& bias = {}, double epsilon = 1e-5) {
  return apply_all(ops::kGroupNorm, {x, weight, bias}, {groups, epsilon});
}

inline Tensor batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias,
                         const Tensor& mean, const Tensor& variance, bool training,
                         double momentum = 0.1, double epsilon = 1e-5) {
  return apply_all(ops::kBatchNorm, {x, weight, bias, mean, variance},
                   {training, epsilon, momentum});
}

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
