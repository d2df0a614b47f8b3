#pragma once

#include <array>

#include "simd/simd.h"

namespace fourlane::kernels {

/// Applies what `Epilogue::take_ceiling` gave to sums that are still in registers.
template <class V, std::size_t Count>
FOURLANE_INLINE void rectify(std::array<V, Count>& sums, float ceiling) {
  if constexpr (std::is_same_v<V, simd::F32>) {
    if (ceiling == 0) return;
    simd::unroll<Count>([&](int i) {
      sums[i] = simd::at_most(simd::at_least(sums[i], V{}), simd::splat(ceiling));
    });
  }
}

}  // namespace fourlane::kernels
