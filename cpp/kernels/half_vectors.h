#pragma once

// 16-bit floats, a vector at a time.

#include "simd/simd.h"

namespace fourlane::kernels {

/// One vector's worth of 16-bit values, each at the top of its lane.
template <class Lanes = simd::I32>
FOURLANE_INLINE Lanes load_high_halves(const std::uint16_t* halves) {
  return __builtin_convertvector(simd::load<sizeof(Lanes) / 2>(halves), Lanes) << 16;
}

/// Vector `v` of two vectors' worth of 16-bit values, each at the top of its lane.
template <class Lanes = simd::I32>
FOURLANE_INLINE Lanes load_high_halves(const std::uint16_t* halves, int v) {
  if constexpr (sizeof(Lanes) == 16) {
    const auto all = simd::load<16>(halves);
    const decltype(all) zeros{};
    return std::bit_cast<Lanes>(
        v == 0 ? __builtin_shufflevector(zeros, all, 0, 8, 1, 9, 2, 10, 3, 11)
               : __builtin_shufflevector(zeros, all, 4, 12, 5, 13, 6, 14, 7, 15));
  } else {
    return load_high_halves<Lanes>(halves + v * simd::kLanes<float>);
}
}

/// Widens the finite float16 at the top of each lane: its bits go to their places in a float32, and
/// a product rebiases them.
FOURLANE_INLINE simd::F32 widen_finite(simd::I32 high_halves) {
  return (simd::F32)((high_halves >> 3) & simd::bit_pattern<0x8FFFE000>()) *
         simd::constant<0x1p112F>();
}

}  // namespace fourlane::kernels
