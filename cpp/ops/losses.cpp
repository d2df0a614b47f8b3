#include "ops/losses.h"

#include <cmath>

#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/normalization.h"
#include "ops/reduction.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace fourlane::ops {
namespace {

enum LossInput : std::uint8_t { kPredictions, kTargets, kMask };

DType loss_dtype(const Operands& operands) {
  const double smoothing = operands.attributes.real(1);
  if (std::isnan(smoothing) || smoothing < 0 || smoothing > 1)
    fail(ErrorCode::invalid_argument, "label smoothing must be from 0 to 1");
  return promote_to_floating(operands.dtype(kPredictions));
}

/// Zeroes what the mask hides, which may then be anything, such as NaN or a label for padding.
Tensor visible(const Call& call, const Tensor& x, bool has_class_axis = false) {
  if (!call.has(kMask)) return x;
  const Tensor shown = cast(call[kMask], DType::boolean);
  Tensor result =
      where(has_class_axis ? unsqueeze(shown, {-1}) : shown, x, Tensor::scalar(0, x.dtype()));
  if (result.shape() != x.shape())
    fail(ErrorCode::shape_mismatch, "the mask {} is larger than the losses", {shown.shape()});
  return result;
}

/// Broadcasting here would silently compare every prediction with every target.
Tensor matching_targets(const Call& call, bool has_class_axis = false) {
  if (call[kTargets].shape() != call[kPredictions].shape()) {
    fail(ErrorCode::shape_mismatch, "the predictions are {} but the targets are {}",
         {call[kPredictions].shape(), call[kTargets].shape()});
  }
  return visible(call, cast(call[kTargets], compute_type(call.dtype)), has_class_axis);
}

Tensor reduced(const Call& call, Tensor losses) {
  const auto reduction = static_cast<LossReduction>(call.attributes.integer(0));
  if (!call.has(kMask))
    return reduction == LossReduction::none
               ? losses
               : apply(reduction == LossReduction::sum ? kSum : kMean, {&losses});
  const Tensor weights = expand(cast(call[kMask], losses.dtype()), losses.shape());
  losses = losses * weights;
  if (reduction == LossReduction::none) return losses;
  if (reduction == LossReduction::sum) return sum(losses);
  const Tensor total = sum(weights);
  return sum(losses) / where(eq(total, 0), 1, total);
}

Tensor squared_error(const Call& call) {
  const Tensor targets = matching_targets(call);
  return reduced(call, square(visible(call, call.floating(kPredictions)) - targets));
}

Tensor binary_entropy(const Call& call) {
  Tensor targets = matching_targets(call);
  const Tensor logits = visible(call, call.floating(kPredictions));
  if (call.attributes.flag(1)) targets = lerp(targets, 0.5, call.attributes.real(1));
  return reduced(call, softplus(logits) - logits * targets);
}

Tensor categorical_entropy(const Call& call) {
  const Tensor logarithms = log_softmax(visible(call, call.floating(kPredictions), true));
  Tensor likelihood;
  if (is_floating(call[kTargets].dtype())) {
    const Tensor targets = matching_targets(call, true);
    likelihood =
        sum(targets * where(logical_and(eq(targets, 0), is_inf(logarithms)), 0, logarithms), {-1});
  } else if (call[kTargets].shape() == logarithms.shape().first(logarithms.rank() - 1)) {
    // A negative label must be an error, and not count from the end.
    const Tensor labels = cast(visible(call, call[kTargets]), DType::uint64);
    likelihood = squeeze(gather(logarithms, unsqueeze(labels, {-1}), -1), {-1});
  } else {
    fail(ErrorCode::shape_mismatch,
         "the labels {} must have the shape of the logits {} without the last axis",
         {call[kTargets].shape(), logarithms.shape()});
  }
  if (call.attributes.flag(1))
    likelihood = lerp(likelihood, mean(logarithms, {-1}), call.attributes.real(1));
  return reduced(call, -likelihood);
}

}  // namespace

constexpr Op kMeanSquaredError = composite<squared_error>("mseLoss", 2, 3, loss_dtype);
constexpr Op kBinaryCrossEntropy =
    composite<binary_entropy>("binaryCrossEntropy", 2, 3, loss_dtype);
constexpr Op kCrossEntropy = composite<categorical_entropy>("crossEntropy", 2, 3, loss_dtype);

Family loss_family() {
  static constexpr std::array kOps{&kMeanSquaredError, &kBinaryCrossEntropy, &kCrossEntropy};
  return kOps;
}

}  // namespace fourlane::ops
