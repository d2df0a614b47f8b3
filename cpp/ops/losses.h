#pragma once

// Each takes (predictions, targets, mask?). The mask, of bools or weights, broadcasts to the
// losses, and a mean divides by its sum. Attributes: a `LossReduction`; the label smoothing.

#include <cstdint>

#include "ops/op.h"

namespace fourlane {

enum class LossReduction : std::uint8_t { mean, sum, none };

struct LossOptions {
  Tensor mask{};
  LossReduction reduction = LossReduction::mean;
  double label_smoothing = 0;
};

namespace ops {

extern const Op kMeanSquaredError;
/// Takes logits.
extern const Op kBinaryCrossEntropy;
/// Takes logits with the classes on the last axis, and class numbers or probabilities.
extern const Op kCrossEntropy;

inline Tensor apply_loss(const Op& op, const Tensor& predictions, const Tensor& targets,
                         const LossOptions& options) {
  return apply(op, {&predictions, &targets, optional(options.mask)},
               {options.reduction, options.label_smoothing});
}

}  // namespace ops

inline Tensor mean_squared_error(const Tensor& predictions, const Tensor& targets,
                                 const LossOptions& options = {}) {
  return ops::apply_loss(ops::kMeanSquaredError, predictions, targets, options);
}

inline Tensor binary_cross_entropy(const Tensor& logits, const Tensor& targets,
                                   const LossOptions& options = {}) {
  return ops::apply_loss(ops::kBinaryCrossEntropy, logits, targets, options);
}

inline Tensor cross_entropy(const Tensor& logits, const Tensor& targets,
                            const LossOptions& options = {}) {
  return ops::apply_loss(ops::kCrossEntropy, logits, targets, options);
}

}  // namespace fourlane
