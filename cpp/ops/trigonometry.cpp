#include "ops/trigonometry.h"

#include "kernels/elementary.h"
#include "ops/arithmetic.h"
#include "ops/define_elementwise.h"
#include "ops/registry.h"
#include "ops/unary.h"

namespace fourlane::ops {

using simd::FloatVector;

constexpr Op kSin = elementwise<1, 6>(
    "sin", rules::floating, [](FloatVector auto x) { return math::sin(x); },
    [](const Backward& b) { return b.cotangent * cos(b[0]); });
constexpr Op kCos = elementwise<1, 6>(
    "cos", rules::floating, [](FloatVector auto x) { return math::cos(x); },
    [](const Backward& b) { return -b.cotangent * sin(b[0]); });
constexpr Op kTan = elementwise<1, 12>(
    "tan", rules::floating, [](FloatVector auto x) { return math::sin(x) / math::cos(x); },
    [](const Backward& b) { return b.cotangent * (square(b.output) + 1); });

constexpr Op kAsin = elementwise<1, 8>(
    "asin", rules::floating, [](FloatVector auto x) { return math::asin(x); },
    [](const Backward& b) { return b.cotangent * rsqrt(1 - square(b[0])); });
constexpr Op kAcos = elementwise<1, 8>(
    "acos", rules::floating, [](FloatVector auto x) { return math::acos(x); },
    [](const Backward& b) { return -b.cotangent * rsqrt(1 - square(b[0])); });
constexpr Op kAtan = elementwise<1, 8>(
    "atan", rules::floating,
    []<FloatVector V>(V x) { return math::atan2(x, math::number<V, 1.0>()); },
    [](const Backward& b) { return b.cotangent / (square(b[0]) + 1); });
constexpr Op kAtan2 = elementwise<2, 8>(
    "atan2", rules::floating, [](FloatVector auto y, auto x) { return math::atan2(y, x); },
    [](const Backward& b) {
      return b.cotangent * (b.input == 0 ? b[1] : -b[0]) / (square(b[0]) + square(b[1]));
    });

constexpr Op kSinh = elementwise<1, 8>(
    "sinh", rules::floating, [](FloatVector auto x) { return math::sinh(x); },
    [](const Backward& b) { return b.cotangent * cosh(b[0]); });
constexpr Op kCosh = elementwise<1, 8>(
    "cosh", rules::floating, [](FloatVector auto x) { return math::cosh(x); },
    [](const Backward& b) { return b.cotangent * sinh(b[0]); });
constexpr Op kAsinh = elementwise<1, 12>(
    "asinh", rules::floating, [](FloatVector auto x) { return math::asinh(x); },
    [](const Backward& b) { return b.cotangent * rsqrt(square(b[0]) + 1); });
constexpr Op kAcosh = elementwise<1, 12>(
    "acosh", rules::floating, [](FloatVector auto x) { return math::acosh(x); },
    [](const Backward& b) { return b.cotangent * rsqrt(square(b[0]) - 1); });
constexpr Op kAtanh = elementwise<1, 10>(
    "atanh", rules::floating, [](FloatVector auto x) { return math::atanh(x); },
    [](const Backward& b) { return b.cotangent / (1 - square(b[0])); });

Family trigonometry_family() {
  static constexpr std::array kOps{&kSin,   &kCos,  &kTan,  &kAsin,  &kAcos,  &kAtan,
                                   &kAtan2, &kSinh, &kCosh, &kAsinh, &kAcosh, &kAtanh};
  return kOps;
}

}  // namespace fourlane::ops
