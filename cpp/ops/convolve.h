#pragma once

// Arranges the operands of the three convolution ops for the kernels.

#include "ops/window.h"

namespace fourlane::ops {

struct Convolution {
  /// With its padding given.
  Window window;
  int groups;
  /// float32 or float64.
  DType dtype;
  /// Of the result.
  Dims shape;
};

/// `bias` may be absent.
Tensor convolve(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                const Tensor& bias);
Tensor convolve_transposed(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                           const Tensor& bias);

/// The gradient for the filters.
Tensor correlate(const Convolution& convolution, const Tensor& x, const Tensor& response);

}  // namespace fourlane::ops
