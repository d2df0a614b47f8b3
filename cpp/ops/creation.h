#pragma once

// Ops that make new values: conversions, copies, ranges and shapes.

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x). Attribute: the dtype. kernels/convert.h gives the rules.
extern const Op kCast;
/// (x). Gives a dense copy.
extern const Op kClone;
/// (x). Gives the sizes of `x` as an int64 vector.
extern const Op kShape;
/// (start, limit, step), each one value.
extern const Op kRange;

}  // namespace ops

inline Tensor cast(const Tensor& x, DType dtype) { return apply(ops::kCast, {&x}, {dtype}); }

/// 0, 1, ..., count - 1 as int64.
Tensor arange(Index count);

}  // namespace fourlane
