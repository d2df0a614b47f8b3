#include "kernels/strided.h"

namespace fourlane::kernels {

void coalesce(Dims& shape, std::span<Dims> operand_strides) {
  int kept = 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const bool merges = kept > 0 && std::ranges::all_of(operand_strides, [&](const Dims& strides) {
                          return strides[kept - 1] == strides[axis] * shape[axis];
                        });
    if (merges) {
      shape[kept - 1] *= shape[axis];
    } else {
      shape[kept++] = shape[axis];
    }
    for (Dims& strides : operand_strides) strides[kept - 1] = strides[axis];
  }
  shape = kept > 0 ? shape.first(kept) : Dims{1};
  for (Dims& strides : operand_strides) strides = kept > 0 ? strides.first(kept) : Dims{1};
}

}  // namespace fourlane::kernels
