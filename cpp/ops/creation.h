#pragma once

// Ops that make new values: conversions, copies, constants, ranges and shapes.

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x). Attribute: the dtype. kernels/convert.h gives the rules.
extern const Op kCast;
/// (x). Gives a dense copy.
extern const Op kClone;
/// (x). Gives a view through which no gradient flows.
extern const Op kStopGradient;
/// (x). Gives the sizes of `x` as an int64 vector.
extern const Op kShape;
/// (value, shape). Attribute: the dtype.
extern const Op kFull;
/// (start, limit, step), each one value.
extern const Op kRange;
/// (). Attributes: the dtype, start, stop, count, and whether the stop is included.
extern const Op kLinspace;
/// (). Attributes: the dtype, rows, columns, and how far above the main diagonal the ones lie.
extern const Op kEye;

}  // namespace ops

inline Tensor cast(const Tensor& x, DType dtype) { return apply(ops::kCast, {&x}, {dtype}); }
inline Tensor clone(const Tensor& x) { return apply(ops::kClone, {&x}); }
inline Tensor stop_gradient(const Tensor& x) { return apply(ops::kStopGradient, {&x}); }

Tensor full(const Dims& shape, double value, DType dtype = DType::float32);
inline Tensor zeros(const Dims& shape, DType dtype = DType::float32) {
  return full(shape, 0, dtype);
}
inline Tensor ones(const Dims& shape, DType dtype = DType::float32) {
  return full(shape, 1, dtype);
}

/// 0, 1, ..., count - 1
Tensor arange(Index count, DType dtype = DType::int64);

inline Tensor linspace(double start, double stop, Index count, DType dtype = DType::float32) {
  return apply(ops::kLinspace, {}, {dtype, start, stop, count, true});
}

inline Tensor eye(Index rows, Index columns, Index diagonal = 0, DType dtype = DType::float32) {
  return apply(ops::kEye, {}, {dtype, rows, columns, diagonal});
}

}  // namespace fourlane
