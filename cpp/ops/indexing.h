#pragma once

// Reading and writing by index. A negative index counts from the end, and one out of range is an
// error.

#include <cstdint>

#include "ops/op.h"

namespace fourlane {

/// How a value that is written meets the one that is there. With `replace`, the last one wins.
enum class Combine : std::uint8_t { replace, add, mul, maximum, minimum };

namespace ops {

/// (x, indices). Attribute: the axis.
extern const Op kTake, kGather;
/// (x, indices). The last axis of `indices` holds coordinates into `x`.
/// Attribute: how many leading axes the two share.
extern const Op kGatherNd;
/// (x, indices, values) gives a copy of `x`, with values broadcast to where the op above would
/// read. Attributes: that op's; a `Combine`.
extern const Op kPut, kScatter, kScatterNd;
/// (indices). Attributes: the dtype; the size of the new last axis.
extern const Op kOneHot;
/// (x). Gives the coordinates of what is not zero, as [axes, count].
extern const Op kNonzero;
/// (x, mask). Gives a vector of the elements where the bool mask, broadcast to `x`, holds.
extern const Op kMaskedSelect;

}  // namespace ops

/// Whole slices along `axis`, which the shape of `indices` replaces.
inline Tensor take(const Tensor& x, const Tensor& indices, int axis = 0) {
  return apply(ops::kTake, {&x, &indices}, {axis});
}

/// One element per index: for axis 1, `out[i][j] = x[i][indices[i][j]]`.
inline Tensor gather(const Tensor& x, const Tensor& indices, int axis) {
  return apply(ops::kGather, {&x, &indices}, {axis});
}

inline Tensor put(const Tensor& x, const Tensor& indices, const Tensor& values, int axis = 0,
                  Combine combine = Combine::replace) {
  return apply(ops::kPut, {&x, &indices, &values}, {axis, combine});
}

inline Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& values, int axis,
                      Combine combine = Combine::replace) {
  return apply(ops::kScatter, {&x, &indices, &values}, {axis, combine});
}

inline Tensor one_hot(const Tensor& indices, Index classes, DType dtype = DType::float32) {
  return apply(ops::kOneHot, {&indices}, {dtype, classes});
}
inline Tensor nonzero(const Tensor& x) { return apply(ops::kNonzero, {&x}); }
inline Tensor masked_select(const Tensor& x, const Tensor& mask) {
  return apply(ops::kMaskedSelect, {&x, &mask});
}

}  // namespace fourlane
