#pragma once

// Panels of 4-bit weights, with a scale and a zero point for each column in each group of rows.

#include <cstdint>

#include "kernels/panels.h"

namespace fourlane::kernels {

/// Each array has a row per column of the weight. `values` has a byte per element, in rows that are
/// whole blocks. A block is a multiple of `kNibbleGroup`.
struct BlockQuantization {
  const std::uint8_t* values;
  const float* scales;
  const std::uint8_t* zero_points;
  Index block;
};

Index nibble_panel_bytes(Index rows);

/// Threaded.
void pack_nibbles(const BlockQuantization& weight, Index depth, Index columns, void* panels);

// As `unpack_weight_panel` and `multiply_row_by_panels`, for one panel.
void unpack_nibble_panel(const void* panel, Index rows, float* out);
void multiply_row_by_nibbles(const void* panel, Index rows, const float* left, float* out);

}  // namespace fourlane::kernels
