// The most that a host's wasm can do in float32: register tiles on cached data. It shares no
// code with the engine.

#include <wasm_simd128.h>

#include <array>
#include <cstddef>

namespace {

constexpr std::size_t kDepth = 512;

std::array<float, 8 * kDepth> left;
std::array<v128_t, 4 * kDepth> right;
std::array<v128_t, 24> result;

v128_t multiply_add(v128_t a, v128_t b, v128_t c) {
#ifdef __wasm_relaxed_simd__
  return wasm_f32x4_relaxed_madd(a, b, c);
#else
  return wasm_f32x4_add(wasm_f32x4_mul(a, b), c);
#endif
}

/// Gives the number of operations that it did.
template <std::size_t Rows, std::size_t Vectors = 2>
double run_tiles() {
  constexpr int kRepeats = 50;
  std::array<v128_t, Vectors * Rows> sums{};
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const float* a = left.data();
#pragma nounroll
    for (const v128_t* b = right.data(); b != right.data() + Vectors * kDepth;
         b += Vectors, a += Rows) {
#pragma unroll
      for (std::size_t i = 0; i < sums.size(); ++i) {
        sums[i] = multiply_add(wasm_v128_load32_splat(a + i / Vectors), b[i % Vectors], sums[i]);
        // Without this, the sums of the widest tile are reordered, and spill.
        asm volatile("" : "+r"(sums[i]));
      }
    }
  }
#pragma unroll
  for (std::size_t i = 0; i < sums.size(); ++i) result[i] = sums[i];
  return 8.0 * Vectors * Rows * kDepth * kRepeats;
}

}  // namespace

// Giving out the addresses keeps the compiler from assuming that the arrays hold zeros.
extern "C" __attribute__((export_name("address"))) void* address(int which) {
  return std::array<void*, 3>{left.data(), right.data(), result.data()}[which];
}
extern "C" __attribute__((export_name("tile4"))) double tile4() { return run_tiles<4>(); }
extern "C" __attribute__((export_name("tile5"))) double tile5() { return run_tiles<5>(); }
extern "C" __attribute__((export_name("tile6"))) double tile6() { return run_tiles<6>(); }
extern "C" __attribute__((export_name("tile6x4"))) double tile6x4() { return run_tiles<6, 4>(); }
