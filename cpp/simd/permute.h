#pragma once

// Moves lanes by a pattern that is known only at run time.

#include <cstdint>

#include "simd/simd.h"

namespace fourlane::simd {

/// The selector for a lane of zero.
inline constexpr std::int32_t kNoLane = -1;

/// What `permute` takes in order to pick `lane`.
constexpr std::int32_t lane_selector(std::int32_t lane) {
#if defined(__wasm_simd128__) || defined(__aarch64__)
  return 0x03020100 + 0x04040404 * lane;
#else
  return lane;
#endif
}

FOURLANE_INLINE F32 permute(F32 x, I32 selectors) {
#if defined(__wasm_simd128__)
  return (F32)wasm_i8x16_swizzle((v128_t)x, (v128_t)selectors);
#elif defined(__aarch64__)
  return (F32)vqtbl1q_u8((uint8x16_t)x, (uint8x16_t)selectors);
#else
  return selectors >= 0 ? (F32)_mm256_permutevar8x32_ps((__m256)x, (__m256i)selectors) : F32{};
#endif
}

}  // namespace fourlane::simd
