#include "ops/arithmetic.h"

#include <cmath>
#include <limits>

#include "kernels/elementary.h"
#include "ops/creation.h"
#include "ops/define_elementwise.h"
#include "ops/logic.h"
#include "ops/registry.h"
#include "ops/unary.h"

namespace fourlane {
namespace ops {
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
T quotient_rounded_down(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    // Dividing first could round up to the next whole number.
    if (b == 0) return a / b;
    const T rest = std::fmod(a, b);
    const T quotient =
        std::nearbyint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    return quotient == 0 ? std::copysign(quotient, a / b) : quotient;
  } else {
    return quotient_toward_zero(a, b) -
           (remainder_of_divisor(a, b) != remainder_of_dividend(a, b) ? 1 : 0);
  }
}

template <class T>
T integer_power(T base, T exponent) {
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

template <class V>
FOURLANE_INLINE V power(V base, V exponent) {
  if (!simd::any((simd::I32)(exponent != 2))) return base * base;
  if (!simd::any((simd::I32)(exponent != 3))) return base * base * base;
  if constexpr (FloatVector<V>) {
    using T = simd::Lane<V>;
    const auto other = (exponent != T(0.5)) | (base == -std::numeric_limits<T>::infinity());
    return simd::any((simd::I32)other) ? math::pow(base, exponent) : simd::sqrt(base) + 0;
  } else {
    return per_lane(integer_power<simd::Lane<V>>, base, exponent);
  }
}

Tensor power_gradient(const Backward& b) {
  if (b.input == 1)
    return b.cotangent * b.output *
           log(where(logical_and(eq(b[0], 0), ge(b[1], 0)), 1, cast(b[0], b.output.dtype())));
  const Tensor exponent = cast(b[1], b.output.dtype());
  return b.cotangent * exponent *
         pow(where(logical_and(eq(exponent, 0), eq(b[0], 0)), 1, b[0]), exponent - 1);
}

/// A tie is shared equally.
template <const Op& Loses>
Tensor extreme_gradient(const Backward& b) {
  return where(apply(Loses, {&b[b.input], &b[1 - b.input]}), 0,
               where(eq(b[0], b[1]), b.cotangent * 0.5, b.cotangent));
}

Tensor clip_gradient(const Backward& b) {
  if (b.input == 0) return where(logical_and(ge(b[0], b[1]), le(b[0], b[2])), b.cotangent, 0);
  return where(b.input == 1 ? logical_and(lt(b[0], b[1]), lt(b[1], b[2]))
                            : logical_or(gt(b[0], b[2]), lt(b[2], b[1])),
               b.cotangent, 0);
}

Tensor lerp_gradient(const Backward& b) {
  return b.cotangent * (b.input == 0 ? 1 - b[2] : b.input == 1 ? b[2] : b[1] - b[0]);
}

}  // namespace

constexpr Op kAdd =
    elementwise<2>("add", rules::promoted, [](auto a, auto b) { return a + b; }, same_gradient);
constexpr Op kSub = elementwise<2>(
    "sub", rules::numeric, [](auto a, auto b) { return a - b; },
    [](const Backward& b) { return b.input == 0 ? b.cotangent : -b.cotangent; });
constexpr Op kMul = elementwise<2>(
    "mul", rules::promoted, [](auto a, auto b) { return a * b; },
    [](const Backward& b) { return b.cotangent * b[1 - b.input]; });
constexpr Op kDiv = elementwise<2, 2>(
    "div", rules::floating, [](FloatVector auto a, auto b) { return a / b; },
    [](const Backward& b) {
      return b.input == 0 ? b.cotangent / b[1] : -b.cotangent * b.output / b[1];
    });

constexpr Op kTruncDiv = elementwise<2, 20>(
    "truncDiv", rules::numeric,
    []<class V>(V a, V b) {
      if constexpr (FloatVector<V>) return math::trunc(a / b);
      return per_lane(quotient_toward_zero<simd::Lane<V>>, a, b);
    },
    no_gradient);

constexpr Op kFloorDiv = elementwise<2, 40>(
    "floorDiv", rules::numeric,
    []<class V>(V a, V b) { return per_lane(quotient_rounded_down<simd::Lane<V>>, a, b); },
    no_gradient);

constexpr Op kMod = elementwise<2, 40>(
    "mod", rules::numeric,
    []<class V>(V a, V b) { return per_lane(remainder_of_divisor<simd::Lane<V>>, a, b); },
    [](const Backward& b) {
      return b.input == 0 ? b.cotangent : -b.cotangent * floor_div(b[0], b[1]);
    });

constexpr Op kFmod = elementwise<2, 40>(
    "fmod", rules::numeric,
    []<class V>(V a, V b) { return per_lane(remainder_of_dividend<simd::Lane<V>>, a, b); },
    [](const Backward& b) {
      return b.input == 0 ? b.cotangent : -b.cotangent * trunc_div(b[0], b[1]);
    });

constexpr Op kPow = elementwise<2, 10>(
    "pow", rules::numeric, [](auto a, auto b) { return power(a, b); }, power_gradient);
constexpr Op kMaximum = elementwise<2>(
    "maximum", rules::promoted, [](auto a, auto b) { return simd::maximum(a, b); },
    extreme_gradient<kLt>);
constexpr Op kMinimum = elementwise<2>(
    "minimum", rules::promoted, [](auto a, auto b) { return simd::minimum(a, b); },
    extreme_gradient<kGt>);
constexpr Op kClip = elementwise<3>(
    "clip", rules::promoted,
    [](auto x, auto low, auto high) { return simd::minimum(simd::maximum(x, low), high); },
    clip_gradient);

// Starting from the nearer end makes both ends exact.
constexpr Op kLerp = elementwise<3, 2>(
    "lerp", rules::floating,
    []<FloatVector V>(V start, V end, V weight) {
      const auto is_near_start = weight < math::number<V, 0.5>();
      return (is_near_start ? start : end) +
             (end - start) * (is_near_start ? weight : weight - math::number<V, 1.0>());
    },
    lerp_gradient);

constexpr Op kMultiplyAdd = elementwise<3>(
    "multiplyAdd", rules::floating, [](FloatVector auto a, auto b, auto c) { return a * b + c; },
    [](const Backward& b) { return b.input == 2 ? b.cotangent : b.cotangent * b[1 - b.input]; });

Family arithmetic_family() {
  static constexpr std::array kOps{&kAdd,      &kSub,  &kMul,  &kDiv,        &kTruncDiv,
                                   &kFloorDiv, &kMod,  &kFmod, &kPow,        &kMaximum,
                                   &kMinimum,  &kClip, &kLerp, &kMultiplyAdd};
  return kOps;
}

}  // namespace ops

Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
Tensor operator-(const Operand& a, const Operand& b) { return sub(a, b); }
Tensor operator*(const Operand& a, const Operand& b) { return mul(a, b); }
Tensor operator/(const Operand& a, const Operand& b) { return div(a, b); }

}  // namespace fourlane
