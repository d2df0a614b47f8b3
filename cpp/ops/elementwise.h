#pragma once

// What all elementwise ops share: one way to run, alone or fused into a chain.

#include "ops/op.h"

namespace fourlane::ops {

Tensor run_elementwise(const Call& call);

/// Elementwise ops fused into one pass, all on the same dtype. Each attribute field is a step:
/// the op's registry id, then its operands, with the inputs numbered first and the steps after.
extern const Op kChain;

}  // namespace fourlane::ops
