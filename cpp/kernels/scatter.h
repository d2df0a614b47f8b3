#pragma once

#include <span>

#include "core/dims.h"
#include "core/dtype.h"
#include "kernels/elementwise.h"
#include "kernels/reduce.h"

namespace fourlane::kernels {

/// The reverse of `gather`: for each of `groups` groups `group_stride` apart, writes the next
/// `length` elements of the dense `source` at each of `offsets`, in order. With `combine`, which
/// needs a compute type, it combines them with what is there. `kind` says which function that is.
void scatter(DType dtype, const void* source, Index groups, Index group_stride,
             std::span<const Index> offsets, Index length, BlockFunction combine, Reduction kind,
             void* target);

/// `length` consecutive elements of a source, and where the first of them goes.
struct Run {
  Index source, target, length;
};

/// For each of `groups` groups, adds each run to elements of the target that are `step` apart.
/// `dtype` is a compute type. Threaded.
void add_runs(DType dtype, std::span<const Run> runs, Index step, Index groups, const void* source,
              Index source_stride, void* target, Index target_stride);

}  // namespace fourlane::kernels
