#include "ops/statistics.h"

#include <cmath>

#include <limits>
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/logic.h"
#include "ops/observer.h"
#include "ops/reduction.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace fourlane::ops {
namespace {

/// Reduces over the call's axes. An empty axis gives the identity.
Tensor reduce(const Call& call, const Op& op, const Tensor& x, bool keeps_axes) {
  return apply(op, {&x, call.has(1) ? &call[1] : nullptr}, {keeps_axes, true});
}

Tensor reduce(const Call& call, const Op& op, const Tensor& x) {
  return reduce(call, op, x, call.attributes.flag(0));
}

Tensor widened(const Call& call) { return cast(call[0], compute_type(call.dtype)); }

template <const Op& Extreme>
Tensor any_or_all(const Call& call) {
  return gt(reduce(call, Extreme, cast(cast(call[0], DType::boolean), DType::int32)), 0);
}

Tensor log_sum_exp_of(const Call& call) {
  const Tensor x = widened(call);
  const Tensor peak = reduce(call, kMax, stop_gradient(x), true);
  const Tensor shift = where(is_finite(peak), peak, 0);
  return log(reduce(call, kSum, exp(x - shift))) + reshape(shift, call.shape);
}

Tensor variance_of(const Call& call) {
  const Tensor x = widened(call);
  const Tensor rough = x - stop_gradient(reduce(call, kMean, x, true));
  const Tensor excess = reduce(call, kSum, rough);
  const Index count = x.size() / std::max<Index>(excess.size(), 1);
  // With a large offset, what rounding takes off the mean matters too.
  const Tensor squares = multiply_add(excess, excess * (-1 / static_cast<double>(count)),
                                      reduce(call, kSumOfSquares, rough));
  return clip(squares, 0, std::numeric_limits<double>::infinity()) /
         std::max(static_cast<double>(count) - call.attributes.real(1), 0.0);
}

/// x^(1 / order), whose gradient at zero is taken to be zero.
Tensor root(const Tensor& x, double order) {
  if (!Observer::is_any_active()) return pow(x, 1 / order);
  const Tensor is_zero = eq(x, 0);
  return where(is_zero, std::pow(0.0, 1 / order), pow(where(is_zero, 1, x), 1 / order));
}

Tensor norm_of(const Call& call) {
  const Tensor x = widened(call);
  const double order = call.attributes.real(1);
  if (order == 2) return root(reduce(call, kSumOfSquares, x), 2);
  if (order == 1) return reduce(call, kSum, abs(x));
  if (order == 0) return reduce(call, kSum, ne(x, 0));
  if (std::isinf(order))
    return order > 0 ? relu(reduce(call, kMax, abs(x))) : reduce(call, kMin, abs(x));
  return root(reduce(call, kSum, root(abs(x), 1 / order)), order);
}

}  // namespace

constexpr Op kAny = composite<any_or_all<kMax>>("any", 1, 2, rules::boolean, reduced_shape);
constexpr Op kAll = composite<any_or_all<kMin>>("all", 1, 2, rules::boolean, reduced_shape);
constexpr Op kLogSumExp =
    composite<log_sum_exp_of>("logSumExp", 1, 2, rules::averaged, reduced_shape);
constexpr Op kVariance = composite<variance_of>("var", 1, 2, rules::averaged, reduced_shape);
constexpr Op kStandardDeviation =
    composite<[](const Call& call) { return root(variance_of(call), 2); }>(
        "std", 1, 2, rules::averaged, reduced_shape);
constexpr Op kNorm = composite<norm_of>("norm", 1, 2, rules::averaged, reduced_shape);

Family statistics_family() {
  static constexpr std::array kOps{&kAny, &kAll, &kLogSumExp, &kVariance, &kStandardDeviation,
                                   &kNorm};
  return kOps;
}

}  // namespace fourlane::ops
