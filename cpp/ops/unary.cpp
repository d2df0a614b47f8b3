#include "ops/unary.h"

#include "kernels/math.h"
#include "ops/define_elementwise.h"
#include "ops/registry.h"

namespace fourlane::ops {

using simd::FloatVector;

constexpr Op kNeg = elementwise<1>("neg", rules::numeric, [](auto x) { return -x; });
constexpr Op kAbs = elementwise<1>("abs", rules::promoted, [](auto x) { return simd::abs(x); });
constexpr Op kSign = elementwise<1>("sign", rules::numeric, []<class V>(V x) {
  return x == x ? truth<V>(x > 0) - truth<V>(x < 0) : x;
});
constexpr Op kFloor = elementwise<1>("floor", rules::promoted, []<class V>(V x) {
  if constexpr (FloatVector<V>) return simd::floor(x);
  return x;
});
constexpr Op kCeil = elementwise<1>("ceil", rules::promoted, []<class V>(V x) {
  if constexpr (FloatVector<V>) return -simd::floor(-x);
  return x;
});
constexpr Op kRound = elementwise<1>("round", rules::promoted, []<class V>(V x) {
  if constexpr (FloatVector<V>) return simd::round_even(x);
  return x;
});
constexpr Op kReciprocal =
    elementwise<1, 2>("reciprocal", rules::floating, [](FloatVector auto x) { return 1 / x; });
constexpr Op kSqrt =
    elementwise<1, 3>("sqrt", rules::floating, [](FloatVector auto x) { return simd::sqrt(x); });
constexpr Op kExp =
    elementwise<1, 6>("exp", rules::floating, [](FloatVector auto x) { return math::exp(x); });
constexpr Op kLog =
    elementwise<1, 6>("log", rules::floating, [](FloatVector auto x) { return math::log(x); });
constexpr Op kErf =
    elementwise<1, 6>("erf", rules::floating, [](FloatVector auto x) { return math::erf(x); });
constexpr Op kTanh =
    elementwise<1, 6>("tanh", rules::floating, [](FloatVector auto x) { return math::tanh(x); });
constexpr Op kSigmoid = elementwise<1, 6>("sigmoid", rules::floating,
                                          [](FloatVector auto x) { return math::sigmoid(x); });
constexpr Op kRelu = elementwise<1>("relu", rules::promoted, [](auto x) { return math::relu(x); });
constexpr Op kGelu =
    elementwise<1, 8>("gelu", rules::floating, [](FloatVector auto x) { return math::gelu(x); });
constexpr Op kGeluTanh = elementwise<1, 8>("geluTanh", rules::floating,
                                           [](FloatVector auto x) { return math::gelu_tanh(x); });
constexpr Op kSilu =
    elementwise<1, 6>("silu", rules::floating, [](FloatVector auto x) { return math::silu(x); });

Family unary_family() {
  static constexpr std::array kOps{&kNeg,        &kAbs,  &kSign, &kFloor,    &kCeil, &kRound,
                                   &kReciprocal, &kSqrt, &kExp,  &kLog,      &kErf,  &kTanh,
                                   &kSigmoid,    &kRelu, &kGelu, &kGeluTanh, &kSilu};
  return kOps;
}

}  // namespace fourlane::ops
