#pragma once

// Reductions. Integers and bools sum in 64 bits. NaN wins in `max` and `min`.

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x, axes?). Without axes, all are reduced. Attribute: whether they stay, with size 1.
extern const Op kSum, kSumOfSquares, kMean, kProd;
/// The same. A second attribute makes an empty axis give the identity, as in ONNX, not an error.
extern const Op kMax, kMin;
/// (x, axes?), with the first attribute. Gives the first position, counted over the axes together.
extern const Op kArgmax, kArgmin;
/// The shape rule of an op that takes the inputs and the first attribute of `kSum`.
Shape reduced_shape(const Operands& operands);

}  // namespace ops

/// Undoes a broadcast from `shape`.
Tensor sum_to_shape(const Tensor& x, const Dims& shape);

inline Tensor sum(const Tensor& x) { return apply(ops::kSum, {&x}); }
inline Tensor mean(const Tensor& x) { return apply(ops::kMean, {&x}); }

inline Tensor sum(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kSum, x, axes, {keep_axes});
}
inline Tensor mean(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kMean, x, axes, {keep_axes});
}
inline Tensor sum_of_squares(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kSumOfSquares, x, axes, {keep_axes});
}
inline Tensor prod(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kProd, x, axes, {keep_axes});
}
inline Tensor max(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kMax, x, axes, {keep_axes});
}
inline Tensor min(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kMin, x, axes, {keep_axes});
}
inline Tensor argmax(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kArgmax, x, axes, {keep_axes});
}
inline Tensor argmin(const Tensor& x, const Dims& axes, bool keep_axes = false) {
  return apply_with_list(ops::kArgmin, x, axes, {keep_axes});
}

}  // namespace fourlane
