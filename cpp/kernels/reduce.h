#pragma once

#include <cstdint>

#include "core/dims.h"
#include "core/dtype.h"

namespace fourlane::kernels {

/// A dense array seen as `[outer, length, inner]`, with the work running along the middle axis.
struct AxisSplit {
  Index outer, length, inner;

  static AxisSplit around(const Dims& shape, int axis) {
    return {product(shape, 0, axis), shape[axis], product(shape, axis + 1)};
  }
};

enum class Reduction : std::uint8_t { sum, product, max, min, sum_of_squares };

/// What reduces the results of reducing parts.
constexpr Reduction of_partials(Reduction reduction) {
  return reduction == Reduction::sum_of_squares ? Reduction::sum : reduction;
}

// `dtype` is a compute type, and floating for a sum of squares. All are threaded, and the thread
// count never changes a result.

/// Reduces to `[outer, inner]`, in a tree of fixed blocks. NaN wins in `max` and `min`.
void reduce(Reduction reduction, DType dtype, const void* x, AxisSplit split, void* out);

/// The position of the first extreme, or the first NaN, in each of `rows` rows that are not empty.
void arg_reduce(Reduction reduction, DType dtype, const void* x, Index rows, Index length,
                std::int64_t* out);

}  // namespace fourlane::kernels
