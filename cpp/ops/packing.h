#pragma once

// Weights packed for repeated use as the right operand of a product. No other op can read them.
// Their strides are the bytes between slabs, between panels and, if there are several, matrices.

#include "tensor/tensor.h"

namespace fourlane {

/// A bfloat16 or finite float16 matrix stays 16-bit, and any other becomes float32.
Tensor pack_weight(const Tensor& matrix);

/// The same, but a float32 matrix takes 16 bits a value if that changes none, as for weights that
/// were trained in 16 bits.
Tensor pack_weight_narrowly(const Tensor& matrix);

/// Packs each of `[count, depth, columns]`, as one tensor that claims `shape`.
Tensor pack_weights(const Tensor& matrices, const Dims& shape, Layout layout);

/// The float32 matrix `(values - zero_point) * scale`, which stays 8-bit in memory. `values` is
/// int8 or uint8. The other two hold one value, or one per column.
Tensor pack_quantized_weight(const Tensor& values, const Tensor& scale, const Tensor& zero_point);

/// The same for a matrix of `depth` rows that stays 4-bit. `values` is uint8 below 16, as
/// [columns, blocks, block size], and the other two are [columns, blocks, 1].
Tensor pack_block_weight(const Tensor& values, const Tensor& scales, const Tensor& zero_points,
                         Index depth, DType dtype);

/// uint8 values, moved down by 128 to int8. Others stay as they are.
Tensor to_signed(const Tensor& values);

/// One value, or one per column, as a dense vector of `columns` values.
Tensor per_column(const Tensor& x, Index columns, DType dtype);

}  // namespace fourlane
