#pragma once

// The micro-kernels for weights in block formats. The left operand is quantised to 8 bits in groups
// of 32, and each group is multiplied exactly, in integers.

#include "kernels/gemm.h"

namespace fourlane::kernels {

/// The size of a quantised row, in floats.
Index quantized_row_size(Layout format, Index depth);

/// Quantises the rows of `a` for its `b`. Threaded.
void quantize_left(const Gemm<float>& problem, float* out);

/// Adds to `c` the product of a quantised `a`. A row's result does not depend on the other rows.
void add_block_product(const Gemm<float>& problem);

}  // namespace fourlane::kernels
