#pragma once

// Walking strided arrays. Strides are in elements, and may be zero or negative.

#include <span>

#include "core/dims.h"

namespace fourlane::kernels {

/// Drops axes of size 1 and merges neighbours that every operand walks as one. Leaves at least one
/// axis.
void coalesce(Dims& shape, std::span<Dims> operand_strides);

/// The offset of the element that is number `index` in row-major order.
inline Index offset_of(Index index, const Dims& shape, const Dims& strides) {
  Index offset = 0;
  for (int axis = shape.size() - 1; axis > 0; --axis) {
    offset += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return shape.empty() ? 0 : offset + index * strides[0];
}

/// Visits the elements of a shape in row-major order, without dividing at each step.
class Cursor {
 public:
  Cursor(const Dims& shape, const Dims& strides, Index first)
      : shape_(shape), strides_(strides), position_(shape) {
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      position_[axis] = first % shape[axis];
      first /= shape[axis];
      offset_ += position_[axis] * strides[axis];
    }
  }

  Index offset() const { return offset_; }

  void advance() {
    for (int axis = shape_.size() - 1; axis >= 0; --axis) {
      offset_ += strides_[axis];
      if (++position_[axis] < shape_[axis]) return;
      offset_ -= shape_[axis] * strides_[axis];
      position_[axis] = 0;
    }
  }

 private:
  Dims shape_, strides_, position_;
  Index offset_ = 0;
};

}  // namespace fourlane::kernels
