#pragma once

// A few float32 rows by a float16 matrix that is read once, as a cache of keys or values is. It is
// widened in registers, so the arithmetic runs while memory is awaited. A row's result does not
// depend on the other rows. Neither function allocates or threads.

#include <cstdint>

#include "core/dims.h"

namespace fourlane::kernels {

/// Strides are in elements.
struct HalfProduct {
  Index rows;
  const float* a;
  Index a_stride;
  /// [positions, width], dense along the width.
  const std::uint16_t* b;
  Index b_stride, positions, width;
  float* c;
  Index c_stride;

  static bool takes_width(Index width);
};

// Each gives false, and leaves `c` undefined, if b holds a value that is not finite.

/// c = a * transposed b
bool dot_half_rows(const HalfProduct& product);

/// c = a * b, for `a` of at most 1 in magnitude.
bool mix_half_rows(const HalfProduct& product);

}  // namespace fourlane::kernels
