#pragma once

// 16-bit floats, a vector at a time.

#include <array>
#include <utility>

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

/// How far the exponents' biases of float32 and float16 are apart.
inline constexpr int kHalfBiasGap = 112;
inline constexpr float kHalfRebias = std::bit_cast<float>((kHalfBiasGap + 127) << 23);

/// Widens the finite float16 at the top of each lane: its bits go to their places in a float32, and
/// a product rebiases them.
FOURLANE_INLINE simd::F32 widen_finite(simd::I32 high_halves) {
  return (simd::F32)((high_halves >> 3) & simd::bit_pattern<0x8FFFE000>()) *
         simd::constant<kHalfRebias>();
}

using Halves = simd::Vector<std::int16_t>;

/// Finite float16 values as two vectors of float32 that are 2^kHalfBiasGap times too small.
FOURLANE_INLINE std::array<simd::F32, 2> spread_halves(Halves halves) {
  const Halves high = (halves >> 3) & (Halves)simd::bit_pattern<0x8FFF8FFF>();
  const Halves low = halves << 13;
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    constexpr int kCount = sizeof...(Lane);
    return std::array{
        (simd::F32)__builtin_shufflevector(low, high, (Lane / 2 + Lane % 2 * kCount)...),
        (simd::F32)__builtin_shufflevector(low, high,
                                           ((Lane + kCount) / 2 + Lane % 2 * kCount)...)};
  }(std::make_integer_sequence<int, simd::kLanes<std::int16_t>>());
}

FOURLANE_INLINE std::array<simd::F32, 2> rebias(const std::array<simd::F32, 2>& spread) {
  return {spread[0] * simd::constant<kHalfRebias>(), spread[1] * simd::constant<kHalfRebias>()};
}

/// Loads float16 values, and notes whether all were finite.
struct FiniteCheck {
  Halves exponent = (Halves)simd::bit_pattern<0x7C007C00>();
  Halves largest{};

  FOURLANE_INLINE Halves load(const std::uint16_t* from) {
    const auto halves = (Halves)simd::load(from);
    largest = simd::maximum(largest, halves & exponent);
    return halves;
  }
  bool passes() const { return !simd::any((simd::I32)(largest == exponent)); }
};

}  // namespace fourlane::kernels
