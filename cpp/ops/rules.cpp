#include "ops/rules.h"

namespace fourlane::rules {
namespace {

DType promoted_before(const Operands& operands, int end) {
  DType dtype = operands.dtype(0);
  for (int input = 1; input < end; ++input) {
    if (operands.has(input)) dtype = promote(dtype, operands.dtype(input));
  }
  return dtype;
}

}  // namespace

DType first_dtype(const Operands& operands) { return operands.dtype(0); }

DType first_floating(const Operands& operands) { return promote_to_floating(operands.dtype(0)); }

DType promoted(const Operands& operands) { return promoted_before(operands, operands.count()); }

DType floating(const Operands& operands) { return promote_to_floating(promoted(operands)); }

DType floating_before(const Operands& operands, int end) {
  return promote_to_floating(promoted_before(operands, end));
}

DType numeric(const Operands& operands) {
  const DType dtype = promoted(operands);
  if (dtype == DType::boolean) fail(ErrorCode::dtype_mismatch, "takes numbers, not bool");
  return dtype;
}

DType accumulated(const Operands& operands) {
  const DType dtype = operands.dtype(0);
  if (is_floating(dtype)) return dtype;
  return is_unsigned_integer(dtype) ? DType::uint64 : DType::int64;
}

DType averaged(const Operands& operands) {
  return is_floating(operands.dtype(0)) ? operands.dtype(0) : DType::float64;
}

DType named_dtype(const Operands& operands) {
  const int dtype = operands.attributes.integer(0);
  if (dtype < 0 || dtype >= kDTypeCount)
    fail(ErrorCode::invalid_argument, "there is no dtype number {}", {dtype});
  return static_cast<DType>(dtype);
}

DType boolean(const Operands& /*operands*/) { return DType::boolean; }

DType int64(const Operands& /*operands*/) { return DType::int64; }

Shape first_shape(const Operands& operands) { return operands.shape(0); }

Shape broadcast_all(const Operands& operands) {
  Shape shape = operands.shape(0);
  for (int input = 1; input < operands.count(); ++input) {
    if (!operands.has(input)) continue;
    const Shape other = operands.shape(input);
    if (!other.empty() && !(other == shape)) shape = broadcast_shapes(shape, other);
  }
  return shape;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  for (int skip = 0; skip < std::min(a.size(), b.size()); ++skip) {
    const Dim left = a.back(skip);
    const Dim right = b.back(skip);
    if (differ(left, right) && left != 1 && right != 1) {
      fail(ErrorCode::shape_mismatch, "shapes do not broadcast: {} and {}", {a, b});
    }
    shape.back(skip) = broadcast(left, right);
  }
  return shape;
}

Dim single_integer(const Operands& operands, int input) {
  const Shape values = operands.integers(input);
  if (values.size() != 1)
    fail(ErrorCode::shape_mismatch, "input {} must be one value, not {}", {input, values});
  return values[0];
}

std::int64_t require_number(Dim dim) {
  if (!dim.is_number())
    fail(ErrorCode::invalid_argument, "a size is not known until the model runs");
  return dim.value();
}

PerAxis<bool> axis_set(const Shape& axes, int rank) {
  auto named = PerAxis<bool>::filled(rank, false);
  for (const Dim axis : axes) {
    if (std::exchange(named[normalize_axis(require_number(axis), rank)], true)) {
      fail(ErrorCode::invalid_argument, "an axis is repeated in {}", {axes});
    }
  }
  return named;
}

}  // namespace fourlane::rules
