#pragma once

// Bitwise ops on integers and bools. A shift by a negative count, or by the width or more, shifts
// every bit out.

#include "ops/op.h"

namespace fourlane {
namespace ops {

extern const Op kBitwiseAnd, kBitwiseOr, kBitwiseXor, kBitwiseNot, kLeftShift, kRightShift;

}  // namespace ops

inline Tensor bitwise_and(Operand a, Operand b) { return apply_mixed(ops::kBitwiseAnd, {a, b}); }
inline Tensor bitwise_or(Operand a, Operand b) { return apply_mixed(ops::kBitwiseOr, {a, b}); }
inline Tensor bitwise_xor(Operand a, Operand b) { return apply_mixed(ops::kBitwiseXor, {a, b}); }
inline Tensor bitwise_not(const Tensor& x) { return apply(ops::kBitwiseNot, {&x}); }
inline Tensor left_shift(Operand a, Operand b) { return apply_mixed(ops::kLeftShift, {a, b}); }
inline Tensor right_shift(Operand a, Operand b) { return apply_mixed(ops::kRightShift, {a, b}); }

}  // namespace fourlane
