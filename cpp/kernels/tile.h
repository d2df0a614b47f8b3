#pragma once

// The micro-kernels of the matrix product. They neither allocate nor thread.

#include "core/dims.h"
#include "kernels/gemm_plan.h"

namespace fourlane::kernels {

/// c = a * b + addend, for a strip of a few rows. Strides are in elements.
template <class T>
struct Strip {
  Index rows, columns, depth;
  /// Dense along the depth.
  const T* a;
  Index a_stride;
  /// Panels that start `panel_stride` apart, with rows `b_stride` apart. All of the last is read.
  const T* b;
  Index panel_stride, b_stride;
  /// Null, or rows `addend_stride` apart. It may be `c`.
  const T* addend;
  Index addend_stride;
  T* c;
  Index c_stride;
  /// The width of the tiles, in panels. 0 is the best for the host.
  int tile_panels = 0;
  /// For float32: `b` is panels of bfloat16.
  bool b_is_bfloat16 = false;
  /// See `Epilogue::take_ceiling`.
  float ceiling = 0;
};

/// The most rows of a strip of integer words, whose dot products need registers of their own.
inline constexpr int kWordTileRows = 4;

/// Each output sums its products in order of depth, whatever the shape of the strip.
template <class T>
void multiply_strip(const Strip<T>& strip);

/// `out[i * out_stride]` = the dot product of `x` with the row at `rows + i * row_stride`.
template <class T>
void dot_rows(const T* x, const T* rows, Index row_stride, Index count, Index depth, T* out,
              Index out_stride);

inline constexpr Index kScaledRows = 8;

/// Adds `factors[i]` times the row at `rows + i * row_stride` to `out`, for `count` values of i
/// that are `step` apart. `count` is 1 or `kScaledRows`. Each row has a load of its own, so a
/// prefetcher sees that it is a stream.
void add_scaled_rows(const float* factors, const float* rows, Index row_stride, Index count,
                     Index step, Index width, float* out);

}  // namespace fourlane::kernels
