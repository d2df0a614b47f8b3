#pragma once

// Dtype and shape rules that several ops share.

#include "ops/op.h"

namespace fourlane::rules {

DType first_dtype(const Operands& operands);
DType first_floating(const Operands& operands);
/// The promotion of all inputs.
DType promoted(const Operands& operands);
/// The same, made floating.
DType floating(const Operands& operands);
/// The same, of the inputs before `end`.
DType floating_before(const Operands& operands, int end);
/// Fails if the promoted type is bool.
DType numeric(const Operands& operands);
/// That of a sum: integers and bools add up in 64 bits.
DType accumulated(const Operands& operands);
/// That of a mean: integers and bools give float64.
DType averaged(const Operands& operands);
/// The dtype that the first attribute names.
DType named_dtype(const Operands& operands);
DType boolean(const Operands& operands);
DType int64(const Operands& operands);

Shape first_shape(const Operands& operands);
/// The broadcast of all inputs.
Shape broadcast_all(const Operands& operands);

/// NumPy's broadcasting. Fails if the shapes are known to conflict.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// The value of an input that must be one integer.
Dim single_integer(const Operands& operands, int input);

/// For a rule that cannot go on with a symbolic value.
std::int64_t require_number(Dim dim);

/// Which of `rank` axes the list names. Fails on a repeat or an axis out of range.
PerAxis<bool> axis_set(const Shape& axes, int rank);

}  // namespace fourlane::rules
