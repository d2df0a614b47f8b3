#pragma once

// The taps that read an image between its pixels.

#include <array>
#include <cstdint>
#include <span>

#include "kernels/resample.h"

namespace fourlane::kernels {

/// What lies beyond an image. `mirror` turns at the outer edges of the last pixels, and
/// `mirror_at_centres` in their middles.
enum class Beyond : std::uint8_t { zeros, edge, mirror, mirror_at_centres };

/// Each has the value of the number of pixels that it reads along an axis.
enum class Filter : std::uint8_t { nearest = 1, linear = 2, cubic = 4 };

/// The pixels of one axis that make a point, with their weights.
struct Neighbours {
  std::array<Index, 4> places{};
  std::array<double, 4> weights{};
  int count = 0;

  void find(double point, Index size, Filter filter, Beyond beyond);
};

/// Adds a point of an image, given by its neighbours on each of the last axes of `shape`, to the
/// current output.
void add_point(Taps& taps, const Dims& shape, Index image, std::span<const Neighbours> axes,
               double weight);

/// Makes an output that is the mean of the points where `rows` cross `columns`.
void add_mean(Taps& taps, const Dims& shape, Index image, std::span<const Neighbours> rows,
              std::span<const Neighbours> columns);

/// Makes an output for each of `per_image` points of each image of [images, channels, axes...]. A
/// point has a coordinate for each axis, the last axis first.
void add_grid(Taps& taps, const Dims& shape, const double* coordinates, Index per_image,
              Filter filter, Beyond beyond);

}  // namespace fourlane::kernels
