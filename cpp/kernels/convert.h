#pragma once

#include "core/dims.h"
#include "core/dtype.h"

namespace fourlane::kernels {

/// Converts a dense array. Floats round to nearest. A float becomes an integer by dropping its
/// fraction and saturating at the target's compute type, with NaN as 0. Integers wrap.
void convert(DType from, const void* source, DType to, void* target, Index count);

}  // namespace fourlane::kernels
