#pragma once

// The geometry that convolution and pooling share, on [batch, channels, axes...].

#include <cstdint>

#include <optional>
#include "kernels/patches.h"
#include "ops/op.h"

namespace fourlane {

/// The `same` modes pad so that the output has size / stride positions, rounded up. They differ in
/// which end gets the odd one.
enum class Padding : std::uint8_t { given, same_extra_after, same_extra_before };

/// Each list has a value per axis, or one for all, or none for the default.
struct Window {
  /// Convolution takes it from the filters.
  Dims size{};
  Dims strides{}, dilations{}, before{}, after{};
  Padding padding = Padding::given;
  /// Keeps a last window that overhangs the padding, if it starts within the input or before it.
  bool rounds_up = false;

  /// An op's own attributes come after these.
  static constexpr int kAttributeCount = 7;
  Attributes to_attributes(std::initializer_list<Attributes::Field> others = {}) const;

  /// Checks the window, and writes its lists out for an input of `rank` axes.
  static Window from(const Attributes& attributes, int rank);

  /// From the first tap to the last.
  std::int64_t span(int axis) const { return std::int64_t{size[axis] - 1} * dilations[axis] + 1; }

  Dim output_size(int axis, Dim input) const;

  /// The same window with its padding given, for an input of this shape.
  Window fitted_to(const Dims& input) const;
};

namespace ops {

Tensor channels_last(const Tensor& x);
Tensor channels_first(const Tensor& x);

/// Uninitialised, and dense in channel-last order.
Tensor empty_image(DType dtype, Dims shape);

/// A channel-last, padded form of an input, and the windows within it.
struct Windows {
  Tensor padded;
  kernels::Patches patches;

  /// `window` is fitted, and may crop. A patch takes `channels` channels of each tap. With
  /// `joins_taps`, neighbouring taps are one run wherever they can be.
  Windows(const Tensor& x, DType dtype, double fill, const Window& window, const Dims& output,
          Index channels, bool joins_taps);

  /// `x`, channel-last and dense, with all the padding that the windows reach.
  static Tensor pad_for(const Tensor& x, DType dtype, double fill, const Window& window,
                        const Dims& output);

  /// If each patch is one run, and they are evenly spaced, then the input is their matrix.
  std::optional<Index> row_stride() const;
};

}  // namespace ops
}  // namespace fourlane
