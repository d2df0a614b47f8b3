#pragma once

#include "simd/simd.h"

namespace fourlane::simd {

/// Keeps the sums of a tile in the order in which they are written. Left to itself, LLVM reorders
/// them so that all their operands are live at once, and a wasm host then spills registers.
template <class V>
FOURLANE_INLINE void keep_in_order([[maybe_unused]] V& sum) {
#ifdef __wasm__
  asm volatile("" : "+r"(sum));
#endif
}

}  // namespace fourlane::simd
