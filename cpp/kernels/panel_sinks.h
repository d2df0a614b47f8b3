#pragma once

// Where a weight format sends what it decodes: `sink(row, parity, v, values)` takes vector `v` of a
// row. `parity` is that of the row, and is a constant.

#include <array>

#include "simd/simd.h"

namespace fourlane::kernels {

/// Writes a dense float32 panel.
struct PanelWriter {
  float* out;

  FOURLANE_INLINE void operator()(Index row, int /*parity*/, int v, simd::F32 values) const {
    simd::store(out + (2 * row + v) * simd::kLanes<float>, values);
  }
};

/// Multiplies one row of a left operand by the panel, which then never reaches memory.
struct RowMultiplier {
  const float* left;
  std::array<std::array<simd::F32, 2>, 2> sums{};

  FOURLANE_INLINE void operator()(Index row, int parity, int v, simd::F32 values) {
    sums[parity][v] = simd::multiply_add(simd::splat(left[row]), values, sums[parity][v]);
  }

  FOURLANE_INLINE void store(float* out) const {
    simd::unroll<2>(
        [&](int v) { simd::store(out + v * simd::kLanes<float>, sums[0][v] + sums[1][v]); });
  }
};

}  // namespace fourlane::kernels
