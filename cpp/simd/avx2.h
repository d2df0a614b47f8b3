#pragma once

#include <immintrin.h>

#include <cstdint>
#include <type_traits>

namespace fourlane::simd {

inline constexpr int kVectorBytes = 32;
inline constexpr int kTileRows = 6;

using F32 = float __attribute__((vector_size(kVectorBytes)));
using F64 = double __attribute__((vector_size(kVectorBytes)));
using I32 = std::int32_t __attribute__((vector_size(kVectorBytes)));

inline F32 multiply_add(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }
inline F64 multiply_add(F64 a, F64 b, F64 c) { return _mm256_fmadd_pd(a, b, c); }

// These instructions return their second operand when either is NaN.
inline F32 at_most(F32 x, F32 limit) { return _mm256_min_ps(limit, x); }
inline F32 at_least(F32 x, F32 limit) { return _mm256_max_ps(limit, x); }

inline F32 abs(F32 x) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), x); }
inline F64 abs(F64 x) { return _mm256_andnot_pd(_mm256_set1_pd(-0.0), x); }
inline F32 sqrt(F32 x) { return _mm256_sqrt_ps(x); }
inline F64 sqrt(F64 x) { return _mm256_sqrt_pd(x); }
inline F32 floor(F32 x) { return _mm256_floor_ps(x); }
inline F64 floor(F64 x) { return _mm256_floor_pd(x); }
inline F32 round_even(F32 x) { return _mm256_round_ps(x, _MM_FROUND_NINT); }
inline F64 round_even(F64 x) { return _mm256_round_pd(x, _MM_FROUND_NINT); }

inline bool any(I32 mask) { return _mm256_movemask_epi8((__m256i)mask) != 0; }

inline I32 load_widened(const void* bytes) {
  return (I32)_mm256_cvtepi8_epi16(_mm_loadu_si128(static_cast<const __m128i*>(bytes)));
}
inline I32 dot_pairs(I32 a, I32 b, I32 c) {
  return (I32)_mm256_madd_epi16((__m256i)a, (__m256i)b) + c;
}

inline constexpr bool kHasByteDot = true;
inline I32 dot_byte_pairs(I32 a, I32 b) {
  return (I32)_mm256_maddubs_epi16((__m256i)a, (__m256i)b);
}
inline I32 dot_bytes(I32 a, I32 b, I32 c) {
  return dot_pairs(dot_byte_pairs(a, b), (I32)_mm256_set1_epi16(1), c);
}
inline I32 look_up_bytes(I32 table, I32 indices) {
  return (I32)_mm256_shuffle_epi8((__m256i)table, (__m256i)indices);
}

constexpr std::int32_t lane_selector(std::int32_t lane) { return lane; }
inline F32 permute(F32 x, I32 selectors) {
  return selectors >= 0 ? (F32)_mm256_permutevar8x32_ps((__m256)x, (__m256i)selectors) : F32{};
}

// The instruction gives the lowest integer for NaN and for all that is out of range.
inline I32 truncate(F32 x) { return ((I32)_mm256_cvttps_epi32(x) ^ (x >= 0x1p31F)) & (x == x); }

inline I32 narrow_to_bytes(I32 a, I32 b, I32 c, I32 d) {
  const __m256i halves = _mm256_packs_epi16(_mm256_packs_epi32((__m256i)a, (__m256i)b),
                                            _mm256_packs_epi32((__m256i)c, (__m256i)d));
  return (I32)_mm256_permutevar8x32_epi32(halves, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

template <auto Value>
auto constant() {
  return Value - std::conditional_t<sizeof Value == 4, F32, F64>{};
}

}  // namespace fourlane::simd
