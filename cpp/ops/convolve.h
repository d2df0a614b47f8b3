#pragma once

// Arranges the operands of the three convolution ops for the kernels.

#include "ops/fused_output.h"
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

/// The filters in the form in which the kernels read them, given how many pixels they will make.
Tensor pack_filters(const Tensor& filters, const Window& window, int groups, double pixels);

Tensor convolve(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                FusedOutput& output);

/// `bias` may be absent.
Tensor convolve_transposed(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                           const Tensor& bias);

/// The gradient for the filters.
Tensor correlate(const Convolution& convolution, const Tensor& x, const Tensor& response);

}  // namespace fourlane::ops
