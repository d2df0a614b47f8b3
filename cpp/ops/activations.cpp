#include "ops/activations.h"

#include <numbers>

#include "kernels/elementary.h"
#include "ops/arithmetic.h"
#include "ops/define_elementwise.h"
#include "ops/logic.h"
#include "ops/registry.h"
#include "ops/unary.h"

namespace fourlane::ops {
namespace {

using math::number;
using simd::FloatVector;

constexpr double kSeluAlpha = 1.6732632423543772;
constexpr double kSeluScale = 1.0507009873554805;
constexpr double kNormalPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
/// gelu_tanh(x) = x * sigmoid(x * (kGeluLinear + kGeluCubic * x^2))
constexpr double kGeluLinear = 4 * kNormalPeak;
constexpr double kGeluCubic = kGeluLinear * 0.044715;

template <class V>
FOURLANE_INLINE V relu6_of(V x) {
  if constexpr (std::is_same_v<V, simd::F32>) return math::clamp<0.0F, 6.0F>(x);
  return x > 6 ? simd::splat(simd::Lane<V>{6}) : math::relu(x);
}

template <class V>
FOURLANE_INLINE V hard_sigmoid_of(V x) {
  return relu6_of(x + number<V, 3.0>()) / number<V, 6.0>();
}

/// The cotangent where `low < x < high`, and 0 elsewhere.
Tensor between(const Backward& b, double low, double high) {
  return where(logical_and(gt(b[0], low), lt(b[0], high)), b.cotangent, 0);
}

// The gradients that training spends its time in are fused, as (cotangent, saved value). Their
// decompositions give the gradients of higher order.

template <int Cost, class Function>
consteval Op fused_gradient(const char* name, Function function, Tensor (*decompose)(const Call&)) {
  Op op = elementwise<2, Cost>(name, rules::floating, function);
  op.decompose = decompose;
  return op;
}

constexpr Op kReluGradient = fused_gradient<1>(
    "reluGradient", []<FloatVector V>(V g, V y) { return y <= 0 ? V{} : g; },
    [](const Call& call) { return where(le(call[1], 0), 0, call[0]); });

constexpr Op kTanhGradient = fused_gradient<1>(
    "tanhGradient", []<FloatVector V>(V g, V y) { return g * (number<V, 1.0>() - y * y); },
    [](const Call& call) { return call[0] * (1 - square(call[1])); });

constexpr Op kSigmoidGradient = fused_gradient<1>(
    "sigmoidGradient", []<FloatVector V>(V g, V y) { return g * y * (number<V, 1.0>() - y); },
    [](const Call& call) { return call[0] * call[1] * (1 - call[1]); });

constexpr Op kSiluGradient = fused_gradient<7>(
    "siluGradient",
    []<FloatVector V>(V g, V x) {
      const V gate = math::sigmoid(x);
      return g * gate * (number<V, 1.0>() + x * (number<V, 1.0>() - gate));
    },
    [](const Call& call) {
      const Tensor gate = sigmoid(call[1]);
      return call[0] * gate * (1 + call[1] * (1 - gate));
    });

constexpr Op kGeluGradient = fused_gradient<12>(
    "geluGradient",
    []<FloatVector V>(V g, V x) {
      const V half = number<V, 0.5>();
      const V density = math::exp_non_positive(-half * x * x) * number<V, kNormalPeak>();
      return g * (half + half * math::erf(x * number<V, 1 / std::numbers::sqrt2>()) + x * density);
    },
    [](const Call& call) {
      const Tensor& x = call[1];
      return call[0] *
             (0.5 + 0.5 * erf(x / std::numbers::sqrt2) + x * exp(-0.5 * square(x)) * kNormalPeak);
    });

constexpr Op kGeluTanhGradient = fused_gradient<9>(
    "geluTanhGradient",
    []<FloatVector V>(V g, V x) {
      const V cubic = x * x * number<V, kGeluCubic>();
      const V linear = number<V, kGeluLinear>();
      const V gate = math::sigmoid(x * (linear + cubic));
      return g *
             (gate + gate * (number<V, 1.0>() - gate) * x * (linear + number<V, 3.0>() * cubic));
    },
    [](const Call& call) {
      const Tensor& x = call[1];
      const Tensor cubic = square(x) * kGeluCubic;
      const Tensor gate = sigmoid(x * (kGeluLinear + cubic));
      return call[0] * (gate + gate * (1 - gate) * x * (kGeluLinear + 3 * cubic));
    });

template <const Op& Fused>
Tensor from_input(const Backward& b) {
  return apply(Fused, {&b.cotangent, &b[0]});
}

template <const Op& Fused>
Tensor from_output(const Backward& b) {
  return apply(Fused, {&b.cotangent, &b.output});
}

}  // namespace

constexpr Op kTanh = elementwise<1, 6>(
    "tanh", rules::floating, [](FloatVector auto x) { return math::tanh(x); },
    from_output<kTanhGradient>);
constexpr Op kSigmoid = elementwise<1, 6>(
    "sigmoid", rules::floating, [](FloatVector auto x) { return math::sigmoid(x); },
    from_output<kSigmoidGradient>);
constexpr Op kRelu = elementwise<1>(
    "relu", rules::promoted, [](auto x) { return math::relu(x); }, from_output<kReluGradient>);
constexpr Op kGelu = elementwise<1, 8>(
    "gelu", rules::floating, [](FloatVector auto x) { return math::gelu(x); },
    from_input<kGeluGradient>);
constexpr Op kGeluTanh = elementwise<1, 8>(
    "geluTanh", rules::floating, [](FloatVector auto x) { return math::gelu_tanh(x); },
    from_input<kGeluTanhGradient>);
constexpr Op kSilu = elementwise<1, 6>(
    "silu", rules::floating, [](FloatVector auto x) { return math::silu(x); },
    from_input<kSiluGradient>);

constexpr Op kRelu6 = elementwise<1>(
    "relu6", rules::promoted, [](auto x) { return relu6_of(x); },
    [](const Backward& b) { return between(b, 0, 6); });

constexpr Op kSoftplus = elementwise<1, 14>(
    "softplus", rules::floating, [](FloatVector auto x) { return math::softplus(x); },
    [](const Backward& b) { return b.cotangent * sigmoid(b[0]); });

constexpr Op kMish = elementwise<1, 8>(
    "mish", rules::floating,
    []<FloatVector V>(V x) {
      // tanh(log(1 + e)) = n / (n + 2), with n = e * (e + 2).
      const V two = number<V, 2.0>();
      const V e = math::exp(x > number<V, 20.0>() ? number<V, 20.0>() : x);
      const V n = e * (e + two);
      return x * (n / (n + two));
    },
    [](const Backward& b) {
      const Tensor gate = tanh(softplus(b[0]));
      return b.cotangent * (gate + b[0] * sigmoid(b[0]) * (1 - square(gate)));
    });

constexpr Op kHardSigmoid = elementwise<1, 2>(
    "hardSigmoid", rules::floating, [](FloatVector auto x) { return hard_sigmoid_of(x); },
    [](const Backward& b) { return between(b, -3, 3) / 6; });

constexpr Op kHardSwish = elementwise<1, 2>(
    "hardSwish", rules::floating, [](FloatVector auto x) { return x * hard_sigmoid_of(x); },
    [](const Backward& b) {
      return b.cotangent * hard_sigmoid(b[0]) + between(b, -3, 3) * b[0] / 6;
    });

constexpr Op kLeakyRelu = elementwise<2>(
    "leakyRelu", rules::floating,
    [](FloatVector auto x, auto slope) { return x < 0 ? x * slope : x; },
    [](const Backward& b) {
      return b.input == 0 ? where(gt(b[0], 0), b.cotangent, b.cotangent * b[1])
                          : b.cotangent * minimum(b[0], 0);
    });

constexpr Op kElu = elementwise<2, 7>(
    "elu", rules::floating,
    []<FloatVector V>(V x, V alpha) { return x < 0 ? alpha * math::expm1(x < 0 ? x : V{}) : x; },
    [](const Backward& b) {
      const Tensor negative = where(gt(b[0], 0), 0, b[0]);
      return b.cotangent *
             (b.input == 0 ? where(gt(b[0], 0), 1, b[1] * exp(negative)) : expm1(negative));
    });

constexpr Op kThresholdedRelu =
    elementwise<2>("thresholdedRelu", rules::floating,
                   []<FloatVector V>(V x, V alpha) { return x > alpha ? x : V{}; });
constexpr Op kShrink =
    elementwise<3>("shrink", rules::floating, []<FloatVector V>(V x, V bound, V bias) {
      return x < -bound ? x + bias : (x > bound ? x - bias : V{});
    });

constexpr Op kLogSigmoid = composite<[](const Call& call) { return -softplus(-call.floating(0)); }>(
    "logSigmoid", 1, 1, rules::floating, rules::first_shape);
constexpr Op kSelu =
    composite<[](const Call& call) { return elu(call.floating(0), kSeluAlpha) * kSeluScale; }>(
        "selu", 1, 1, rules::floating, rules::first_shape);

Family activation_family() {
  static constexpr std::array kOps{&kTanh,
                                   &kSigmoid,
                                   &kRelu,
                                   &kRelu6,
                                   &kGelu,
                                   &kGeluTanh,
                                   &kSilu,
                                   &kSoftplus,
                                   &kLogSigmoid,
                                   &kMish,
                                   &kHardSigmoid,
                                   &kHardSwish,
                                   &kSelu,
                                   &kLeakyRelu,
                                   &kElu,
                                   &kReluGradient,
                                   &kTanhGradient,
                                   &kSigmoidGradient,
                                   &kSiluGradient,
                                   &kGeluGradient,
                                   &kGeluTanhGradient,
                                   &kThresholdedRelu,
                                   &kShrink};
  return kOps;
}

}  // namespace fourlane::ops
