#include "ops/creation.h"

#include <cmath>

#include "ops/registry.h"
#include "ops/rules.h"

namespace fourlane {
namespace ops {
namespace {

DType cast_dtype(const Operands& operands) {
  const int dtype = operands.attributes.integer(0);
  if (dtype < 0 || dtype >= kDTypeCount)
    fail(ErrorCode::invalid_argument, "there is no dtype number {}", {dtype});
  return static_cast<DType>(dtype);
}

Dim integer_range_length(const Operands& operands) {
  const auto scalar = [&](int input) {
    const Shape values = operands.integers(input);
    if (values.size() != 1)
      fail(ErrorCode::shape_mismatch, "input {} must be one value, not {}", {input, values});
    return values[0];
  };
  const Dim step = rules::require_number(scalar(2));
  if (step == 0) fail(ErrorCode::invalid_argument, "the step cannot be 0");
  const Dim direction = step.value() > 0 ? 1 : -1;
  const Dim distance = max((scalar(1) - scalar(0)) * direction, 0);
  return divide_up(distance, step * direction);
}

Shape range_shape(const Operands& operands) {
  if (!is_floating(rules::promoted(operands))) return {integer_range_length(operands)};
  std::array<double, 3> values{};
  for (int input = 0; input < 3; ++input) {
    if (operands.tensor(input) == nullptr) return {Dim::unknown()};
    values[input] = operands.tensor(input)->item<double>();
  }
  const double length = std::ceil((values[1] - values[0]) / values[2]);
  if (!std::isfinite(length))
    fail(ErrorCode::invalid_argument, "the bounds must be finite and the step not 0");
  return {static_cast<std::int64_t>(std::clamp(length, 0.0, 0x1p62))};
}

Tensor run_range(const Call& call) {
  return with_compute_type(call.dtype, [&]<class T>(T) {
    using Wide = std::conditional_t<std::is_floating_point_v<T>, double, T>;
    const auto start = call[0].item<Wide>();
    const auto step = call[2].item<Wide>();
    const Tensor out = Tensor::empty(dtype_of<T>(), call.shape);
    T* values = out.data<T>();
    for (Index i = 0; i < call.shape[0]; ++i)
      values[i] = static_cast<T>(start + static_cast<Wide>(i) * step);
    return out.as(call.dtype);
  });
}

}  // namespace

constexpr Op kCast{.name = "cast",
                   .required_inputs = 1,
                   .max_inputs = 1,
                   .dtype = cast_dtype,
                   .shape = rules::first_shape,
                   .run = [](const Call& call) { return call[0].as(call.dtype); }};

constexpr Op kClone{.name = "clone",
                    .required_inputs = 1,
                    .max_inputs = 1,
                    .dtype = rules::first_dtype,
                    .shape = rules::first_shape,
                    .run = [](const Call& call) { return call[0].copy(); }};

constexpr Op kShape{
    .name = "shape",
    .required_inputs = 1,
    .max_inputs = 1,
    .dtype = rules::int64,
    .shape = [](const Operands& operands) { return Shape{operands.shape(0).size()}; },
    .run = [](const Call& call) { return Tensor::integers(call[0].shape()); }};

constexpr Op kRange{.name = "range",
                    .required_inputs = 3,
                    .max_inputs = 3,
                    .dtype = rules::numeric,
                    .shape = range_shape,
                    .run = run_range};

Family creation_family() {
  static constexpr std::array kOps{&kCast, &kClone, &kShape, &kRange};
  return kOps;
}

}  // namespace ops

Tensor arange(Index count) {
  const Tensor start = Tensor::integers({0});
  const Tensor limit = Tensor::integers({count});
  const Tensor step = Tensor::integers({1});
  return apply(ops::kRange, {&start, &limit, &step});
}

}  // namespace fourlane
