#pragma once

// Elementwise maths. kernels/math.h and kernels/elementary.h state the accuracy.

#include "ops/op.h"

namespace fourlane {
namespace ops {

extern const Op kNeg, kAbs, kSign, kFloor, kCeil, kRound, kTrunc, kReciprocal, kSquare, kSqrt,
    kRsqrt, kExp, kExpm1, kLog, kLog1p, kLog2, kLog10, kErf;

}  // namespace ops

inline Tensor neg(const Tensor& x) { return apply(ops::kNeg, {&x}); }
inline Tensor operator-(const Tensor& x) { return neg(x); }
inline Tensor abs(const Tensor& x) { return apply(ops::kAbs, {&x}); }
inline Tensor sign(const Tensor& x) { return apply(ops::kSign, {&x}); }
inline Tensor floor(const Tensor& x) { return apply(ops::kFloor, {&x}); }
inline Tensor ceil(const Tensor& x) { return apply(ops::kCeil, {&x}); }
/// Ties go to the even neighbour.
inline Tensor round(const Tensor& x) { return apply(ops::kRound, {&x}); }
inline Tensor trunc(const Tensor& x) { return apply(ops::kTrunc, {&x}); }
inline Tensor reciprocal(const Tensor& x) { return apply(ops::kReciprocal, {&x}); }
inline Tensor square(const Tensor& x) { return apply(ops::kSquare, {&x}); }
inline Tensor sqrt(const Tensor& x) { return apply(ops::kSqrt, {&x}); }
inline Tensor rsqrt(const Tensor& x) { return apply(ops::kRsqrt, {&x}); }
inline Tensor exp(const Tensor& x) { return apply(ops::kExp, {&x}); }
inline Tensor expm1(const Tensor& x) { return apply(ops::kExpm1, {&x}); }
inline Tensor log(const Tensor& x) { return apply(ops::kLog, {&x}); }
inline Tensor log1p(const Tensor& x) { return apply(ops::kLog1p, {&x}); }
inline Tensor log2(const Tensor& x) { return apply(ops::kLog2, {&x}); }
inline Tensor log10(const Tensor& x) { return apply(ops::kLog10, {&x}); }
inline Tensor erf(const Tensor& x) { return apply(ops::kErf, {&x}); }

}  // namespace fourlane
