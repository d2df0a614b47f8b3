#include "ops/arithmetic.h"

#include <cmath>
#include <limits>

#include "kernels/division.h"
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

/// Squaring all of a block is a plain product.
template <class T>
void power_loop(void* out, Index count, const void* base, const void* exponent,
                const void* /*unused*/, unsigned repeated) {
  if ((repeated & 2U) != 0 && *static_cast<const T*>(exponent) == 2) {
    return kMul.elementwise->loop(dtype_of<T>())(out, count, base, base, base,
                                                 (repeated & 1U) != 0 ? 7 : 0);
  }
  constexpr auto kPower = [](auto a, auto b) { return power(a, b); };
  dense_loop<T, 2, 1, decltype(kPower)>(out, count, base, exponent, exponent, repeated);
}

constexpr Elementwise kPowerLoops = []<class... T>(T...) {
  Elementwise result{{}, 4};
  ((result.loops[static_cast<std::size_t>(dtype_of<T>())] = power_loop<T>), ...);
  return result;
}(float{}, double{}, std::int32_t{}, std::int64_t{}, std::uint64_t{});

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
    bytewise<2>("add", rules::promoted, [](auto a, auto b) { return a + b; }, same_gradient);
constexpr Op kSub = bytewise<2>(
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

constexpr Op kTruncDiv = elementwise<2, 10>(
    "truncDiv", rules::numeric, [](auto a, auto b) { return math::quotient_toward_zero(a, b); },
    no_gradient);

constexpr Op kFloorDiv = elementwise<2, 15>(
    "floorDiv", rules::numeric, [](auto a, auto b) { return math::quotient_rounded_down(a, b); },
    no_gradient);

constexpr Op kMod = elementwise<2, 15>(
    "mod", rules::numeric, [](auto a, auto b) { return math::remainder_of_divisor(a, b); },
    [](const Backward& b) {
      return b.input == 0 ? b.cotangent : -b.cotangent * floor_div(b[0], b[1]);
    });

constexpr Op kFmod = elementwise<2, 15>(
    "fmod", rules::numeric, [](auto a, auto b) { return math::remainder_of_dividend(a, b); },
    [](const Backward& b) {
      return b.input == 0 ? b.cotangent : -b.cotangent * trunc_div(b[0], b[1]);
    });

constexpr Op kPow = from_loops("pow", 2, rules::numeric, kPowerLoops, power_gradient);
constexpr Op kMaximum = bytewise<2>(
    "maximum", rules::promoted, [](auto a, auto b) { return simd::maximum(a, b); },
    extreme_gradient<kLt>);
constexpr Op kMinimum = bytewise<2>(
    "minimum", rules::promoted, [](auto a, auto b) { return simd::minimum(a, b); },
    extreme_gradient<kGt>);
constexpr Op kClip = bytewise<3>(
    "clip", rules::promoted,
    []<class V>(V x, V low, V high) {
      if constexpr (std::is_same_v<V, simd::F32>) {
        // One mask for both bounds, which a loop can make ahead.
        const simd::I32 has_nan = (low != low) | (high != high);
        return (V)((simd::I32)simd::at_most(simd::at_least(x, low), high) | has_nan);
      }
      return simd::minimum(simd::maximum(x, low), high);
    },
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
