#pragma once

#include <span>

#include "core/dims.h"
#include "core/dtype.h"
#include "kernels/elementwise.h"

namespace fourlane::kernels {

/// The reverse of `gather`: for each of `groups` groups `group_stride` apart, writes the next
/// `length` elements of the dense `source` at each of `offsets`, in order. With `combine`, which
/// needs a compute type, it combines them with what is there. `adds` says that it is addition.
void scatter(DType dtype, const void* source, Index groups, Index group_stride,
             std::span<const Index> offsets, Index length, BlockFunction combine, bool adds,
             void* target);

}  // namespace fourlane::kernels
