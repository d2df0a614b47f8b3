#pragma once

// 3x3 convolution with stride 1 by Winograd's minimal filtering, on channel-last float32. Results
// are within 1e-4 of the direct ones, relative to the largest.

#include "core/dims.h"
#include "kernels/epilogue.h"

namespace fourlane::kernels {

/// The side of the square of outputs that one transform gives. Larger squares save more products,
/// but take more memory for the filters.
inline Index winograd_side(Index channels, Index filters) {
  return channels <= 256 * 256 / filters ? 4 : 2;
}

/// The number of matrices that the filters become.
inline Index winograd_points(Index side) { return (side + 2) * (side + 2); }

/// From [filters, 3, 3, channels] to [points, filters, channels]. Threaded.
void winograd_filters(const float* weights, Index filters, Index channels, float* out);

/// There are at least 8 channels and 8 filters.
struct Winograd {
  Index images, height, width, channels;
  Index top_padding, left_padding;
  Index out_height, out_width, filters;
  const float* x;
  /// A packed [channels, filters] matrix per point.
  const void* panels;
  Index slab_bytes, panel_bytes, point_bytes;
  Epilogue<float> epilogue;
  float* out;
};

/// Threaded.
void winograd_convolution(const Winograd& problem);

}  // namespace fourlane::kernels
