#pragma once

// Elementwise activations, as PyTorch defines them. kernels/math.h states the accuracy.

#include "ops/op.h"

namespace fourlane {
namespace ops {

extern const Op kTanh, kSigmoid, kRelu, kRelu6, kGelu, kGeluTanh, kSilu, kSoftplus, kLogSigmoid,
    kMish, kHardSigmoid, kHardSwish, kSelu;
/// (x, slope) and (x, alpha)
extern const Op kLeakyRelu, kElu;
/// ONNX's (x, alpha) and (x, lambda, bias). They have no gradient.
extern const Op kThresholdedRelu, kShrink;

}  // namespace ops

inline Tensor tanh(const Tensor& x) { return apply(ops::kTanh, {&x}); }
inline Tensor sigmoid(const Tensor& x) { return apply(ops::kSigmoid, {&x}); }
inline Tensor relu(const Tensor& x) { return apply(ops::kRelu, {&x}); }
inline Tensor relu6(const Tensor& x) { return apply(ops::kRelu6, {&x}); }
inline Tensor gelu(const Tensor& x) { return apply(ops::kGelu, {&x}); }
/// The tanh approximation of GELU.
inline Tensor gelu_tanh(const Tensor& x) { return apply(ops::kGeluTanh, {&x}); }
inline Tensor silu(const Tensor& x) { return apply(ops::kSilu, {&x}); }
inline Tensor softplus(const Tensor& x) { return apply(ops::kSoftplus, {&x}); }
inline Tensor log_sigmoid(const Tensor& x) { return apply(ops::kLogSigmoid, {&x}); }
inline Tensor mish(const Tensor& x) { return apply(ops::kMish, {&x}); }
inline Tensor hard_sigmoid(const Tensor& x) { return apply(ops::kHardSigmoid, {&x}); }
inline Tensor hard_swish(const Tensor& x) { return apply(ops::kHardSwish, {&x}); }
inline Tensor selu(const Tensor& x) { return apply(ops::kSelu, {&x}); }
inline Tensor leaky_relu(const Tensor& x, Operand slope = 0.01) {
  return apply_mixed(ops::kLeakyRelu, {x, slope});
}
inline Tensor elu(const Tensor& x, Operand alpha = 1) { return apply_mixed(ops::kElu, {x, alpha}); }

}  // namespace fourlane
