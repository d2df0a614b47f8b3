#pragma once

// Where indices point, for the ops that read by index and those that write.

#include <span>

#include "ops/op.h"

namespace fourlane::ops {

/// In each of `groups` groups of an array, the runs of `length` elements at `offsets`.
struct Selection {
  Index groups = 1;
  Index group_stride = 0;
  Index length = 1;
  Storage storage{};

  std::span<Index> offsets() const {
    return {storage.data<Index>(), storage.size() / sizeof(Index)};
  }
};

/// One way of indexing. Inputs 0 and 1 of a call are the array and the indices.
struct Indexing {
  /// The shape of what is selected.
  Shape (*shape)(const Operands&);
  /// Checks every index. It may replace `x` with a dense copy, unless it is dense.
  Selection (*select)(const Call& call, Tensor& x);
};

/// Whole slices along an axis; one element per index; and slices by several coordinates.
extern const Indexing kSlices, kElements, kCoordinates;

/// The dtype of input 0. Fails unless the indices are integers.
DType indexed_dtype(const Operands& operands);

}  // namespace fourlane::ops
