#pragma once

#include "core/dims.h"

namespace fourlane::kernels {

/// The discrete Fourier transform of dense rows of `length` (real, imaginary) pairs, in
/// O(n log n) for any length. The inverse divides by the length. `T` is float or double. Threaded.
template <class T>
void fft(const T* x, Index rows, Index length, bool inverse, T* out);

}  // namespace fourlane::kernels
