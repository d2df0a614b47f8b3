#pragma once

// Exact products of int8 and uint8 tensors.

#include <cstdint>

#include "ops/fused_output.h"

namespace fourlane::ops {

enum IntegerInput : std::uint8_t { kLeftZero = kResidual + 1, kRightZero, kProductScale };

/// (x, weight, bias?, residual?, x's zero point?, the weight's?, scale?), otherwise as `kLinear`
/// and `kConv`. Without a scale they give int32, and take no bias, residual or activation. With
/// one, which is one value or one per column, they give float32.
extern const Op kIntegerLinear, kIntegerConv;

/// Whether the integer kernel takes these filters. Groups, and the few short taps of a first layer,
/// are faster as floats.
bool suits_integer_kernel(const Dims& filters, int groups);

/// Packs a [depth, columns] matrix, or the filters of a convolution with one group.
Tensor pack_integer_weight(const Tensor& weight);

}  // namespace fourlane::ops
