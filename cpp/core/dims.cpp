#include "core/dims.h"

namespace fourlane {

void fail_rank_limit() { fail(ErrorCode::unsupported, "a tensor has at most {} axes", {kMaxRank}); }

Index checked_axis_size(std::int64_t size) {
  if (size < 0) fail(ErrorCode::invalid_argument, "an axis cannot have size {}", {size});
  if (size > kMaxAxisSize) {
    fail(ErrorCode::out_of_memory, "an axis of size {} is over the limit of {}",
         {size, kMaxAxisSize});
  }
  return static_cast<Index>(size);
}

void check_shape(const Dims& shape, Index element_size) {
  Index bytes = element_size;
  for (const Index size : shape) {
    const Index factor = std::max<Index>(checked_axis_size(size), 1);
    if (__builtin_mul_overflow(bytes, factor, &bytes) || bytes > kMaxTensorBytes) {
      fail(ErrorCode::out_of_memory, "shape {} is over the limit of {} bytes for one tensor",
           {shape, kMaxTensorBytes});
    }
  }
}

Dims dense_strides(const Dims& shape) {
  Dims strides = shape;
  Index stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

int normalize_axis(std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorCode::invalid_argument, "axis {} is out of range for {} axes", {axis, rank});
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace fourlane
