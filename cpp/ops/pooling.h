#pragma once

// Pooling over the axes after the batch and the channels.

#include "ops/op.h"
#include "ops/window.h"

namespace fourlane {
namespace ops {

/// (x). Attributes: a `Window`. NaN wins.
extern const Op kMaxPool;
/// (x). Attributes: a `Window`; whether padding counts toward the divisor; whether to give sums
/// instead.
extern const Op kAveragePool;

}  // namespace ops

inline Tensor max_pool(const Tensor& x, const Window& window) {
  return apply(ops::kMaxPool, {&x}, window.to_attributes());
}

inline Tensor average_pool(const Tensor& x, const Window& window, bool counts_padding = true) {
  return apply(ops::kAveragePool, {&x}, window.to_attributes({counts_padding}));
}

}  // namespace fourlane
