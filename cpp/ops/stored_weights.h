#pragma once

// Weights as files store them: a row for each output, in floats or in one of GGUF's block formats.
// Once packed, they are the right operand of `matmul` and `linear`, [inputs, outputs].

#include <span>
#include <string_view>

#include "ops/op.h"

namespace fourlane {

/// The bytes of a stored row. Fails unless it is whole blocks.
std::int64_t stored_row_bytes(Layout layout, Index inputs);

/// The bytes that a packed weight takes.
std::int64_t packed_weight_bytes(Layout layout, Index outputs, Index inputs);

/// Packs a stored weight as it arrives, a few rows at a time.
class WeightPacker {
 public:
  /// The layout is a block format, or panels of float32, float16 or bfloat16.
  WeightPacker(Layout layout, Index outputs, Index inputs);

  /// A packer for `count` of the same weight's outputs. `first` is a multiple of `kPartAlignment`.
  WeightPacker part(Index first, Index count) const;
  /// Whole panels, on every build.
  static constexpr Index kPartAlignment = 16;

  /// Takes the next bytes, which must not go past the weight's end. Fails on a float16 that is not
  /// finite.
  void push(std::span<const std::byte> bytes);

  /// Its elements are ready once all the bytes have come.
  const Tensor& weight() const { return weight_; }

 private:
  void pack(const std::byte* rows, Index count);

  Tensor weight_;
  Index row_bytes_;
  Index next_row_ = 0, end_row_;
  /// The rows that do not yet fill a panel.
  std::vector<std::byte> pending_;
};

/// Decodes the rows of a weight that `WeightPacker` packed, to float32 [outputs.size(), inputs].
Tensor stored_rows(const Tensor& weight, std::span<const std::int32_t> outputs);

/// Packs a matrix [outputs, inputs] as `Layout::q4_0` or `Layout::q8_0`.
Tensor quantize_weight(const Tensor& matrix, Layout format);

}  // namespace fourlane
