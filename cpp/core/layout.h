#pragma once

#include <cstdint>

namespace fourlane {

/// How a value's elements lie in memory. Panels hold the constant right operand of a matrix
/// product, packed for this build's tile; kernels/panels.h describes them.
enum class Layout : std::uint8_t {
  strided,
  dense_panels,
  float16_panels,
  bfloat16_panels,
  /// int8 with a scale and a zero point per column.
  int8_panels,
  /// 4 bits, with a scale and a zero point per column and group of rows.
  nibble_panels,
  /// 8 bits, for exact products with integers.
  integer_panels,
  /// The filters of a 3x3 convolution, transformed, as several dense panels.
  winograd_panels,
  // GGUF's block formats, repacked as kernels/blocks.h describes.
  q4_0,
  q4_1,
  q5_0,
  q5_1,
  q8_0,
  q2_k,
  q3_k,
  q4_k,
  q5_k,
  q6_k,
  iq4_nl,
  iq4_xs,
};

constexpr bool is_block_format(Layout layout) { return layout >= Layout::q4_0; }

}  // namespace fourlane
