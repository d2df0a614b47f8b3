#pragma once

// What the lowerings of several families share. None of it needs a rank to be known at load.

#include <initializer_list>

#include "formats/onnx/lowering.h"
#include "ops/window.h"

namespace fourlane::onnx {

/// The position in `choices` of a text attribute, whose default is the first. Refuses any other.
int choice(NodeImport& node, std::string_view name,
           std::initializer_list<std::string_view> choices);
std::int64_t required_integer(NodeImport& node, std::string_view name);
/// An attribute with a size for each axis. Empty if it is left out.
Dims sizes_attribute(NodeImport& node, std::string_view name);
/// An attribute that is a list of integers, as a constant. Null if it is left out.
Value* list_attribute(NodeImport& node, std::string_view name);
/// An attribute that is a list of floats, as a vector.
Tensor reals_of(const Message& attribute);
/// An attribute that names an element type.
DType dtype_attribute(NodeImport& node, std::string_view name, DType fallback);
/// From kernel_shape, strides, dilations, pads, auto_pad and ceil_mode.
Window window_attributes(NodeImport& node);

/// A scalar in the dtype of `partner`.
Value* number_like(NodeImport& node, const Value* partner, double value);
/// A tensor of the shape and dtype of `model`.
Value* filled_like(NodeImport& node, Value* model, double value);
/// 0, 1, ..., count - 1
Value* positions(NodeImport& node, Value* count);
/// The axes of `x` from `first` on.
Value* axes_from(NodeImport& node, Value* x, std::int64_t first);
/// A vector with axes of size 1 added, so that it broadcasts along one axis of `x`.
Value* along_axis(NodeImport& node, Value* vector, Value* x, std::int64_t axis);
/// A list with one value per axis: `values` at `axes`, and `others` elsewhere. Without axes it is
/// `values` itself.
Value* spread(NodeImport& node, Value* values, Value* axes, Value* others);

/// An op without a gradient that only a lowering uses. It is not in the registry.
consteval Op private_op(const char* name, int required, int most, DType (*dtype)(const Operands&),
                        Shape (*shape)(const Operands&), Tensor (*run)(const Call&)) {
  return {.name = name,
          .required_inputs = required,
          .max_inputs = most,
          .dtype = dtype,
          .shape = shape,
          .run = run};
}

/// For shape rules. Fails unless the input has `rank` axes.
Shape shape_with_rank(const Operands& operands, int input, int rank);
/// Fails if the input's shape is known to be other than `expected`.
void require_shape(const Operands& operands, int input, const Shape& expected);

}  // namespace fourlane::onnx
