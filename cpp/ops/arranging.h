#pragma once

// Copies that repeat, shift or mask elements.

#include <vector>

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x...). Attribute: the position of the new axis.
extern const Op kStack;
/// (x, counts). Repeats the whole, with the two lined up from their last axes.
extern const Op kTile;
/// (x). Attributes: the axis; how often to repeat each element, as one count or one per element.
extern const Op kRepeat;
/// (x). Attributes: a list of shifts; a list of their axes.
extern const Op kRoll;
/// (x, diagonal?). Zeroes what is above, or below, a diagonal of the last two axes.
extern const Op kTril, kTriu;

}  // namespace ops

inline Tensor stack(const std::vector<Tensor>& parts, int axis = 0) {
  return apply_all(ops::kStack, parts, {axis});
}
inline Tensor tile(const Tensor& x, const Dims& counts) {
  return apply_with_list(ops::kTile, x, counts);
}
inline Tensor repeat(const Tensor& x, Index count, int axis) {
  return apply(ops::kRepeat, {&x}, {axis, count});
}
inline Tensor roll(const Tensor& x, const Dims& shifts, const Dims& axes) {
  return apply(ops::kRoll, {&x}, {shifts, axes});
}
inline Tensor tril(const Tensor& x, Index diagonal = 0) {
  return apply_with_list(ops::kTril, x, {diagonal});
}
inline Tensor triu(const Tensor& x, Index diagonal = 0) {
  return apply_with_list(ops::kTriu, x, {diagonal});
}

}  // namespace fourlane
