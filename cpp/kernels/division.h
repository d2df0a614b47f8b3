#pragma once

// Whole quotients and remainders of vectors. An integer divided by zero gives zero.

#include "kernels/elementary.h"

namespace fourlane::math {

template <class V>
FOURLANE_INLINE V quotient_toward_zero(V a, V b) {
  using T = simd::Lane<V>;
  if constexpr (simd::FloatVector<V>) {
    return trunc(a / b);
  } else {
    if constexpr (std::is_same_v<V, I32>) {
      // Rounding cannot carry the quotient of such small numbers up to the next whole one.
      if (!simd::any(((simd::abs(a) | simd::abs(b)) >> 24 != 0) | (b == 0)))
        return simd::truncate(simd::to_float(a) / simd::to_float(b));
    }
    const auto divide = [](T x, T y) -> T {
      // The two cases that would trap.
      if (y == 0) return 0;
      return std::is_signed_v<T> && y == T(-1) ? -x : x / y;
    };
    return simd::per_lane(divide, a, b);
  }
}

template <class V>
FOURLANE_INLINE V remainder_of_dividend(V a, V b) {
  if constexpr (simd::FloatVector<V>) {
    if constexpr (std::is_same_v<V, F32>) {
      // Float64 holds the product of such a quotient and the divisor exactly.
      const F32 limit = simd::abs(b) * constant<0x1p28F>();
      if (!simd::any(~((simd::abs(a) < limit) & (simd::abs(b) < constant<kInfinity>())))) {
        const auto rest = [](F64 x, F64 y) { return x - simd::floor(x / y) * y; };
        return with_sign_of(a, in_float64(rest, simd::abs(a), simd::abs(b)));
      }
    }
    return simd::per_lane([](auto x, auto y) { return std::fmod(x, y); }, a, b);
  } else {
    return b == 0 ? V{} : a - quotient_toward_zero(a, b) * b;
  }
}

/// Where rounding a quotient down differs from rounding it toward zero.
template <class V>
FOURLANE_INLINE auto is_opposed(V rest, V b) {
  return (rest != 0) & ((rest < 0) ^ (b < 0));
}

template <class V>
FOURLANE_INLINE V remainder_of_divisor(V a, V b) {
  V rest = remainder_of_dividend(a, b);
  if constexpr (simd::FloatVector<V>) rest = rest == 0 ? with_sign_of(b, V{}) : rest;
  return is_opposed(rest, b) ? rest + b : rest;
}

template <class V>
FOURLANE_INLINE V quotient_rounded_down(V a, V b) {
  if constexpr (simd::FloatVector<V>) {
    // Dividing first could round up to the next whole number.
    const V rest = remainder_of_dividend(a, b);
    const V whole = simd::round_even((a - rest) / b);
    const V quotient = is_opposed(rest, b) ? whole - 1 : whole;
    return b == 0 ? a / b : (quotient == 0 ? with_sign_of(a / b, V{}) : quotient);
  } else {
    const V quotient = quotient_toward_zero(a, b);
    return (is_opposed(a - quotient * b, b) & (b != 0)) ? quotient - 1 : quotient;
  }
}

}  // namespace fourlane::math
