#pragma once

// Ops that rearrange elements. All but `concat` give views where strides allow.
// Shapes, axes and bounds are integer tensors, so that a graph can compute them.

#include <vector>

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x, shape). Attribute: whether a 0 copies the input's size, as in ONNX.
extern const Op kReshape;
/// (x). Attribute: the order of the axes, or an empty list to reverse them.
extern const Op kTranspose;
/// (x, axes?)
extern const Op kSqueeze;
/// (x, axes)
extern const Op kUnsqueeze;
/// (x, shape). The two broadcast with each other.
extern const Op kExpand;
/// (x, starts, ends, axes?, steps?). Bounds are clamped as in Python.
/// Attribute: whether a backward slice that starts before the axis starts at 0, as in ONNX.
extern const Op kSlice;
/// (x, starts, ends, axes?, steps?, values) gives a copy of `x` with the values added to a slice.
extern const Op kAddToSlice;
/// (x...). Attribute: the axis.
extern const Op kConcat;

/// The order in `kTranspose`'s attributes, checked and written out in full.
Dims transpose_order(const Attributes& attributes, int rank);

}  // namespace ops

/// One size may be -1, to be worked out from the others.
Tensor reshape(const Tensor& x, const Dims& shape);
Tensor transpose(const Tensor& x, const Dims& order = {});
Tensor swap_axes(const Tensor& x, int first, int second);
/// The order that `swap_axes` gives to `transpose`.
Dims swapped_order(int rank, int first, int second);
Tensor squeeze(const Tensor& x, const Dims& axes);
Tensor unsqueeze(const Tensor& x, const Dims& axes);
Tensor expand(const Tensor& x, const Dims& shape);
Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t end,
             std::int64_t step = 1);
/// One position of an axis, without that axis.
Tensor select(const Tensor& x, int axis, Index index);
Tensor flip(const Tensor& x, int axis);
Tensor concat(const std::vector<Tensor>& parts, int axis = 0);

}  // namespace fourlane
