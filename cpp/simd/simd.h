#pragma once

// The vector interface. Compiler vector extensions give the arithmetic, comparisons and `?:`.
// Each instruction set's header adds the operations that differ:
//
//   multiply_add(a, b, c)    a * b + c, fused where the build can
//   at_most, at_least        clamps that keep x when either side is NaN
//   abs, sqrt, floor, round_even
//   any(mask)
//   load_widened(bytes)      half a vector of int8, as int16
//   dot_pairs(a, b, c)       c plus, in each 32 bits, the two products of int16
//   dot_bytes(a, b, c)       the same for four bytes, if `kHasByteDot`. Those of b are signed;
//                            hosts differ in how they read those of a beyond 127
//   dot_byte_pairs(a, b)     in each 16 bits, the two products of such bytes
//   look_up_bytes(table, i)  for indices below 16; every 16 bytes of the table are the same
//   permute(x, selectors)    each selector is `lane_selector(lane)`, or `kNoLane` for zero
//   truncate(x)              float32 to int32, saturating, with NaN as 0
//   narrow_to_bytes(a..d)    four vectors of int32 to one of int8, saturating
//   constant<value>()        a float or double in every lane, in the form cheapest in a loop

#if defined(__wasm_simd128__)
#include "simd/wasm.h"
#elif defined(__AVX2__) && defined(__FMA__)
#include "simd/avx2.h"
#elif defined(__aarch64__)
#include "simd/neon.h"
#else
#error "Fourlane needs WebAssembly SIMD128, AVX2 with FMA, or 64-bit NEON."
#endif

#include <bit>
#include <cstring>
#include <type_traits>
#include <utility>

#include "core/dims.h"

#define FOURLANE_INLINE [[gnu::always_inline]] inline

namespace fourlane::simd {

template <class T, int Bytes>
struct VectorType {
  typedef T Type __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using): for GCC
};

template <class T, int Bytes = kVectorBytes>
using Vector = typename VectorType<T, Bytes>::Type;

using U32 = Vector<std::uint32_t>;
using U64 = Vector<std::uint64_t>;

template <class T>
inline constexpr Index kLanes = kVectorBytes / sizeof(T);

inline constexpr std::int32_t kNoLane = -1;

/// `constant` for a pattern of bits, which must not be that of a NaN.
template <std::uint32_t Bits>
FOURLANE_INLINE I32 bit_pattern() {
  return (I32)constant<std::bit_cast<float>(Bits)>();
}

/// The type of one lane of `V`.
template <class V>
using Lane = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

template <class V>
concept FloatVector = std::is_floating_point_v<Lane<V>>;

/// Calls `body(0)` to `body(Count - 1)` with constant indices, which keeps tiles in registers.
template <int Count, class Body>
FOURLANE_INLINE void unroll(const Body& body) {
#pragma GCC unroll 16
  for (int index = 0; index < Count; ++index) body(index);
}

template <class T>
FOURLANE_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};
}

template <int Bytes = kVectorBytes, class T>
FOURLANE_INLINE Vector<T, Bytes> load(const T* source) {
  Vector<T, Bytes> vector;
  std::memcpy(&vector, source, sizeof vector);
  return vector;
}

template <class T, class V>
FOURLANE_INLINE void store(T* target, V vector) {
  std::memcpy(target, &vector, sizeof vector);
}

/// Loads fewer than `kLanes` values, so that a tail runs the same vector code as the body.
template <class T>
FOURLANE_INLINE Vector<T> load_tail(const T* source, Index count, T padding = 0) {
  Vector<T> vector = splat(padding);
  unroll<kLanes<T> - 1>([&](int lane) {
    if (lane < count) vector[lane] = source[lane];
  });
  return vector;
}

template <class T>
FOURLANE_INLINE void store_tail(T* target, Vector<T> vector, Index count) {
  unroll<kLanes<T> - 1>([&](int lane) {
    if (lane < count) target[lane] = vector[lane];
  });
}

/// Calls `body(load, store)` for each vector of `[0, count)`. `load(array)` and
/// `store(array, vector)` reach that vector's part of an array, and stop at the end.
template <class T, class Body>
FOURLANE_INLINE void for_each_vector(Index count, const Body& body) {
  Index i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) {
    body([i](const T* array) { return load(array + i); },
         [i](T* array, Vector<T> vector) { store(array + i, vector); });
  }
  if (i == count) return;
  body([=](const T* array) { return load_tail(array + i, count - i); },
       [=](T* array, Vector<T> vector) { store_tail(array + i, vector, count - i); });
}

/// `out[i] = function(inputs[i]...)`, a vector at a time. `out` may be one of the inputs.
template <class T, class Function, class... Inputs>
FOURLANE_INLINE void transform(T* out, Index count, const Function& function,
                               const Inputs*... inputs) {
  for_each_vector<T>(count, [&](auto read, auto write) { write(out, function(read(inputs)...)); });
}

/// Applies a scalar function to each lane, for what has no vector form.
template <class V, class Function, class... Others>
FOURLANE_INLINE V per_lane(const Function& function, V first, Others... others) {
  unroll<kLanes<Lane<V>>>([&](int lane) { first[lane] = function(first[lane], others[lane]...); });
  return first;
}

/// Combines the lanes pairwise.
template <class V, class Combine>
FOURLANE_INLINE Lane<V> fold_lanes(V vector, const Combine& combine) {
  constexpr int kCount = kLanes<Lane<V>>;
#pragma GCC unroll 4
  for (int half = kCount / 2; half > 0; half /= 2) {
    V other = vector;
    unroll<kCount>([&](int lane) { other[lane] = vector[lane ^ half]; });
    vector = combine(vector, other);
  }
  return vector[0];
}

template <class V>
FOURLANE_INLINE Lane<V> sum_lanes(V vector) {
  return fold_lanes(vector, [](V a, V b) { return a + b; });
}

/// Converts signed integers.
FOURLANE_INLINE F32 to_float(I32 x) {
#ifdef __wasm__
  // Hides that they may be positive: the unsigned conversion takes a host many instructions.
  asm("" : "+r"(x));
#endif
  return __builtin_convertvector(x, F32);
}

/// Integers wrap: the engine is compiled with -fwrapv.
template <class V>
  requires(!FloatVector<V>)
FOURLANE_INLINE V multiply_add(V a, V b, V c) {
  return a * b + c;
}

/// The larger of each pair of lanes. NaN wins.
template <class V>
FOURLANE_INLINE V maximum(V a, V b) {
  if constexpr (std::is_same_v<V, F32>) return (F32)((I32)at_least(a, b) | (b != b));
  if constexpr (FloatVector<V>) return ((a > b) | (a != a)) ? a : b;
  return a > b ? a : b;
}

/// The smaller of each pair of lanes. NaN wins.
template <class V>
FOURLANE_INLINE V minimum(V a, V b) {
  if constexpr (std::is_same_v<V, F32>) return (F32)((I32)at_most(a, b) | (b != b));
  if constexpr (FloatVector<V>) return ((a < b) | (a != a)) ? a : b;
  return a < b ? a : b;
}

template <class V>
  requires(!FloatVector<V>)
FOURLANE_INLINE V abs(V x) {
  return x < 0 ? -x : x;
}

}  // namespace fourlane::simd
