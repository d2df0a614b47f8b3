#pragma once

// What average pooling and resizing share: applying taps to the axes of a tensor.

#include <vector>

#include "kernels/resample.h"
#include "ops/op.h"

namespace fourlane::ops {

/// The axes that change, in any order.
using AxisTaps = std::vector<kernels::AxisMix>;

/// Gives a floating result, which keeps the order in which `x` lies in memory.
Tensor resample(const Tensor& x, AxisTaps mixes);

/// An op that is linear in its first input, whose taps follow from its shapes and attributes.
using TapsRule = AxisTaps (*)(const Call& call, const Dims& input, const Dims& output);

Tensor run_resampling(const Call& call, TapsRule rule);

/// The adjoint takes (cotangent, input shape, the op's other inputs...).
Tensor run_adjoint(const Call& call, TapsRule rule);
Tensor gradient_through_adjoint(const Backward& b, const Op& adjoint);
Tensor adjoint_gradient(const Backward& b, const Op& op);

template <TapsRule Rule, const Op& Forward>
consteval Op adjoint_op(const char* name) {
  return {.name = name,
          .required_inputs = 2,
          .max_inputs = 5,
          .dtype = [](const Operands& operands) { return operands.dtype(0); },
          .shape = [](const Operands& operands) { return operands.integers(1); },
          .run = [](const Call& call) { return run_adjoint(call, Rule); },
          .gradient = [](const Backward& b) { return adjoint_gradient(b, Forward); }};
}

}  // namespace fourlane::ops
