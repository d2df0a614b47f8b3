#pragma once

// Convolution over one or more axes, as in PyTorch. Results are channel-last in memory, the form
// in which the kernels read their input, so a stack of layers converts only once.

#include "ops/op.h"
#include "ops/window.h"

namespace fourlane {
namespace ops {

/// (x, filters, bias?, residual?) gives activation(convolution + bias + residual), with filters
/// [outputs, channels / groups, axes...]. Attributes: a `Window`; the groups; a list with the
/// registry id of the activation, or empty for none.
extern const Op kConv;

/// (x, filters, bias?), with filters [channels, outputs / groups, axes...]. The padding is taken
/// off the result. Attributes: a `Window`; the groups; a list of what to add to the result's sizes;
/// and a list of those sizes, which if it is given decides the padding.
extern const Op kConvTranspose;

}  // namespace ops

inline Tensor conv(const Tensor& x, const Tensor& filters, const Tensor& bias = {},
                   const Window& window = {}, int groups = 1) {
  return apply(ops::kConv, {&x, &filters, optional(bias)}, window.to_attributes({groups}));
}

inline Tensor conv_transpose(const Tensor& x, const Tensor& filters, const Tensor& bias = {},
                             const Window& window = {}, int groups = 1,
                             const Dims& output_padding = {}) {
  return apply(ops::kConvTranspose, {&x, &filters, optional(bias)},
               window.to_attributes({groups, output_padding}));
}

}  // namespace fourlane
