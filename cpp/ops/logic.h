#pragma once

// Comparisons and logic, with broadcasting. Any value but zero counts as true.

#include "ops/op.h"

namespace fourlane {
namespace ops {

extern const Op kEq, kNe, kLt, kLe, kGt, kGe, kLogicalAnd, kLogicalOr, kLogicalXor, kLogicalNot,
    kIsNan, kWhere;

}  // namespace ops

inline Tensor eq(const Tensor& a, const Tensor& b) { return apply(ops::kEq, {&a, &b}); }
inline Tensor ne(const Tensor& a, const Tensor& b) { return apply(ops::kNe, {&a, &b}); }
inline Tensor lt(const Tensor& a, const Tensor& b) { return apply(ops::kLt, {&a, &b}); }
inline Tensor le(const Tensor& a, const Tensor& b) { return apply(ops::kLe, {&a, &b}); }
inline Tensor gt(const Tensor& a, const Tensor& b) { return apply(ops::kGt, {&a, &b}); }
inline Tensor ge(const Tensor& a, const Tensor& b) { return apply(ops::kGe, {&a, &b}); }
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
/// `a` where the bool `condition` holds, and `b` elsewhere.
inline Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  return apply(ops::kWhere, {&condition, &a, &b});
}

}  // namespace fourlane
