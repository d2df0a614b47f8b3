#pragma once

#include <vector>

#include "core/dims.h"

namespace fourlane::kernels {

/// The windows of a padded, channel-last array, as the rows of a matrix that is never stored.
struct Patches {
  /// Where each patch begins: one axis for the batch, and one for each axis of the output.
  Dims shape, strides;
  /// A patch is dense runs of `run_length` elements, at these distances from its beginning.
  std::vector<Index> runs;
  Index run_length;
};

struct Extent {
  Index first, count;
};

/// Copies part of the matrix to rows that are `out_stride` apart. `T` is float, double or int32.
template <class T>
void gather_patches(const Patches& patches, const T* x, Extent rows, Extent columns, T* out,
                    Index out_stride);

}  // namespace fourlane::kernels
