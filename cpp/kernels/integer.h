#pragma once

// Exact products of 8-bit matrices. The driver multiplies `Word`s: 32 bits that hold a few
// neighbouring elements of a row, which the tile takes in one dot product.

#include <cstdint>

#include <array>
#include "core/dims.h"
#include "core/dtype.h"
#include "kernels/panels.h"

namespace fourlane::kernels {

using Word = std::int32_t;

/// Any host multiplies pairs of 16 bits. Some have a dot product of four bytes that is exact over
/// their whole range, with a left operand that is unsigned on some and signed on others.
enum class WordKind : std::uint8_t { pairs, unsigned_bytes, signed_bytes };

/// Told by known answers, once.
WordKind word_kind();

inline Index elements_per_word() { return word_kind() == WordKind::pairs ? 2 : 4; }

/// What `to_words` takes off each element of this dtype, given their zero point.
int word_offset(DType dtype, int zero_point);

/// Converts dense rows of int8 or uint8. A row's last word may hold anything past its end.
/// Threaded.
void to_words(DType dtype, const void* x, Index rows, Index length, int offset, Word* out);

/// The depth counts words.
WeightGeometry integer_geometry(Index depth, Index columns);

/// Packs an int8 matrix that is dense along its depth, which is whole words. It also writes the
/// sum of each column.
void pack_integer_weight(const std::int8_t* columns_first, Index depth, Index columns, void* panels,
                         std::int32_t* sums);

/// Turns the sums of words into those of (a - its zero point) * (b - its zero point).
struct Rescaling {
  /// Added to each column.
  const std::int32_t* column_terms;
  /// Unless null, `row_terms[row] * zero_points[column]` is taken off.
  const std::int32_t* row_terms;
  const std::int32_t* zero_points;
  /// Unless null, the results become float32 in place, times these and plus `bias` if there is one.
  const float* scales;
  const float* bias;

  void apply(Word* sums, Index row, Index column, Index count) const;
};

/// round(x / scale) + zero_point, clamped to [low, high], as bytes. NaN gives `low`. Threaded.
void quantize(const float* x, Index count, float scale, int zero_point, int low, int high,
              std::uint8_t* out);

/// The least and the greatest of zero and the values that are not NaN. Threaded.
std::array<float, 2> value_range(const float* x, Index count);

}  // namespace fourlane::kernels
