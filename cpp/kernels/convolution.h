#pragma once

// The parts of convolution that are not a single matrix product. Arrays are
// channel-last, `T` is float or double, and all are threaded.

#include "kernels/epilogue.h"
#include "kernels/patches.h"

namespace fourlane::kernels {

/// Each run of a patch is one tap of all channels. `weights` is [taps, channels].
template <class T>
void depthwise_convolution(const Patches& patches, const T* x, const T* weights,
                           const Epilogue<T>& epilogue, T* out);

/// `out[filter][column]` = the sum over patches of `cotangent[patch][filter] * patch[column]`.
template <class T>
void filter_gradient(const Patches& patches, const T* x, const T* cotangent, Index cotangent_stride,
                     Index filters, T* out);

/// The gradient of `depthwise_convolution` for its weights.
template <class T>
void depthwise_filter_gradient(const Patches& patches, const T* x, const T* cotangent, T* out);

}  // namespace fourlane::kernels
