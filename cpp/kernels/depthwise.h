#pragma once

#include "core/dims.h"
#include "kernels/epilogue.h"

namespace fourlane::kernels {

/// A convolution with one filter for each channel, on dense channel-last arrays.
template <class T>
struct Depthwise {
  Index images, channels;
  /// Each has a value for each axis of an image. `before` is the padding, which may be negative.
  Dims sizes, out_sizes, taps, strides, dilations, before;
  const T* x;
  /// [taps, channels]
  const T* weights;
  Epilogue<T> epilogue;
  T* out;
};

/// Threaded. `T` is float or double.
template <class T>
void depthwise_convolution(const Depthwise<T>& problem);

}  // namespace fourlane::kernels
