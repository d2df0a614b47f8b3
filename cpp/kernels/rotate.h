#pragma once

#include "core/dims.h"

namespace fourlane::kernels {

/// Turns the first `pairs` pairs of a row, and copies the rest. The two of a pair are neighbours
/// if `interleaved`, and otherwise `pairs` apart.
void rotate_row(Index width, Index pairs, bool interleaved, const float* x, const float* cosines,
                const float* sines, float* out);

}  // namespace fourlane::kernels
