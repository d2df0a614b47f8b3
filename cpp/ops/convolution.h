#pragma once

// Convolution over one or more axes, as in PyTorch. Results are channel-last in memory, the form
// in which the kernels read their input, so a stack of layers converts only once.

#include "ops/op.h"
#include "ops/window.h"

namespace fourlane {
namespace ops {

/// (x, filters, bias?, residual?), with filters [outputs, channels / groups, axes...].
/// Attributes: a `Window`; the groups; those of ops/fused_output.h.
extern const Op kConv;

inline constexpr int kConvGroups = Window::kAttributeCount;
inline constexpr int kConvActivation = kConvGroups + 1;

/// The window of a convolution, with the size of its filters.
Window conv_window(const Attributes& attributes, const Shape& filters);
/// The shape of a convolution's result, before a residual broadcasts with it.
Dims plain_conv_shape(const Call& call);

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
