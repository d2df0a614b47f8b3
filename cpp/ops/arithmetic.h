#pragma once

// Elementwise arithmetic on two tensors, with broadcasting. Integers wrap, and dividing one by zero
// gives zero.

#include "ops/op.h"

namespace fourlane {
namespace ops {

extern const Op kAdd, kSub, kMul, kDiv, kTruncDiv, kMod, kFmod, kPow, kMaximum, kMinimum;

}  // namespace ops

inline Tensor add(const Tensor& a, const Tensor& b) { return apply(ops::kAdd, {&a, &b}); }
inline Tensor sub(const Tensor& a, const Tensor& b) { return apply(ops::kSub, {&a, &b}); }
inline Tensor mul(const Tensor& a, const Tensor& b) { return apply(ops::kMul, {&a, &b}); }
/// True division: integers give a floating result.
inline Tensor div(const Tensor& a, const Tensor& b) { return apply(ops::kDiv, {&a, &b}); }
/// Division that rounds toward zero.
inline Tensor trunc_div(const Tensor& a, const Tensor& b) {
  return apply(ops::kTruncDiv, {&a, &b});
}
/// The remainder with the sign of `b`.
inline Tensor mod(const Tensor& a, const Tensor& b) { return apply(ops::kMod, {&a, &b}); }
/// The remainder with the sign of `a`.
inline Tensor fmod(const Tensor& a, const Tensor& b) { return apply(ops::kFmod, {&a, &b}); }
inline Tensor pow(const Tensor& a, const Tensor& b) { return apply(ops::kPow, {&a, &b}); }
/// NaN wins.
inline Tensor maximum(const Tensor& a, const Tensor& b) { return apply(ops::kMaximum, {&a, &b}); }
/// NaN wins.
inline Tensor minimum(const Tensor& a, const Tensor& b) { return apply(ops::kMinimum, {&a, &b}); }

}  // namespace fourlane
