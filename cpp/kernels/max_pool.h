#pragma once

// `T` is float or double. Both are threaded.

#include "kernels/patches.h"

namespace fourlane::kernels {

/// For each patch, the largest of its runs, element by element. The elements of a run lie `step`
/// apart. NaN wins.
template <class T>
void max_pool(const Patches& patches, Index step, const T* x, T* out);

/// Adds each cotangent to `out`, laid out like `x`, at the first tap that equals its maximum, or is
/// NaN.
template <class T>
void max_pool_gradient(const Patches& patches, const T* x, const T* maxima, const T* cotangent,
                       T* out);

}  // namespace fourlane::kernels
