#pragma once

// Elementwise maths and activations. kernels/math.h states the accuracy.

#include "ops/op.h"

namespace fourlane {
namespace ops {

extern const Op kNeg, kAbs, kSign, kFloor, kCeil, kRound, kReciprocal, kSqrt, kExp, kLog, kErf,
    kTanh, kSigmoid, kRelu, kGelu, kGeluTanh, kSilu;

}  // namespace ops

inline Tensor neg(const Tensor& x) { return apply(ops::kNeg, {&x}); }
inline Tensor abs(const Tensor& x) { return apply(ops::kAbs, {&x}); }
inline Tensor sign(const Tensor& x) { return apply(ops::kSign, {&x}); }
inline Tensor floor(const Tensor& x) { return apply(ops::kFloor, {&x}); }
inline Tensor ceil(const Tensor& x) { return apply(ops::kCeil, {&x}); }
/// Ties go to the even neighbour.
inline Tensor round(const Tensor& x) { return apply(ops::kRound, {&x}); }
inline Tensor reciprocal(const Tensor& x) { return apply(ops::kReciprocal, {&x}); }
inline Tensor sqrt(const Tensor& x) { return apply(ops::kSqrt, {&x}); }
inline Tensor exp(const Tensor& x) { return apply(ops::kExp, {&x}); }
inline Tensor log(const Tensor& x) { return apply(ops::kLog, {&x}); }
inline Tensor erf(const Tensor& x) { return apply(ops::kErf, {&x}); }
inline Tensor tanh(const Tensor& x) { return apply(ops::kTanh, {&x}); }
inline Tensor sigmoid(const Tensor& x) { return apply(ops::kSigmoid, {&x}); }
inline Tensor relu(const Tensor& x) { return apply(ops::kRelu, {&x}); }
inline Tensor gelu(const Tensor& x) { return apply(ops::kGelu, {&x}); }
/// The tanh approximation of GELU.
inline Tensor gelu_tanh(const Tensor& x) { return apply(ops::kGeluTanh, {&x}); }
inline Tensor silu(const Tensor& x) { return apply(ops::kSilu, {&x}); }

}  // namespace fourlane
