#pragma once

// Sorting is stable, and counts NaN as the largest value.

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x, count?). Attributes: the axis; whether the largest come first. With a count, they give only
/// the first so many.
extern const Op kArgsort, kSort;

}  // namespace ops

inline Tensor argsort(const Tensor& x, int axis = -1, bool descending = false) {
  return apply(ops::kArgsort, {&x}, {axis, descending});
}
inline Tensor sort(const Tensor& x, int axis = -1, bool descending = false) {
  return apply(ops::kSort, {&x}, {axis, descending});
}

/// The positions of the `count` largest, or smallest, values, the most extreme first.
inline Tensor arg_top_k(const Tensor& x, Index count, int axis = -1, bool largest = true) {
  return apply_with_list(ops::kArgsort, x, {count}, {axis, largest});
}

}  // namespace fourlane
