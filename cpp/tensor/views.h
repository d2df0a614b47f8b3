#pragma once

// Views for use inside ops. They take arguments that a shape rule has already checked.

#include "tensor/tensor.h"

namespace fourlane::views {

/// The strides with which `x` repeats to fill `shape`.
Dims broadcast_strides(const Tensor& x, const Dims& shape);

inline Tensor broadcast(const Tensor& x, const Dims& shape) {
  return x.view(shape, broadcast_strides(x, shape));
}

/// Axis `i` of the result is axis `order[i]` of `x`.
Tensor permute(const Tensor& x, const Dims& order);

/// The order that undoes `order`.
Dims inverse_order(const Dims& order);

/// The axes from the largest stride to the smallest: the order in which a permuted tensor is dense.
/// Axes that repeat, or have one element, stay where they are.
Dims memory_order(const Tensor& x);

Tensor move_axis(const Tensor& x, int from, int to);

/// `length` elements of `axis` from `start` on, `step` apart.
Tensor narrow(const Tensor& x, int axis, Index start, Index length, Index step = 1);

/// A view with the same elements in row-major order, or no tensor if strides cannot express it.
Tensor try_reshape(const Tensor& x, const Dims& shape);

/// A view where one is possible, and otherwise a copy.
Tensor reshape(const Tensor& x, const Dims& shape);

}  // namespace fourlane::views
