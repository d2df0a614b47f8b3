#pragma once

#include <cstdint>

#include "ops/op.h"

namespace fourlane {

/// The terms are those of ONNX's Resize.
struct ResizeSettings {
  /// `area` averages the positions that each output overlaps, which is adaptive pooling.
  enum class Mode : std::uint8_t { nearest, linear, cubic, area };
  /// Where an output position lies in the input.
  enum class Mapping : std::uint8_t {
    half_pixel,
    align_corners,
    asymmetric,
    pytorch_half_pixel,
    half_pixel_symmetric,
    shifted,
    /// Spreads the outputs over a region. Those that lie outside the input are zero.
    cropped
  };
  /// `by_direction` rounds down when enlarging, and up when shrinking.
  enum class Rounding : std::uint8_t { floor, ceil, half_down, half_up, by_direction };

  Mode mode = Mode::linear;
  Mapping mapping = Mapping::half_pixel;
  Rounding rounding = Rounding::floor;
  /// Widens the filter when shrinking.
  bool antialias = false;
  /// Drops taps beyond the edge, rather than moving them onto it.
  bool excludes_outside = false;
  double cubic_coefficient = -0.75;

  Attributes to_attributes() const {
    return {mode, mapping, rounding, antialias, excludes_outside, cubic_coefficient};
  }
};

namespace ops {

/// (x, sizes?, scales?, region?), with one value per axis in each list. Without sizes, they are the
/// scaled ones rounded down; without scales, they are the ratios of the sizes. The region has all
/// starts and then all ends, as shares of the axes. Attributes: `ResizeSettings`.
extern const Op kResize;

}  // namespace ops

inline Tensor resize(const Tensor& x, const Dims& shape, const ResizeSettings& settings = {}) {
  return apply_with_list(ops::kResize, x, shape, settings.to_attributes());
}

}  // namespace fourlane
