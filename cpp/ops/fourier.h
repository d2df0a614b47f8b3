#pragma once

// Discrete Fourier transforms, scaled as in NumPy. A complex tensor has a last axis of size 2, for
// the real and imaginary parts. Axes are counted without that one.

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (complex). Attributes: the axis; whether it is the inverse.
extern const Op kFft;
/// (real) gives the first n / 2 + 1 frequencies. Attribute: the axis.
extern const Op kRfft;
/// (complex). Attributes: the axis; the length of the real result.
extern const Op kIrfft;

}  // namespace ops

inline Tensor fft(const Tensor& x, int axis = -1) { return apply(ops::kFft, {&x}, {axis, false}); }
inline Tensor ifft(const Tensor& x, int axis = -1) { return apply(ops::kFft, {&x}, {axis, true}); }
inline Tensor rfft(const Tensor& x, int axis = -1) { return apply(ops::kRfft, {&x}, {axis}); }
inline Tensor irfft(const Tensor& x, Index length, int axis = -1) {
  return apply(ops::kIrfft, {&x}, {axis, length});
}

}  // namespace fourlane
