#pragma once

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (a, b), with NumPy's rules for vectors and batches.
extern const Op kMatmul;
/// (a, b, bias?, residual?), with the attributes of ops/fused_output.h.
extern const Op kLinear;

/// (a, b, indices) gathers along the last axis of the product.
extern const Op kGatherProduct;
}  // namespace ops

inline Tensor matmul(const Tensor& a, const Tensor& b) { return apply(ops::kMatmul, {&a, &b}); }

}  // namespace fourlane
