#include "tensor/views.h"

#include <array>

#include <cstdlib>
#include <utility>
#include "kernels/strided.h"

namespace fourlane::views {

Dims broadcast_strides(const Tensor& x, const Dims& shape) {
  Dims strides = Dims::filled(shape.size(), 0);
  for (int skip = 0; skip < x.rank(); ++skip) {
    if (x.shape().back(skip) != 1) strides.back(skip) = x.strides().back(skip);
  }
  return strides;
}

Tensor permute(const Tensor& x, const Dims& order) {
  Dims shape;
  Dims strides;
  for (const Index axis : order) {
    shape.push_back(x.shape()[static_cast<int>(axis)]);
    strides.push_back(x.strides()[static_cast<int>(axis)]);
  }
  return x.view(shape, strides);
}

Dims inverse_order(const Dims& order) {
  Dims inverse = order;
  for (int axis = 0; axis < order.size(); ++axis) inverse[static_cast<int>(order[axis])] = axis;
  return inverse;
}

Dims memory_order(const Tensor& x) {
  const auto stride = [&](Index axis) {
    return x.shape()[static_cast<int>(axis)] > 1 ? std::abs(x.strides()[static_cast<int>(axis)])
                                                 : 0;
  };
  Dims order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    order.push_back(axis);
    for (int place = axis, earlier = axis - 1; earlier >= 0 && stride(axis) != 0; --earlier) {
      if (stride(order[earlier]) == 0) continue;
      if (stride(order[earlier]) >= stride(axis)) break;
      std::swap(order[earlier], order[std::exchange(place, earlier)]);
    }
  }
  return order;
}

Tensor move_axis(const Tensor& x, int from, int to) {
  Dims order;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != from) order.push_back(axis);
  }
  order.insert(to, from);
  return permute(x, order);
}

Tensor narrow(const Tensor& x, int axis, Index start, Index length, Index step) {
  Dims shape = x.shape();
  Dims strides = x.strides();
  shape[axis] = length;
  const Index shift = product(shape) > 0 ? start * strides[axis] : 0;
  if (length > 1) strides[axis] *= step;
  return x.view(shape, strides, shift);
}

Tensor try_reshape(const Tensor& x, const Dims& shape) {
  if (x.is_dense()) return x.view(shape, dense_strides(shape));
  // After merging all that can be merged, each old axis must be a product of whole new axes.
  Dims runs = x.shape();
  std::array run_strides{x.strides()};
  kernels::coalesce(runs, run_strides);
  Dims strides = shape;
  int run = runs.size() - 1;
  Index covered = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (covered == runs[run] && run > 0) {
      --run;
      covered = 1;
    }
    strides[axis] = run_strides[0][run] * covered;
    covered *= shape[axis];
    if (runs[run] % covered != 0) return {};
  }
  return x.view(shape, strides);
}

Tensor reshape(const Tensor& x, const Dims& shape) {
  Tensor view = try_reshape(x, shape);
  return view ? view : try_reshape(x.dense(), shape);
}

}  // namespace fourlane::views
