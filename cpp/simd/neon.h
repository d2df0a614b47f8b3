#pragma once

#include <arm_neon.h>

#include <cstdint>
#include <type_traits>

namespace fourlane::simd {

inline constexpr int kVectorBytes = 16;
inline constexpr int kTileRows = 8;

using F32 = float __attribute__((vector_size(kVectorBytes)));
using F64 = double __attribute__((vector_size(kVectorBytes)));
using I32 = std::int32_t __attribute__((vector_size(kVectorBytes)));

inline F32 multiply_add(F32 a, F32 b, F32 c) { return vfmaq_f32(c, a, b); }
inline F64 multiply_add(F64 a, F64 b, F64 c) { return vfmaq_f64(c, a, b); }

inline F32 at_most(F32 x, F32 limit) { return limit < x ? limit : x; }
inline F32 at_least(F32 x, F32 limit) { return x < limit ? limit : x; }

inline F32 abs(F32 x) { return vabsq_f32(x); }
inline F64 abs(F64 x) { return vabsq_f64(x); }
inline F32 sqrt(F32 x) { return vsqrtq_f32(x); }
inline F64 sqrt(F64 x) { return vsqrtq_f64(x); }
inline F32 floor(F32 x) { return vrndmq_f32(x); }
inline F64 floor(F64 x) { return vrndmq_f64(x); }
inline F32 round_even(F32 x) { return vrndnq_f32(x); }
inline F64 round_even(F64 x) { return vrndnq_f64(x); }

inline bool any(I32 mask) { return vmaxvq_u32((uint32x4_t)mask) != 0; }

inline I32 load_widened(const void* bytes) {
  return (I32)vmovl_s8(vld1_s8(static_cast<const std::int8_t*>(bytes)));
}

inline I32 dot_pairs(I32 a, I32 b, I32 c) {
  const auto left = (int16x8_t)a;
  const auto right = (int16x8_t)b;
  return (I32)vpaddq_s32(vmull_s16(vget_low_s16(left), vget_low_s16(right)),
                         vmull_high_s16(left, right)) +
         c;
}

inline int16x8x2_t multiply_bytes(I32 a, I32 b) {
  const auto left = (int8x16_t)a;
  const auto right = (int8x16_t)b;
  return {{vmull_s8(vget_low_s8(left), vget_low_s8(right)), vmull_high_s8(left, right)}};
}

inline constexpr bool kHasByteDot = true;
inline I32 dot_byte_pairs(I32 a, I32 b) {
  const int16x8x2_t products = multiply_bytes(a, b);
  return (I32)vpaddq_s16(products.val[0], products.val[1]);
}
inline I32 dot_bytes(I32 a, I32 b, I32 c) {
  const int16x8x2_t products = multiply_bytes(a, b);
  return (I32)vpaddq_s32(vpaddlq_s16(products.val[0]), vpaddlq_s16(products.val[1])) + c;
}
inline I32 look_up_bytes(I32 table, I32 indices) {
  return (I32)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)indices);
}

constexpr std::int32_t lane_selector(std::int32_t lane) { return 0x03020100 + 0x04040404 * lane; }
inline F32 permute(F32 x, I32 selectors) { return (F32)look_up_bytes((I32)x, selectors); }

inline I32 truncate(F32 x) { return vcvtq_s32_f32(x); }

inline I32 narrow_to_bytes(I32 a, I32 b, I32 c, I32 d) {
  return (I32)vqmovn_high_s16(vqmovn_s16(vqmovn_high_s32(vqmovn_s32(a), b)),
                              vqmovn_high_s32(vqmovn_s32(c), d));
}

template <auto Value>
auto constant() {
  return Value - std::conditional_t<sizeof Value == 4, F32, F64>{};
}

}  // namespace fourlane::simd
