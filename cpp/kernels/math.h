#pragma once

// Vector maths. The float32 bounds, in units in the last place, hold on every build and are
// checked by sweeps.

#include <cmath>
#include <limits>
#include <numbers>

#include "simd/simd.h"

namespace fourlane::math {

using simd::constant;
using simd::F32;
using simd::F64;
using simd::I32;
using simd::multiply_add;
using simd::U32;
using simd::U64;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Horner's rule; coefficients come lowest power first.
template <auto First, auto... Rest, class V>
FOURLANE_INLINE V polynomial(V x) {
  if constexpr (sizeof...(Rest) == 0) {
    return constant<First>();
  } else {
    return multiply_add(polynomial<Rest...>(x), x, constant<First>());
  }
}

template <float Low, float High>
FOURLANE_INLINE F32 clamp(F32 x) {
  return simd::at_most(simd::at_least(x, constant<Low>()), constant<High>());
}

FOURLANE_INLINE U32 sign_bit(F32 x) { return (U32)x & (U32)constant<-0.0F>(); }

// ln 2 in two parts, the first short enough that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693145751953125F;
inline constexpr float kLn2Low = 1.42860682e-6F;

/// exp(x) = 2^n * (1 + excess).
struct ExpParts {
  /// n + 127 in the low bits, so that a shift by 23 gives 2^n.
  U32 biased_exponent;
  F32 excess;

  F32 power_of_two() const { return (F32)(biased_exponent << 23); }
};

/// Gives the small r for which exp(Sign * x) = 2^n * exp(Sign * r).
template <float Sign = 1.0F>
FOURLANE_INLINE F32 reduce_exp(F32 x, U32& biased_exponent) {
  // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  const F32 rounder = constant<12582912.0F + 127>();
  const F32 shifted = multiply_add(x, constant<Sign * 1.44269504F>(), rounder);
  const F32 n = shifted - rounder;
  biased_exponent = (U32)shifted;
  return multiply_add(n, constant<-Sign * kLn2Low>(),
                      multiply_add(n, constant<-Sign * kLn2High>(), x));
}

FOURLANE_INLINE ExpParts split_exp(F32 x) {
  U32 biased_exponent;
  const F32 r = reduce_exp(x, biased_exponent);
  const F32 tail =
      polynomial<0.499999995F, 0.166665766F, 0.0416668548F, 0.00836325992F, 0.00139013357F>(r);
  return {biased_exponent, multiply_add(r * r, tail, r)};
}

/// Within 2 ULP, down to the smallest subnormal.
FOURLANE_INLINE F32 exp(F32 x) {
  if (!simd::any(simd::abs(x) > constant<86.0F>())) {
    const ExpParts parts = split_exp(x);
    return (parts.excess + constant<1.0F>()) * parts.power_of_two();
  }
  const ExpParts parts = split_exp(clamp<-104.0F, 89.0F>(x));
  // 2^n may not be a normal number, so it is applied in two halves.
  const I32 twice_biased = ((I32)(parts.biased_exponent << 22) >> 22) + 127;
  const auto first = (F32)((twice_biased >> 1) << 23);
  const auto second = (F32)((twice_biased - (twice_biased >> 1)) << 23);
  return (parts.excess + constant<1.0F>()) * first * second;
}

/// exp for x <= 0, within 2 ULP. Results under 2^-125 become zero, which keeps subnormals, slow on
/// many processors, out of the sums that follow.
FOURLANE_INLINE F32 exp_non_positive(F32 x) {
  const ExpParts parts = split_exp(x);
  const F32 scale = parts.power_of_two();
  return (F32)((I32)multiply_add(parts.excess, scale, scale) & ~(x < constant<-86.7F>()));
}

/// Within 2 ULP.
FOURLANE_INLINE F32 log(F32 x) {
  const I32 subnormal = x < constant<std::numeric_limits<float>::min()>();
  const auto bits = (U32)(subnormal ? x * constant<8388608.0F>() : x);
  // x = 2^n * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  const I32 exponent = (I32)(bits - (U32)constant<0.707106781F>()) >> 23;
  const F32 f = (F32)(bits - ((U32)exponent << 23)) - constant<1.0F>();
  const F32 n = simd::to_float(exponent - (subnormal & 23));
  // log(1 + f) = 2 atanh(s) = f - s * (f - s^2 * P(s^2)), with s = f / (2 + f).
  const F32 s = f / (f + constant<2.0F>());
  const F32 square = s * s;
  const F32 series = square * polynomial<0.666666852F, 0.399887313F, 0.295820186F>(square);
  const F32 small = multiply_add(s, series - f, multiply_add(n, constant<kLn2Low>(), f));
  const F32 result = multiply_add(n, constant<kLn2High>(), small);
  // The square root gives NaN for negatives and passes infinity and NaN through.
  const I32 ordinary = (x > F32{}) & (x < constant<kInfinity>());
  if (!simd::any(~ordinary)) return result;
  return ordinary ? result : (x == F32{} ? constant<-kInfinity>() : simd::sqrt(x));
}

/// Within 4 ULP, and never outside [-1, 1].
FOURLANE_INLINE F32 tanh(F32 x) {
  const U32 sign = sign_bit(x);
  const F32 magnitude = simd::at_most((F32)((U32)x ^ sign), constant<10.0F>());
  const ExpParts parts = split_exp(magnitude + magnitude);
  const F32 scale = parts.power_of_two();
  const F32 expm1 = multiply_add(parts.excess, scale, scale - constant<1.0F>());
  return (F32)((U32)(expm1 / (expm1 + constant<2.0F>())) | sign);
}

/// Within 4 ULP of results over 2^-125, and never outside [0, 1]. Its division also serves the
/// exponential: exp(-r) = (p - r) / (p + r), for p = r * coth(r / 2).
FOURLANE_INLINE F32 sigmoid(F32 x) {
  U32 biased_exponent;
  // At the lower limit the power of two is infinite, and the result zero.
  const F32 r = reduce_exp<-1.0F>(clamp<-88.8F, 30.0F>(x), biased_exponent);
  const F32 p = polynomial<2.0F, 0.16666625F, -0.0027667333F>(r * r);
  return (p + r) / multiply_add(p - r, (F32)(biased_exponent << 23), p + r);
}

/// Within 8 ULP, and exactly -1 or 1 far from zero. A rational minimax fit of erf(x) / x.
FOURLANE_INLINE F32 erf(F32 x) {
  x = clamp<-4.2F, 4.2F>(x);
  const F32 square = x * x;
  const F32 numerator = polynomial<1.12837915F, 0.190410817F, 0.0527492186F, 0.00376578272F,
                                   0.000284882747F, 2.05000391e-6F>(square);
  const F32 denominator =
      polynomial<1.0F, 0.502079933F, 0.114110837F, 0.0149695502F, 0.0011625689F, 3.80908561e-5F>(
          square);
  return clamp<-1.0F, 1.0F>(x * numerator / denominator);
}

inline constexpr double kWideLn2High = 0x1.62e42feep-1;
inline constexpr double kWideLn2Low = 0x1.a39ef35793c76p-33;
/// Adding this rounds to an integer n, and leaves n + 1023 in the low bits.
inline constexpr double kWideRounder = 0x1.8p52 + 1023;

struct WideExpParts {
  F64 n, excess;

  static F64 two_to_the(F64 n) { return (F64)((U64)(n + constant<kWideRounder>()) << 52); }
  F64 power_of_two() const { return two_to_the(n); }
};

/// (exp(r) - 1 - r) / r^2, for r up to half of ln 2.
FOURLANE_INLINE F64 exp_tail(F64 r) {
  return polynomial<0.5, 0.16666666666666671, 0.04166666666666667, 0.008333333333326119,
                    0.0013888888888883653, 1.9841269874876956e-4, 2.4801587325811654e-5,
                    2.7557255328775362e-6, 2.755727335284493e-7, 2.5105246725855424e-8,
                    2.091479665457699e-9>(r);
}

FOURLANE_INLINE WideExpParts split_exp(F64 x) {
  const F64 n = simd::round_even(x * constant<std::numbers::log2e>());
  const F64 r =
      multiply_add(n, constant<-kWideLn2Low>(), multiply_add(n, constant<-kWideLn2High>(), x));
  return {n, multiply_add(r * r, exp_tail(r), r)};
}

FOURLANE_INLINE F64 exp(F64 x) {
  x = x < constant<-746.0>() ? constant<-746.0>() : x;
  const WideExpParts parts = split_exp(constant<710.0>() < x ? constant<710.0>() : x);
  const F64 half = simd::floor(parts.n * constant<0.5>());
  const F64 first = WideExpParts::two_to_the(half);
  return multiply_add(parts.excess, first, first) * WideExpParts::two_to_the(parts.n - half);
}

inline F64 exp_non_positive(F64 x) { return exp(x); }

/// x = 2^n * (1 + excess), with 1 + excess between sqrt(1/2) and sqrt(2).
struct WideLogParts {
  F64 n, excess;
};

FOURLANE_INLINE WideLogParts split_log(F64 x) {
  const auto one = (U64)constant<1.0>();
  const U64 biased = ((U64)x + (one - (U64)constant<std::numbers::sqrt2 / 2>())) >> 52;
  return {(F64)(biased | (U64)constant<0x1.8p52>()) - constant<kWideRounder>(),
          (F64)((U64)x - (biased << 52) + one) - constant<1.0>()};
}

/// 2 atanh(s) / s - 2, for the s = excess / (2 + excess) of those parts.
FOURLANE_INLINE F64 log_tail(F64 s) {
  const F64 square = s * s;
  return square *
         polynomial<0.666666666666667, 0.3999999999989931, 0.2857142862606338, 0.22222211120449299,
                    0.1818289017031397, 0.15331686868638428, 0.1461687891902982>(square);
}

FOURLANE_INLINE F64 log(F64 x) {
  using Limits = std::numeric_limits<double>;
  const auto ordinary = (x >= constant<Limits::min()>()) & (x <= constant<Limits::max()>());
  const auto [n, f] = split_log(x);
  const F64 s = f / (f + constant<2.0>());
  const F64 small = multiply_add(s, log_tail(s) - f, multiply_add(n, constant<kWideLn2Low>(), f));
  const F64 result = multiply_add(n, constant<kWideLn2High>(), small);
  if (!simd::any((I32)~ordinary)) return result;
  return ordinary ? result : simd::per_lane([](double v) { return std::log(v); }, x);
}

FOURLANE_INLINE U64 sign_bit(F64 x) { return (U64)x & (U64)constant<-0.0>(); }

FOURLANE_INLINE F64 tanh(F64 x) {
  const F64 twice = simd::abs(x + x);
  const WideExpParts parts = split_exp(constant<40.0>() < twice ? constant<40.0>() : twice);
  const F64 scale = parts.power_of_two();
  const F64 expm1 = multiply_add(parts.excess, scale, scale - constant<1.0>());
  return (F64)((U64)(expm1 / (expm1 + constant<2.0>())) | sign_bit(x));
}

/// The first 26 bits. The product of two such numbers is exact.
FOURLANE_INLINE F64 high_half(F64 x) { return (F64)((U64)x >> 27 << 27); }

/// 1 - erf(a) for a >= 0, within 8 ULP. A Chebyshev fit of (1 + 2a) exp(a^2) erfc(a), in
/// t = (a - 4) / (a + 4), with its even and odd powers in separate chains.
[[gnu::noinline]] inline F64 erfc_non_negative(F64 a) {
  a = constant<28.0>() < a ? constant<28.0>() : a;
  const F64 t = (a - constant<4.0>()) / (a + constant<4.0>());
  const F64 even =
      polynomial<1.2329951186255526, 0.01537965210262074, -0.10103906603635213,
                 -0.06633036581152939, -0.016197734059115006, -0.00075777334141333,
                 0.000150622243948303, -1.1224789135154701e-05, 3.0135049944875397e-07,
                 6.270727157198311e-08, -7.71541861441783e-09, -1.8206098680308682e-09>(t * t);
  const F64 odd =
      polynomial<-0.1396211168405629, 0.06809705425473732, 0.09373283499679412, 0.03716751556249286,
                 0.005031969755895426, -0.00019925550755614952, -2.4403169244974074e-05,
                 5.7178872846321855e-06, -8.351619688696847e-07, 1.1534943745754157e-07,
                 -1.3670989863347383e-08>(t * t);
  // The rounding error of the square would be magnified, so it is put back.
  const F64 high = high_half(a);
  const F64 square = a * a;
  const F64 lost = (square - high * high) - (a - high) * (a + high);
  const F64 scaled = multiply_add(odd, t, even) / (a + a + constant<1.0>());
  return multiply_add(scaled, lost, scaled) * exp(-square);
}

/// Within 2 ULP.
FOURLANE_INLINE F64 erf(F64 x) {
  const F64 one = constant<1.0>();
  const F64 series =
      polynomial<0.12837916709551256, -0.37612638903183543, 0.11283791670945006,
                 -0.02686617064323777, 0.0052239776071164225, -0.0008548325975389692,
                 0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
                 -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10>(x * x);
  const F64 near = multiply_add(x, series, x);
  const auto is_far = simd::abs(x) > one;
  if (!simd::any((I32)is_far)) return near;
  return is_far ? (F64)((U64)(one - erfc_non_negative(simd::abs(x))) | sign_bit(x)) : near;
}

inline F64 sigmoid(F64 x) {
  const F64 e = exp(-simd::abs(x));
  return (x < 0 ? e : simd::splat(1.0)) / (1 + e);
}

/// `Value` in every lane of a float32 or float64 vector.
template <class V, double Value>
FOURLANE_INLINE V number() {
  return constant<static_cast<simd::Lane<V>>(Value)>();
}

template <class V>
FOURLANE_INLINE V relu(V x) {
  if constexpr (std::is_same_v<V, F32>) return simd::at_least(x, F32{});
  return x < 0 ? V{} : x;
}

/// Within 2e-7, plus the rounding of the result. It is relu(x) - |x| * Q(|x|), with a rational fit
/// of the root of the normal tail Q: through 1 + erf, the error would be ten times as large.
FOURLANE_INLINE F32 gelu(F32 x) {
  const F32 end = constant<6.0F>();
  const F32 a = simd::at_most(simd::abs(x), end);
  const F32 root =
      (end - a) *
      polynomial<0.117851122F, 0.00997836136F, -0.0251822515F, 0.00561693742F, -0.000373328106F>(
          a) /
      polynomial<1.0F, 0.316941309F, -0.021743288F, 0.0650094036F, -0.00858676136F, 0.00271838431F>(
          a);
  return relu(x) - a * root * root;
}

inline F64 gelu(F64 x) {
  const F64 tail = erfc_non_negative(simd::abs(x) * constant<1 / std::numbers::sqrt2>());
  return x * constant<0.5>() * (x < 0 ? tail : constant<2.0>() - tail);
}

/// The tanh approximation, through (1 + tanh(u)) / 2 = sigmoid(2u).
template <class V>
FOURLANE_INLINE V gelu_tanh(V x) {
  constexpr double kLinear = 2 * 0.7978845608028654;
  return x *
         sigmoid(x * multiply_add(x * x, number<V, kLinear * 0.044715>(), number<V, kLinear>()));
}

template <class V>
FOURLANE_INLINE V silu(V x) {
  return x * sigmoid(x);
}

}  // namespace fourlane::math
