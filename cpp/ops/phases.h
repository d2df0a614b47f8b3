#pragma once

// The outputs of a transposed convolution that lie equally far past a multiple of the stride are
// one phase. If the stride divides the filter, all phases read the same pixels, so they are the
// channels of one plain convolution.

#include <optional>

#include "ops/window.h"

namespace fourlane::ops {

struct MergedPhases {
  /// Of the plain convolution.
  Window window;
  /// What `interleave_phases` takes off each end.
  Dims before, after;

  /// `transposed` has its padding given, and output padding counts as negative padding after.
  static std::optional<MergedPhases> of(const Window& transposed, std::int64_t groups);
};

/// [channels, outputs, taps...] as [phases * outputs, channels, taps / strides...].
Tensor merge_phases(const Tensor& filters, const Dims& strides);

/// Moves the phases from the channels to their places in the image.
Tensor interleave_phases(const Tensor& merged, const Dims& strides, const Dims& before,
                         const Dims& after);

}  // namespace fourlane::ops
