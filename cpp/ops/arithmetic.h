#pragma once

// Elementwise arithmetic, with broadcasting. Integers wrap, and dividing one by zero gives zero.

#include "ops/op.h"

namespace fourlane {
namespace ops {

extern const Op kAdd, kSub, kMul, kDiv, kTruncDiv, kFloorDiv, kMod, kFmod, kPow, kMaximum, kMinimum,
    kClip, kLerp, kMultiplyAdd;

}  // namespace ops

inline Tensor add(Operand a, Operand b) { return apply_mixed(ops::kAdd, {a, b}); }
inline Tensor sub(Operand a, Operand b) { return apply_mixed(ops::kSub, {a, b}); }
inline Tensor mul(Operand a, Operand b) { return apply_mixed(ops::kMul, {a, b}); }
/// True division: integers give a floating result.
inline Tensor div(Operand a, Operand b) { return apply_mixed(ops::kDiv, {a, b}); }

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
Tensor operator/(const Operand& a, const Operand& b);

/// Division that rounds toward zero.
inline Tensor trunc_div(Operand a, Operand b) { return apply_mixed(ops::kTruncDiv, {a, b}); }
/// Division that rounds down.
inline Tensor floor_div(Operand a, Operand b) { return apply_mixed(ops::kFloorDiv, {a, b}); }
/// The remainder with the sign of `b`.
inline Tensor mod(Operand a, Operand b) { return apply_mixed(ops::kMod, {a, b}); }
/// The remainder with the sign of `a`.
inline Tensor fmod(Operand a, Operand b) { return apply_mixed(ops::kFmod, {a, b}); }
inline Tensor pow(const Tensor& a, Operand b) { return apply_mixed(ops::kPow, {a, b}); }
/// NaN wins.
inline Tensor maximum(Operand a, Operand b) { return apply_mixed(ops::kMaximum, {a, b}); }
/// NaN wins.
inline Tensor minimum(Operand a, Operand b) { return apply_mixed(ops::kMinimum, {a, b}); }
/// minimum(maximum(x, low), high)
inline Tensor clip(const Tensor& x, Operand low, Operand high) {
  return apply_mixed(ops::kClip, {x, low, high});
}
/// `start` at weight 0, and `end` at weight 1.
inline Tensor lerp(Operand start, Operand end, Operand weight) {
  return apply_mixed(ops::kLerp, {start, end, weight});
}
/// a * b + c, in one pass.
inline Tensor multiply_add(Operand a, Operand b, Operand c) {
  return apply_mixed(ops::kMultiplyAdd, {a, b, c});
}

}  // namespace fourlane
