#pragma once

#include <cstdint>

#include "ops/op.h"

namespace fourlane {

/// NumPy's modes. `reflect` does not repeat the edge, and `symmetric` does.
enum class PadMode : std::uint8_t { edge, reflect, symmetric, wrap };

namespace ops {

/// (x, before, after, value?), with one amount per axis in each list. A negative amount crops.
extern const Op kPad;
/// (x, before, after), which takes the new elements from `x`, after any cropping. Attribute: a
/// `PadMode`.
extern const Op kExtend;

}  // namespace ops

Tensor pad(const Tensor& x, const Dims& before, const Dims& after, double value = 0);
Tensor pad(const Tensor& x, const Dims& before, const Dims& after, PadMode mode);

}  // namespace fourlane
