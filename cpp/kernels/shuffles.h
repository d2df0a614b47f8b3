#pragma once

// Rearranging the lanes of 16-byte vectors, whatever their element size.

#include <array>
#include <utility>

#include "simd/simd.h"

namespace fourlane::kernels {

template <class T>
using Line = simd::Vector<T, 16>;

template <class T>
inline constexpr int kLineLanes = 16 / sizeof(T);

/// Lane i of the result is lane `Source(i)` of `a` followed by `b`.
template <auto Source, class V>
FOURLANE_INLINE V shuffle(V a, V b) {
  return [&]<int... Lane>(std::integer_sequence<int, Lane...>) {
    return __builtin_shufflevector(a, b, Source(Lane)...);
  }(std::make_integer_sequence<int, kLineLanes<simd::Lane<V>>>{});
}

template <int First, int Step>
constexpr int stepping(int lane) {
  return First + Step * lane;
}

template <int First, int Lanes>
constexpr int alternating(int lane) {
  return First + lane / 2 + lane % 2 * Lanes;
}

/// Transposes the row-major matrix that `lines` hold, which has `Rows` rows, a power of two.
/// Interleaving the halves of a sequence moves one bit of the row to the end of each index.
template <int Rows, class V, std::size_t Count>
FOURLANE_INLINE void transpose_rows(std::array<V, Count>& lines) {
  if constexpr (Rows > 1) {
    constexpr int kLanes = kLineLanes<simd::Lane<V>>;
    const std::array<V, Count> old = lines;
    simd::unroll<Count / 2>([&](int i) {
      lines[2 * i] = shuffle<alternating<0, kLanes>>(old[i], old[i + Count / 2]);
      lines[2 * i + 1] = shuffle<alternating<kLanes / 2, kLanes>>(old[i], old[i + Count / 2]);
    });
    transpose_rows<Rows / 2>(lines);
  }
}

/// The inverse, for a matrix that has `Columns` columns, a power of two.
template <int Columns, class V, std::size_t Count>
FOURLANE_INLINE void transpose_columns(std::array<V, Count>& lines) {
  if constexpr (Columns > 1) {
    const std::array<V, Count> old = lines;
    simd::unroll<Count / 2>([&](int i) {
      lines[i] = shuffle<stepping<0, 2>>(old[2 * i], old[2 * i + 1]);
      lines[i + Count / 2] = shuffle<stepping<1, 2>>(old[2 * i], old[2 * i + 1]);
    });
    transpose_columns<Columns / 2>(lines);
  }
}

}  // namespace fourlane::kernels
