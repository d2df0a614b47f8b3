#pragma once

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (a, b), with NumPy's rules for vectors and batches.
extern const Op kMatmul;
/// (a, b, bias?, residual?) gives activation(matmul(a, b) + bias) + residual.
/// Attribute: a list with the registry id of the activation, a unary op; empty for none.
extern const Op kLinear;
/// (values, scale, zero_point) gives (values - zero_point) * scale in the scale's dtype.
extern const Op kDequantize;

}  // namespace ops

inline Tensor matmul(const Tensor& a, const Tensor& b) { return apply(ops::kMatmul, {&a, &b}); }

/// Packs a float32 or float16 matrix for repeated use as the right operand of `kMatmul` or
/// `kLinear`. No other op can read the result.
Tensor pack_weight(const Tensor& matrix);

/// The same for the float32 matrix `(values - zero_point) * scale`, which stays 8-bit in memory.
/// `values` is int8 or uint8. The other two hold one value, or one per column.
Tensor pack_quantized_weight(const Tensor& values, const Tensor& scale, const Tensor& zero_point);

}  // namespace fourlane
