#pragma once

// Reading by index. A negative index counts from the end, and one out of range is an error.

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x, indices). Attribute: the axis.
extern const Op kTake, kGather;
/// (x, indices). The last axis of `indices` holds coordinates into `x`.
/// Attribute: how many leading axes the two share.
extern const Op kGatherNd;

}  // namespace ops

/// Whole slices along `axis`, which the shape of `indices` replaces.
inline Tensor take(const Tensor& x, const Tensor& indices, int axis = 0) {
  return apply(ops::kTake, {&x, &indices}, {axis});
}

/// One element per index: for axis 1, `out[i][j] = x[i][indices[i][j]]`.
inline Tensor gather(const Tensor& x, const Tensor& indices, int axis) {
  return apply(ops::kGather, {&x, &indices}, {axis});
}

}  // namespace fourlane
