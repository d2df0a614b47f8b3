#pragma once

// Reductions that are built from those of reduction.h, and take the same inputs and first
// attribute.

#include "ops/op.h"

namespace fourlane {
namespace ops {

extern const Op kAny, kAll, kLogSumExp;
/// The second attribute is taken off the count before dividing.
extern const Op kVariance, kStandardDeviation;
/// The second attribute is the order of the vector norm. 0 counts what is not zero.
extern const Op kNorm;

}  // namespace ops

inline Tensor any(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kAny, x, axes, {keep_axes});
}
inline Tensor all(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kAll, x, axes, {keep_axes});
}
inline Tensor log_sum_exp(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kLogSumExp, x, axes, {keep_axes});
}
inline Tensor variance(const Tensor& x, const Dims& axes, bool keep_axes = false,
                       double correction = 0) {
  return apply_with_list(ops::kVariance, x, axes, {keep_axes, correction});
}
inline Tensor standard_deviation(const Tensor& x, const Dims& axes, bool keep_axes = false,
                                 double correction = 0) {
  return apply_with_list(ops::kStandardDeviation, x, axes, {keep_axes, correction});
}
inline Tensor norm(const Tensor& x, const Dims& axes, bool keep_axes = false, double order = 2) {
  return apply_with_list(ops::kNorm, x, axes, {keep_axes, order});
}

}  // namespace fourlane
