#pragma once

// Comparisons and logic, with broadcasting. Any value but zero counts as true.

#include "ops/op.h"

namespace fourlane {
namespace ops {

extern const Op kEq, kNe, kLt, kLe, kGt, kGe, kLogicalAnd, kLogicalOr, kLogicalXor, kLogicalNot,
    kIsNan, kIsInf, kIsFinite, kWhere;

}  // namespace ops

inline Tensor eq(Operand a, Operand b) { return apply_mixed(ops::kEq, {a, b}); }
inline Tensor ne(Operand a, Operand b) { return apply_mixed(ops::kNe, {a, b}); }
inline Tensor lt(Operand a, Operand b) { return apply_mixed(ops::kLt, {a, b}); }
inline Tensor le(Operand a, Operand b) { return apply_mixed(ops::kLe, {a, b}); }
inline Tensor gt(Operand a, Operand b) { return apply_mixed(ops::kGt, {a, b}); }
inline Tensor ge(Operand a, Operand b) { return apply_mixed(ops::kGe, {a, b}); }

inline Tensor logical_and(const Tensor& a, const Tensor& b) {
  return apply(ops::kLogicalAnd, {&a, &b});
}
inline Tensor logical_or(const Tensor& a, const Tensor& b) {
  return apply(ops::kLogicalOr, {&a, &b});
}
inline Tensor logical_xor(const Tensor& a, const Tensor& b) {
  return apply(ops::kLogicalXor, {&a, &b});
}
inline Tensor logical_not(const Tensor& x) { return apply(ops::kLogicalNot, {&x}); }
inline Tensor is_nan(const Tensor& x) { return apply(ops::kIsNan, {&x}); }
inline Tensor is_inf(const Tensor& x) { return apply(ops::kIsInf, {&x}); }
inline Tensor is_finite(const Tensor& x) { return apply(ops::kIsFinite, {&x}); }

/// `a` where the bool `condition` holds, and `b` elsewhere.
inline Tensor where(const Tensor& condition, Operand a, Operand b) {
  return apply_mixed(ops::kWhere, {condition, a, b});
}

}  // namespace fourlane
