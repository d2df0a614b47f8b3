#pragma once

// Circular and hyperbolic functions. kernels/elementary.h states the accuracy.

#include "ops/op.h"

namespace fourlane {
namespace ops {

extern const Op kSin, kCos, kTan, kAsin, kAcos, kAtan, kAtan2, kSinh, kCosh, kAsinh, kAcosh, kAtanh;

}  // namespace ops

inline Tensor sin(const Tensor& x) { return apply(ops::kSin, {&x}); }
inline Tensor cos(const Tensor& x) { return apply(ops::kCos, {&x}); }
inline Tensor tan(const Tensor& x) { return apply(ops::kTan, {&x}); }
inline Tensor asin(const Tensor& x) { return apply(ops::kAsin, {&x}); }
inline Tensor acos(const Tensor& x) { return apply(ops::kAcos, {&x}); }
inline Tensor atan(const Tensor& x) { return apply(ops::kAtan, {&x}); }
inline Tensor atan2(const Tensor& y, const Tensor& x) { return apply(ops::kAtan2, {&y, &x}); }
inline Tensor sinh(const Tensor& x) { return apply(ops::kSinh, {&x}); }
inline Tensor cosh(const Tensor& x) { return apply(ops::kCosh, {&x}); }
inline Tensor asinh(const Tensor& x) { return apply(ops::kAsinh, {&x}); }
inline Tensor acosh(const Tensor& x) { return apply(ops::kAcosh, {&x}); }
inline Tensor atanh(const Tensor& x) { return apply(ops::kAtanh, {&x}); }

}  // namespace fourlane
