#pragma once

// GGUF's block formats. Each stores a weight as level * scale + minimum, where a level has at most
// 8 bits, and 16 or 32 neighbouring inputs of one output share the other two. A panel holds the
// whole depth of its columns, so a product reads a weight as one stream.

#include <cstddef>

#include "core/dims.h"
#include "core/layout.h"

namespace fourlane::kernels {

/// The inputs that are decoded together. Activations are quantised in groups of the same size.
inline constexpr Index kBlockGroup = 32;

/// A block as a file stores it.
struct BlockSize {
  Index elements, bytes;
};

BlockSize block_size(Layout format);

/// The depth is whole blocks, here and below.
Index block_panel_bytes(Layout format, Index depth);

/// Repacks columns that follow each other as in a file. Gives false if a scale is not finite.
/// Threaded.
bool pack_blocks(Layout format, const std::byte* blocks, Index depth, Index columns, void* panels);

void decode_block_column(Layout format, const void* panels, Index depth, Index column, float* out);

/// Writes Q4_0 or Q8_0 blocks as a file stores them. Threaded.
void quantize_blocks(Layout format, const float* x, Index count, std::byte* blocks);

}  // namespace fourlane::kernels
