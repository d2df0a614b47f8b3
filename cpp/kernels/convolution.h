#pragma once

// The parts of convolution that are not a single matrix product. Arrays are
// channel-last, `T` is float or double, and all are threaded.

#include "kernels/epilogue.h"
#include "kernels/patches.h"

namespace fourlane::kernels {

/// Filters too few to repay gathering the patches for a product, so these are read where they lie.
struct NarrowFilters {
  /// [groups * outputs, depth] if `are_rows`, and otherwise its transpose.
  const float* weights;
  /// A run of a patch has the channels of the first group.
  Index groups, channels, outputs;

  /// Whether vectors run along the depth, as they do for up to three outputs.
  static bool are_rows(Index outputs);
  /// Whether the kernel takes this many channels and outputs in a group, and is the faster way.
  static bool suit(Index channels, Index outputs, Index taps);
  static constexpr Index kMinWidth = 4;
};

/// The last axis of the output has at least `kMinWidth` pixels.
void narrow_convolution(const Patches& patches, const float* x, const NarrowFilters& filters,
                        Epilogue<float> epilogue, float* out);

/// `out[filter][column]` = the sum over patches of `cotangent[patch][filter] * patch[column]`.
template <class T>
void filter_gradient(const Patches& patches, const T* x, const T* cotangent, Index cotangent_stride,
                     Index filters, T* out);

/// The gradient of `depthwise_convolution` for its weights. Each run of a patch is one tap.
template <class T>
void depthwise_filter_gradient(const Patches& patches, const T* x, const T* cotangent, T* out);

}  // namespace fourlane::kernels
