#pragma once

// Between floats and quantised integers: value = (integer - zero_point) * scale.

#include "ops/op.h"

namespace fourlane::ops {

/// (integers, scale, zero_point), which broadcast. The result has the scale's dtype.
extern const Op kDequantize;

/// (x, scale, zero_point), which broadcast. The result has the zero point's dtype, and ties round
/// to even. Attributes: the lowest and the highest integer.
extern const Op kQuantize;

inline constexpr int kByteLevels = 256;

/// (x, scale, lowest), which broadcast, gives the nearest of the `kByteLevels` multiples of the
/// scale that begin at `lowest` times it: what quantising and dequantising would.
extern const Op kRoundToLevels;

/// (bytes, table) gives the entry for the bits of each byte.
extern const Op kLookUp;

/// (x) gives the float32 scale and zero point that spread the range of `x`, and 0, over uint8.
extern const Op kQuantizationRange;

/// (bytes) splits each uint8 of the last axis, lowest bits first. Attribute: the bits in a value.
extern const Op kUnpackBits;

/// (bytes, scales, zero_points) gives a [depth, columns] matrix. The bytes, once unpacked, are
/// [columns, blocks, block size], and the others are [columns, blocks, 1].
/// Attributes: the bits in a value; the depth.
extern const Op kDequantizeBlocks;

/// The packed form of what `kDequantizeBlocks` gives, or no tensor if it cannot stay 4-bit.
Tensor pack_blocks(const Tensor& bytes, const Tensor& scales, const Tensor& zero_points,
                   const Attributes& attributes);

}  // namespace fourlane::ops
