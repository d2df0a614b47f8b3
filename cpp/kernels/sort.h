#pragma once

#include <cstdint>

#include "core/dims.h"
#include "core/dtype.h"

namespace fourlane::kernels {

/// The positions of the first `count` elements of each row in sorted order. Equal elements keep
/// their order, and NaN is the largest. `dtype` is a compute type. Threaded.
void arg_sort(DType dtype, const void* x, Index rows, Index length, Index count, bool descending,
              std::int64_t* out);

}  // namespace fourlane::kernels
