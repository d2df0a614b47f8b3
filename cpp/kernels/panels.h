#pragma once

// A panel is two vectors' worth of neighbouring columns of a [depth, columns] matrix, stored row
// after row, so that the micro-kernel reads it as one stream. The last panel is padded with zeros.

#include "core/dims.h"
#include "core/layout.h"

namespace fourlane::kernels {

struct StridedMatrix {
  const void* data;
  Index row_stride, column_stride;
};

/// Copies a matrix to panels of `width` columns that start `panel_bytes` apart.
void pack_panels(Index element_size, const StridedMatrix& matrix, Index depth, Index columns,
                 Index width, Index panel_bytes, void* panels);

// Weight formats: panels that are packed once and multiplied as float32.

/// Per-column parameters of a quantised weight: value = (stored - zero_point) * scale.
struct Quantization {
  const float* scales;
  const float* zero_points;
};

/// A product runs over its depth in equal slabs of at most this many rows, so that a strip of the
/// left operand stays in the L1 cache.
inline constexpr Index kMaxSlabDepth = 256;

/// The rows that share a scale in a 4-bit panel.
inline constexpr Index kNibbleGroup = 32;

inline Index slab_depth(Index depth, Layout layout = Layout::strided) {
  if (is_block_format(layout)) return depth;
  const Index even = depth > 0 ? divide_up(depth, divide_up(depth, kMaxSlabDepth)) : 1;
  return layout == Layout::nibble_panels ? round_up(even, kNibbleGroup) : even;
}

/// A packed weight holds all the panels of one slab, then those of the next. Weights mostly come
/// from main memory, and the prefetcher keeps up only with one long stream.
struct WeightGeometry {
  Index slab_bytes, panel_bytes, slabs;
};

WeightGeometry weight_geometry(Layout layout, Index depth, Index columns);

/// `matrix` has the layout's element type. Only quantised layouts read `quantization`. Threaded.
void pack_weight(Layout layout, const StridedMatrix& matrix, const Quantization& quantization,
                 Index depth, Index columns, void* panels);

/// The columns of a weight's panel.
Index panel_width();

/// Packs `count` of a weight's columns, which follow each other as in a file. `first` begins a
/// panel. Gives false if a float16 is not finite. Threaded.
bool pack_stored_columns(Layout layout, const std::byte* stored, Index depth, Index columns,
                         Index first, Index count, void* panels);

void decode_weight_column(Layout layout, const void* panels, Index depth, Index columns,
                          Index column, float* out);

/// Decodes one panel to a dense float32 panel, whose rows it may round up to a multiple of 8.
void unpack_weight_panel(Layout layout, const void* panel, Index rows, float* out);

/// Writes the products of one row with two panels. The row is padded with zeros to a multiple of 8.
void multiply_row_by_panels(Layout layout, const std::array<const std::byte*, 2>& panels,
                            Index rows, const float* left, float* out);

}  // namespace fourlane::kernels
