#pragma once

// Reading an image between its pixels. `T` is float or double.

#include <cstdint>

#include "core/dims.h"

namespace fourlane::kernels {

/// What lies beyond an image. `mirror` turns at the outer edges of the last pixels, and
/// `mirror_at_centres` in their middles.
enum class Beyond : std::uint8_t { zeros, edge, mirror, mirror_at_centres };

/// Each has the value of the number of pixels that it reads along an axis.
enum class Filter : std::uint8_t { nearest = 1, linear = 2, cubic = 4 };

/// Coordinates count pixels, or run from -1 to 1 between the edges or the centres of the outer
/// ones.
enum class Units : std::uint8_t { pixels, between_edges, between_centres };

/// One channel-last image.
template <class T>
struct Image {
  const T* pixels;
  Dims sizes;
  Index channels, pixel_stride;
};

template <class T>
struct Sampling {
  Filter filter = Filter::linear;
  Beyond beyond = Beyond::zeros;
  Units units = Units::pixels;
  /// A point with a NaN among its coordinates reads as zero.
  const T* coordinates = nullptr;
  Index axis_stride = 0, point_stride = 1;
  /// A factor for each point, or null.
  const T* shares = nullptr;
  /// An output is the sum of so many consecutive points, which is at least 1.
  Index outputs = 0, points_per_output = 1;
};

/// Writes the channels of each output, `out_stride` apart. Threaded.
template <class T>
void sample(const Image<T>& image, const Sampling<T>& sampling, T* out, Index out_stride);

/// The largest value of each channel of an image with two axes, within a box at its origin that is
/// not empty. NaN wins.
template <class T>
void box_maximum(const Image<T>& image, Index rows, Index columns, T* out);

/// Maps the centres of the pixels of an image, last axis first, by a matrix of [axes, axes + 1].
template <class T>
void affine_grid(const double* matrix, const Dims& sizes, Units units, T* out);

}  // namespace fourlane::kernels
