#pragma once

#include <cstdint>

#include "core/dtype.h"
#include "kernels/reduce.h"

namespace fourlane::kernels {

enum class Scan : std::uint8_t {
  sum,
  product,
  /// out[t] = factors[t] * out[t - 1] + x[t], with out[0] = x[0].
  linear,
};

/// Runs along the middle axis of dense arrays of a compute type. Threaded.
void scan(Scan kind, DType dtype, const void* x, const void* factors, AxisSplit split, void* out);

}  // namespace fourlane::kernels
