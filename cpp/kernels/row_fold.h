#pragma once

#include <array>

#include "simd/simd.h"

namespace fourlane::kernels {

/// Combines `map(x[i])` over a row, in an order that depends only on `count`. The tail is padded
/// with `padding`, which `map` must turn into the identity of `combine`.
template <class T, class Map, class Combine>
FOURLANE_INLINE T fold_row(const T* x, Index count, T padding, const Map& map,
                           const Combine& combine) {
  constexpr Index kLanes = simd::kLanes<T>;
  auto total = map(simd::load_tail(x + count / kLanes * kLanes, count % kLanes, padding));
  Index i = 0;
  if (count >= 4 * kLanes) {
    // Four chains hide the latency of `combine`.
    std::array<simd::Vector<T>, 4> chains;
    simd::unroll<4>([&](int chain) { chains[chain] = map(simd::load(x + chain * kLanes)); });
    for (i = 4 * kLanes; i + 4 * kLanes <= count; i += 4 * kLanes) {
      simd::unroll<4>([&](int chain) {
        chains[chain] = combine(chains[chain], map(simd::load(x + i + chain * kLanes)));
      });
    }
    total = combine(total, combine(combine(chains[0], chains[1]), combine(chains[2], chains[3])));
  }
  for (; i + kLanes <= count; i += kLanes) total = combine(total, map(simd::load(x + i)));
  return simd::fold_lanes(total, combine);
}

/// Values per block of a long sum. Each lane of each chain then adds up at most 256.
inline constexpr Index kSumBlock = 4096;

/// Sums `map(x[i])` block by block, with the blocks' totals kept in double precision.
template <class T, class Map>
FOURLANE_INLINE double sum_row(const T* x, Index count, T padding, const Map& map) {
  double total = 0;
  for (Index done = 0; done < count; done += kSumBlock) {
    total += fold_row(x + done, std::min(kSumBlock, count - done), padding, map,
                      [](auto a, auto b) { return a + b; });
  }
  return total;
}

}  // namespace fourlane::kernels
