#pragma once

#include <wasm_simd128.h>

#include <cstdint>
#include <type_traits>

namespace fourlane::simd {

inline constexpr int kVectorBytes = 16;

// The most rows of the matrix tile, which is two vectors wide. V8 has 15 vector registers on x86,
// and a separate multiply needs a temporary.
#ifdef __wasm_relaxed_simd__
inline constexpr int kTileRows = 6;
#else
inline constexpr int kTileRows = 5;
#endif

using F32 = float __attribute__((vector_size(kVectorBytes)));
using F64 = double __attribute__((vector_size(kVectorBytes)));
using I32 = std::int32_t __attribute__((vector_size(kVectorBytes)));

#ifdef __wasm_relaxed_simd__
inline F32 multiply_add(F32 a, F32 b, F32 c) {
  return (F32)wasm_f32x4_relaxed_madd((v128_t)a, (v128_t)b, (v128_t)c);
}
inline F64 multiply_add(F64 a, F64 b, F64 c) {
  return (F64)wasm_f64x2_relaxed_madd((v128_t)a, (v128_t)b, (v128_t)c);
}
#else
inline F32 multiply_add(F32 a, F32 b, F32 c) { return a * b + c; }
inline F64 multiply_add(F64 a, F64 b, F64 c) { return a * b + c; }
#endif

inline F32 at_most(F32 x, F32 limit) { return (F32)wasm_f32x4_pmin((v128_t)x, (v128_t)limit); }
inline F32 at_least(F32 x, F32 limit) { return (F32)wasm_f32x4_pmax((v128_t)x, (v128_t)limit); }

inline F32 abs(F32 x) { return (F32)wasm_f32x4_abs((v128_t)x); }
inline F64 abs(F64 x) { return (F64)wasm_f64x2_abs((v128_t)x); }
inline F32 sqrt(F32 x) { return (F32)wasm_f32x4_sqrt((v128_t)x); }
inline F64 sqrt(F64 x) { return (F64)wasm_f64x2_sqrt((v128_t)x); }
inline F32 floor(F32 x) { return (F32)wasm_f32x4_floor((v128_t)x); }
inline F64 floor(F64 x) { return (F64)wasm_f64x2_floor((v128_t)x); }
inline F32 round_even(F32 x) { return (F32)wasm_f32x4_nearest((v128_t)x); }
inline F64 round_even(F64 x) { return (F64)wasm_f64x2_nearest((v128_t)x); }

inline bool any(I32 mask) { return wasm_v128_any_true((v128_t)mask); }

inline I32 load_widened(const void* bytes) { return (I32)wasm_i16x8_load8x8(bytes); }
inline I32 dot_pairs(I32 a, I32 b, I32 c) {
  return (I32)wasm_i32x4_dot_i16x8((v128_t)a, (v128_t)b) + c;
}

#ifdef __wasm_relaxed_simd__
inline constexpr bool kHasByteDot = true;
inline I32 dot_bytes(I32 a, I32 b, I32 c) {
  return (I32)wasm_i32x4_relaxed_dot_i8x16_i7x16_add((v128_t)b, (v128_t)a, (v128_t)c);
}
inline I32 dot_byte_pairs(I32 a, I32 b) {
  return (I32)wasm_i16x8_relaxed_dot_i8x16_i7x16((v128_t)b, (v128_t)a);
}
inline I32 look_up_bytes(I32 table, I32 indices) {
  return (I32)wasm_i8x16_relaxed_swizzle((v128_t)table, (v128_t)indices);
}
#else
inline constexpr bool kHasByteDot = false;
I32 dot_bytes(I32 a, I32 b, I32 c);
I32 dot_byte_pairs(I32 a, I32 b);
inline I32 look_up_bytes(I32 table, I32 indices) {
  return (I32)wasm_i8x16_swizzle((v128_t)table, (v128_t)indices);
}
#endif

constexpr std::int32_t lane_selector(std::int32_t lane) { return 0x03020100 + 0x04040404 * lane; }
inline F32 permute(F32 x, I32 selectors) {
  return (F32)wasm_i8x16_swizzle((v128_t)x, (v128_t)selectors);
}

inline I32 truncate(F32 x) { return (I32)wasm_i32x4_trunc_sat_f32x4((v128_t)x); }

inline I32 narrow_to_bytes(I32 a, I32 b, I32 c, I32 d) {
  return (I32)wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4((v128_t)a, (v128_t)b),
                                      wasm_i16x8_narrow_i32x4((v128_t)c, (v128_t)d));
}

// V8 rebuilds a vector constant from integer registers at every use. Loading it is several times
// cheaper, so constants live in variables that the compiler must assume can change.
template <auto Value, class V>
__attribute__((used)) inline V constant_in_memory = Value - V{};

template <auto Value>
auto constant() {
  return constant_in_memory<Value, std::conditional_t<sizeof Value == 4, F32, F64>>;
}

}  // namespace fourlane::simd
