#include "ops/unary.h"

#include <numbers>

#include "kernels/elementary.h"
#include "ops/arithmetic.h"
#include "ops/define_elementwise.h"
#include "ops/registry.h"

namespace fourlane::ops {

using simd::FloatVector;

constexpr Op kNeg = elementwise<1>(
    "neg", rules::numeric, [](auto x) { return -x; },
    [](const Backward& b) { return -b.cotangent; });
constexpr Op kAbs = elementwise<1>(
    "abs", rules::promoted, [](auto x) { return simd::abs(x); },
    [](const Backward& b) { return b.cotangent * sign(b[0]); });

constexpr Op kSign = elementwise<1>(
    "sign", rules::numeric,
    []<class V>(V x) { return x == x ? truth<V>(x > 0) - truth<V>(x < 0) : x; }, no_gradient);

constexpr Op kFloor = elementwise<1>(
    "floor", rules::promoted,
    []<class V>(V x) {
      if constexpr (FloatVector<V>) return simd::floor(x);
      return x;
    },
    no_gradient);

constexpr Op kCeil = elementwise<1>(
    "ceil", rules::promoted,
    []<class V>(V x) {
      if constexpr (FloatVector<V>) return -simd::floor(-x);
      return x;
    },
    no_gradient);

constexpr Op kRound = elementwise<1>(
    "round", rules::promoted,
    []<class V>(V x) {
      if constexpr (FloatVector<V>) return simd::round_even(x);
      return x;
    },
    no_gradient);

constexpr Op kTrunc = elementwise<1>(
    "trunc", rules::promoted,
    []<class V>(V x) {
      if constexpr (FloatVector<V>) return math::trunc(x);
      return x;
    },
    no_gradient);

constexpr Op kReciprocal = elementwise<1, 2>(
    "reciprocal", rules::floating, [](FloatVector auto x) { return 1 / x; },
    [](const Backward& b) { return -b.cotangent * square(b.output); });
constexpr Op kSquare = elementwise<1>(
    "square", rules::promoted, [](auto x) { return x * x; },
    [](const Backward& b) { return b.cotangent * 2 * b[0]; });
constexpr Op kSqrt = elementwise<1, 3>(
    "sqrt", rules::floating, [](FloatVector auto x) { return simd::sqrt(x); },
    [](const Backward& b) { return b.cotangent * 0.5 / b.output; });
constexpr Op kRsqrt = elementwise<1, 4>(
    "rsqrt", rules::floating, [](FloatVector auto x) { return 1 / simd::sqrt(x); },
    [](const Backward& b) { return b.cotangent * -0.5 * pow(b.output, 3); });

constexpr Op kExp = elementwise<1, 6>(
    "exp", rules::floating, [](FloatVector auto x) { return math::exp(x); },
    [](const Backward& b) { return b.cotangent * b.output; });
constexpr Op kExpm1 = elementwise<1, 6>(
    "expm1", rules::floating, [](FloatVector auto x) { return math::expm1(x); },
    [](const Backward& b) { return b.cotangent * exp(b[0]); });
constexpr Op kLog = elementwise<1, 6>(
    "log", rules::floating, [](FloatVector auto x) { return math::log(x); },
    [](const Backward& b) { return b.cotangent / b[0]; });
constexpr Op kLog1p = elementwise<1, 8>(
    "log1p", rules::floating, [](FloatVector auto x) { return math::log1p(x); },
    [](const Backward& b) { return b.cotangent / (b[0] + 1); });
constexpr Op kLog2 = elementwise<1, 7>(
    "log2", rules::floating, [](FloatVector auto x) { return math::log2(x); },
    [](const Backward& b) { return b.cotangent / (b[0] * std::numbers::ln2); });
constexpr Op kLog10 = elementwise<1, 7>(
    "log10", rules::floating, [](FloatVector auto x) { return math::log10(x); },
    [](const Backward& b) { return b.cotangent / (b[0] * std::numbers::ln10); });
constexpr Op kErf = elementwise<1, 6>(
    "erf", rules::floating, [](FloatVector auto x) { return math::erf(x); },
    [](const Backward& b) {
      return b.cotangent * (2 * std::numbers::inv_sqrtpi) * exp(-square(b[0]));
    });

Family unary_family() {
  static constexpr std::array kOps{&kNeg,   &kAbs,        &kSign,   &kFloor, &kCeil,  &kRound,
                                   &kTrunc, &kReciprocal, &kSquare, &kSqrt,  &kRsqrt, &kExp,
                                   &kExpm1, &kLog,        &kLog1p,  &kLog2,  &kLog10, &kErf};
  return kOps;
}

}  // namespace fourlane::ops
