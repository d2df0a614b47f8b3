#pragma once

// Data movement, instantiated per element size.

#include <span>

#include "core/dims.h"

namespace fourlane::kernels {

/// Copies between two strided arrays that do not overlap. Threaded.
void copy(Index element_size, Dims shape, const void* source, const Dims& source_strides,
          void* target, const Dims& target_strides);

/// Copies `count` elements of a strided array, from number `first` in row-major order, to a dense
/// one.
void read_range(Index element_size, const Dims& shape, const void* source, const Dims& strides,
                Index first, Index count, void* target);

/// `target[column][row] = source[row][column]`, where the strides separate the first index.
void transpose(Index element_size, Index rows, Index columns, const void* source,
               Index source_stride, void* target, Index target_stride);

/// For each of `groups` groups `group_stride` apart, copies the `length` elements at each of
/// `offsets` to the dense `target`. Threaded.
void gather(Index element_size, const void* source, Index groups, Index group_stride,
            std::span<const Index> offsets, Index length, void* target);

/// `target[i] = table[indices[i]]`. Threaded.
void look_up(Index element_size, const void* table, const std::uint8_t* indices, Index count,
             void* target);

}  // namespace fourlane::kernels
