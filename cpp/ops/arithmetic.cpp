#include "ops/arithmetic.h"

#include <cmath>
#include <limits>

#include "ops/define_elementwise.h"
#include "ops/registry.h"

namespace fourlane::ops {
namespace {

using simd::FloatVector;
using simd::per_lane;

template <class T>
T quotient_toward_zero(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::trunc(a / b);
  } else {
    // The two cases that would trap.
    if (b == 0) return 0;
    return std::is_signed_v<T> && b == T(-1) ? -a : a / b;
  }
}

template <class T>
T remainder_of_dividend(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::fmod(a, b);
  } else {
    return b == 0 ? 0 : a - quotient_toward_zero(a, b) * b;
  }
}

template <class T>
T remainder_of_divisor(T a, T b) {
  const T rest = remainder_of_dividend(a, b);
  if constexpr (std::is_floating_point_v<T>) {
    if (rest == 0) return std::copysign(rest, b);
  }
  if constexpr (std::is_signed_v<T>) {
    if (rest != 0 && (rest < 0) != (b < 0)) return rest + b;
  }
  return rest;
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    if (exponent == 2) return base * base;
    if (exponent == T(0.5)) return std::isinf(base) ? std::abs(base) : std::sqrt(base) + 0;
    return exponent == 3 ? base * base * base : std::pow(base, exponent);
  } else {
    if constexpr (std::is_signed_v<T>) {
      if (exponent < 0 && base != 1 && base != -1) return 0;
    }
    T result = 1;
    for (auto bits = static_cast<std::make_unsigned_t<T>>(exponent); bits != 0;
         bits /= 2, base *= base) {
      if (bits % 2 != 0) result *= base;
    }
    return result;
  }
}

template <class V>
V power_of_vectors(V base, V exponent) {
  if (!simd::any((simd::I32)(exponent != 2))) return base * base;
  if (!simd::any((simd::I32)(exponent != 3))) return base * base * base;
  if constexpr (FloatVector<V>) {
    using T = simd::Lane<V>;
    const auto other = (exponent != T(0.5)) | (base == -std::numeric_limits<T>::infinity());
    if (!simd::any((simd::I32)other)) return simd::sqrt(base) + 0;
  }
  return per_lane(power<simd::Lane<V>>, base, exponent);
}

}  // namespace

constexpr Op kAdd = elementwise<2>("add", rules::promoted, [](auto a, auto b) { return a + b; });
constexpr Op kSub = elementwise<2>("sub", rules::numeric, [](auto a, auto b) { return a - b; });
constexpr Op kMul = elementwise<2>("mul", rules::promoted, [](auto a, auto b) { return a * b; });
constexpr Op kDiv =
    elementwise<2, 2>("div", rules::floating, [](FloatVector auto a, auto b) { return a / b; });
constexpr Op kTruncDiv = elementwise<2, 20>("truncDiv", rules::numeric, []<class V>(V a, V b) {
  return per_lane(quotient_toward_zero<simd::Lane<V>>, a, b);
});
constexpr Op kMod = elementwise<2, 40>("mod", rules::numeric, []<class V>(V a, V b) {
  return per_lane(remainder_of_divisor<simd::Lane<V>>, a, b);
});
constexpr Op kFmod = elementwise<2, 40>("fmod", rules::numeric, []<class V>(V a, V b) {
  return per_lane(remainder_of_dividend<simd::Lane<V>>, a, b);
});
constexpr Op kPow = elementwise<2, 10>("pow", rules::numeric,
                                       [](auto a, auto b) { return power_of_vectors(a, b); });
constexpr Op kMaximum =
    elementwise<2>("maximum", rules::promoted, [](auto a, auto b) { return simd::maximum(a, b); });
constexpr Op kMinimum =
    elementwise<2>("minimum", rules::promoted, [](auto a, auto b) { return simd::minimum(a, b); });

Family arithmetic_family() {
  static constexpr std::array kOps{&kAdd, &kSub,  &kMul, &kDiv,     &kTruncDiv,
                                   &kMod, &kFmod, &kPow, &kMaximum, &kMinimum};
  return kOps;
}

}  // namespace fourlane::ops
