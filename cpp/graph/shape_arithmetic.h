#pragma once

// Follows the small integer tensors with which models compute shapes, as symbolic expressions.

#include <optional>

#include "core/function_ref.h"
#include "graph/ir.h"

namespace fourlane::graph {

/// The value's elements, unknown where they are not followed. Absent if their number is unknown.
std::optional<Shape> elements_of(const Value& value);

/// The elements of an op's result, whose type is already inferred, if they can be followed.
std::optional<Shape> infer_elements(const Node& node);

/// Evaluates the expressions, given the size of each axis of each input.
Shape evaluate(const SizeExpressions& sizes, FunctionRef<Dim(int input, int axis)> size_of_axis);

/// An int64 tensor of the elements, which must all be numbers.
Tensor to_tensor(const Shape& elements, const Dims& shape);

}  // namespace fourlane::graph
