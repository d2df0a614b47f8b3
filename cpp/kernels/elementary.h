#pragma once

// The elementary functions beyond those of math.h. The float32 results are within 6 ULP on every
// build. Sines and cosines past 8192, and the inverse circular functions and extreme powers of
// float64, go through the C library.

#include "kernels/math.h"

namespace fourlane::math {

/// `magnitude`, negated where `x` has its sign bit set.
template <class V>
FOURLANE_INLINE V with_sign_of(V x, V magnitude) {
  return (V)((decltype(sign_bit(x)))magnitude ^ sign_bit(x));
}

template <class V>
FOURLANE_INLINE V trunc(V x) {
  return with_sign_of(x, simd::floor(simd::abs(x)));
}

template <class V>
FOURLANE_INLINE V expm1(V x) {
  const V limit = number<V, 40.0>();
  const auto parts = split_exp(x < -limit ? -limit : x);
  const V scale = parts.power_of_two();
  const V result = x == 0 ? x : multiply_add(parts.excess, scale, scale - number<V, 1.0>());
  return simd::any((I32)(x > limit)) ? (x > limit ? exp(x) : result) : result;
}

template <class V>
FOURLANE_INLINE V log1p(V x) {
  const V one = number<V, 1.0>();
  const V sum = one + x;
  // The second term restores what rounding took off the sum.
  const V correction = (x - (sum - one)) / sum;
  return sum == one ? x : log(sum) + (correction == correction ? correction : V{});
}

/// Exact at powers of two.
template <class V>
FOURLANE_INLINE V log2(V x) {
  const V result = log(x) * number<V, std::numbers::log2e>();
  const V whole = simd::round_even(result);
  const auto has_no_fraction =
      (decltype(sign_bit(x)))x << (sizeof(simd::Lane<V>) == 4 ? 9 : 12) == 0;
  return has_no_fraction ? whole : result;
}

/// A result within rounding of a whole number is that number, so powers of ten are exact.
template <class V>
FOURLANE_INLINE V log10(V x) {
  constexpr double kEpsilon = std::numeric_limits<simd::Lane<V>>::epsilon();
  const V result = log(x) * number<V, std::numbers::log10e>();
  const V whole = simd::round_even(result);
  return simd::abs(result - whole) <= simd::abs(whole) * number<V, kEpsilon>() ? whole : result;
}

template <class V>
FOURLANE_INLINE V softplus(V x) {
  return relu(x) + log1p(exp(-simd::abs(x)));
}

// From 20 on, exp(-x) is lost beside exp(x), which is taken in halves so as not to overflow early.

template <class V>
FOURLANE_INLINE V sinh(V x) {
  const V a = simd::abs(x);
  const V half = number<V, 0.5>();
  const auto is_large = a > number<V, 20.0>();
  const V excess = expm1(is_large ? a * half : a);
  const V e = excess + number<V, 1.0>();
  return with_sign_of(x, is_large ? half * e * e : half * (excess + excess / e));
}

template <class V>
FOURLANE_INLINE V cosh(V x) {
  const V a = simd::abs(x);
  const V half = number<V, 0.5>();
  const auto is_large = a > number<V, 20.0>();
  const V e = exp(is_large ? a * half : a);
  return is_large ? half * e * e : half * e + half / e;
}

/// log(2x) where x is large, and log1p(excess) elsewhere.
template <class V>
FOURLANE_INLINE V area_logarithm(V x, V excess) {
  const auto is_large = x > number<V, 1e9>();
  return log1p(is_large ? x - number<V, 1.0>() : excess) +
         (is_large ? number<V, std::numbers::ln2>() : V{});
}

template <class V>
FOURLANE_INLINE V asinh(V x) {
  const V a = simd::abs(x);
  const V one = number<V, 1.0>();
  return with_sign_of(x, area_logarithm(a, a + a * a / (one + simd::sqrt(one + a * a))));
}

template <class V>
FOURLANE_INLINE V acosh(V x) {
  const V one = number<V, 1.0>();
  return area_logarithm(x, x - one + simd::sqrt(x - one) * simd::sqrt(x + one));
}

template <class V>
FOURLANE_INLINE V atanh(V x) {
  const V a = simd::abs(x);
  return with_sign_of(x, number<V, 0.5>() * log1p((a + a) / (number<V, 1.0>() - a)));
}

inline F64 asin(F64 x) {
  return simd::per_lane([](double v) { return std::asin(v); }, x);
}
inline F64 acos(F64 x) {
  return simd::per_lane([](double v) { return std::acos(v); }, x);
}
inline F64 atan2(F64 y, F64 x) {
  return simd::per_lane([](double a, double b) { return std::atan2(a, b); }, y, x);
}

/// sin(x - turns * pi), negated where `parity` is odd. `turns` is a multiple of a half.
FOURLANE_INLINE F32 reduced_sine(F32 x, F32 turns, F32 parity) {
  // Pi comes in parts that are short enough for their products to be exact.
  F32 r = multiply_add(turns, constant<-0x1.92p+1F>(), x);
  r = multiply_add(turns, constant<-0x1.fb4p-11F>(), r);
  r = multiply_add(turns, constant<-0x1.444p-23F>(), r);
  r = multiply_add(turns, constant<-0x1.68c234p-38F>(), r);
  r = (F32)((U32)r ^ ((U32)(parity + constant<12582912.0F>()) << 31));
  const F32 square = r * r;
  const F32 series =
      polynomial<-0.166666667F, 0.00833333274F, -0.000198410795F, 2.75359342e-6F, -2.40680149e-8F>(
          square);
  return clamp<-1.0F, 1.0F>(multiply_add(r * square, series, r));
}

FOURLANE_INLINE F64 reduced_sine(F64 x, F64 turns, F64 parity) {
  F64 r = multiply_add(turns, constant<-0x1.921fb5444p+1>(), x);
  r = multiply_add(turns, constant<-0x1.68c234c4cp-38>(), r);
  r = multiply_add(turns, constant<-0x1.98a2e0370p-76>(), r);
  r = multiply_add(turns, constant<-0x1.cd129024e088ap-114>(), r);
  r = (F64)((U64)r ^ ((U64)(parity + constant<0x1.8p52>()) << 63));
  const F64 square = r * r;
  const F64 sine = multiply_add(
      r * square,
      polynomial<-0.16666666666666666, 0.008333333333333333, -0.0001984126984126984,
                 2.7557319223985893e-06, -2.505210838544172e-08, 1.6059043836821613e-10,
                 -7.647163731819816e-13, 2.8114572543455206e-15, -8.22063524662433e-18,
                 1.9572941063391263e-20>(square),
      r);
  return simd::abs(sine) > constant<1.0>() ? with_sign_of(sine, constant<1.0>()) : sine;
}

/// `result` where the reduction of `x` was exact, and `exact(x)` elsewhere.
template <class V>
FOURLANE_INLINE V unless_far(V x, V result, double (*exact)(double)) {
  const auto is_far = simd::abs(x) > number<V, 8192.0>();
  const auto rounded = [exact](double v) { return static_cast<simd::Lane<V>>(exact(v)); };
  return simd::any((I32)is_far) ? (is_far ? simd::per_lane(rounded, x) : result) : result;
}

template <class V>
FOURLANE_INLINE V sin(V x) {
  const V a = simd::abs(x);
  const V n = simd::round_even(a * number<V, std::numbers::inv_pi>());
  return unless_far(x, with_sign_of(x, reduced_sine(a, n, n)),
                    [](double v) { return std::sin(v); });
}

template <class V>
FOURLANE_INLINE V cos(V x) {
  const V n = simd::floor(x * number<V, std::numbers::inv_pi>());
  return unless_far(x, reduced_sine(x, n + number<V, 0.5>(), n + number<V, 1.0>()),
                    [](double v) { return std::cos(v); });
}

inline constexpr float kPi = std::numbers::pi_v<float>;

FOURLANE_INLINE F32 atan2(F32 y, F32 x) {
  const F32 rise = simd::abs(y);
  const F32 run = simd::abs(x);
  const I32 is_steep = rise > run;
  F32 t = (is_steep ? run : rise) / (is_steep ? rise : run);
  t = rise == run ? (run == 0 ? F32{} : constant<1.0F>()) : t;
  const F32 square = t * t;
  const F32 series =
      polynomial<-0.333333317F, 0.199997393F, -0.142785687F, 0.110337641F, -0.0865688043F,
                 0.0625016944F, -0.035871539F, 0.0135077714F, -0.00238699732F>(square);
  F32 angle = multiply_add(t * square, series, t);
  angle = is_steep ? constant<kPi / 2>() - angle : angle;
  return with_sign_of(y, (I32)x < 0 ? constant<kPi>() - angle : angle);
}

/// asin(a) up to a half. Beyond that, half of acos(a).
FOURLANE_INLINE F32 small_arc(F32 a, I32 is_over_half) {
  const F32 square = is_over_half ? (constant<1.0F>() - a) * constant<0.5F>() : a * a;
  const F32 s = is_over_half ? simd::sqrt(square) : a;
  const F32 series = polynomial<0.166666663F, 0.0750009454F, 0.0445994015F, 0.0311006627F,
                                0.0171492384F, 0.0336908472F>(square);
  return multiply_add(s * square, series, s);
}

FOURLANE_INLINE F32 asin(F32 x) {
  const I32 is_over_half = simd::abs(x) > constant<0.5F>();
  const F32 arc = small_arc(simd::abs(x), is_over_half);
  return with_sign_of(x, is_over_half ? constant<kPi / 2>() - (arc + arc) : arc);
}

FOURLANE_INLINE F32 acos(F32 x) {
  const I32 is_over_half = simd::abs(x) > constant<0.5F>();
  const F32 arc = with_sign_of(x, small_arc(simd::abs(x), is_over_half));
  return is_over_half ? arc + arc + (x < 0 ? constant<kPi>() : F32{}) : constant<kPi / 2>() - arc;
}

/// A number in two parts, of which the second is much the smaller.
struct Wider {
  F64 high, low;

  /// Exact if `a` is zero or the larger.
  static Wider sum(F64 a, F64 b) { return {a + b, (a - (a + b)) + b}; }
};

/// The logarithm of a positive, normal number, with a short first part.
FOURLANE_INLINE Wider wider_log(F64 x) {
  const auto [n, f] = split_log(x);
  const F64 two = constant<2.0>();
  const F64 inverse = constant<1.0>() / (f + two);
  const F64 s = high_half(f * inverse);
  const F64 divisor = high_half(f + two);
  const F64 rest = ((f - s * divisor) - s * (f - (divisor - two))) * inverse;
  const Wider large = Wider::sum(n * constant<kWideLn2High>(), s + s);
  const F64 small = multiply_add(s + rest, log_tail(s + rest),
                                 multiply_add(n, constant<kWideLn2Low>(), rest + rest + large.low));
  const F64 high = high_half(large.high + small);
  return {high, (large.high - high) + small};
}

/// Within 1 ULP, and exact where the power is a float64.
FOURLANE_INLINE F64 pow(F64 x, F64 y) {
  using Limits = std::numeric_limits<double>;
  const Wider logarithm = wider_log(x);
  const F64 high = high_half(y) * logarithm.high;
  const F64 low = multiply_add(y - high_half(y), logarithm.high, y * logarithm.low);
  const F64 n = simd::round_even((high + low) * constant<std::numbers::log2e>());
  const Wider r = Wider::sum(multiply_add(n, constant<-kWideLn2High>(), high),
                             multiply_add(n, constant<-kWideLn2Low>(), low));
  const Wider line = Wider::sum(constant<1.0>(), r.high);
  const F64 result =
      (line.high + multiply_add(r.high * r.high, exp_tail(r.high), line.low + r.low)) *
      WideExpParts::two_to_the(n);
  // The exponent magnifies the error of the logarithm.
  const auto is_ordinary = (x >= constant<Limits::min()>()) & (x <= constant<Limits::max()>()) &
                           (simd::abs(y) <= constant<16.0>()) & (simd::abs(n) < constant<1000.0>());
  if (!simd::any((I32)~is_ordinary)) return result;
  return is_ordinary ? result
                     : simd::per_lane([](double a, double b) { return std::pow(a, b); }, x, y);
}

/// Applies a function of two float64 vectors to float32 ones.
template <class Function>
FOURLANE_INLINE F32 in_float64(const Function& function, F32 a, F32 b) {
  constexpr int kHalf = simd::kLanes<double>;
  F32 result{};
  simd::unroll<2>([&](int half) __attribute__((always_inline)) {
    F64 x{};
    F64 y{};
    simd::unroll<kHalf>([&](int lane) {
      x[lane] = a[half * kHalf + lane];
      y[lane] = b[half * kHalf + lane];
    });
    const F64 part = function(x, y);
    simd::unroll<kHalf>(
        [&](int lane) { result[half * kHalf + lane] = static_cast<float>(part[lane]); });
  });
  return result;
}

/// Eight digits of the power of a finite, positive float32.
FOURLANE_INLINE F64 short_power(F64 x, F64 y) {
  const WideLogParts parts = split_log(x);
  const F64 s = parts.excess / (parts.excess + constant<2.0>());
  constexpr double kTwice = 2 * std::numbers::log2e;
  const F64 series =
      polynomial<kTwice, kTwice / 3, kTwice / 5, kTwice / 7, kTwice / 9, kTwice / 11>(s * s);
  F64 exponent = y * multiply_add(s, series, parts.n);
  const F64 limit = constant<200.0>();
  exponent = simd::abs(exponent) > limit ? with_sign_of(exponent, limit) : exponent;
  const F64 n = simd::round_even(exponent);
  const F64 r = (exponent - n) * constant<std::numbers::ln2>();
  return polynomial<1.0, 1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040>(r) *
         WideExpParts::two_to_the(n);
}

/// Works in float64, where the product of exponent and logarithm keeps enough digits.
FOURLANE_INLINE F32 pow(F32 x, F32 y) {
  const F32 magnitude = simd::abs(x);
  F32 result = in_float64(short_power, magnitude, y);
  const I32 is_ordinary = (magnitude > 0) & (magnitude < constant<kInfinity>());
  if (simd::any(~is_ordinary)) {
    // What zero, infinity and NaN give depends only on the sign of the exponent.
    const F32 limit = y > 0 ? magnitude : (y < 0 ? constant<1.0F>() / magnitude : y);
    result = is_ordinary ? result : limit;
  }
  result = ((y == 0) | (magnitude == constant<1.0F>())) ? constant<1.0F>() : result;
  if (!simd::any((I32)x < 0)) return result;
  const I32 is_whole = simd::floor(y) == y;
  const F32 halved = y * constant<0.5F>();
  result = (is_whole & (simd::floor(halved) != halved)) ? with_sign_of(x, result) : result;
  return (~is_whole & (x < 0) & (magnitude < constant<kInfinity>())) ? simd::sqrt(x) : result;
}

}  // namespace fourlane::math
