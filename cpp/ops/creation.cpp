#include "ops/creation.h"

#include <cmath>

#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/unary.h"
#include "tensor/views.h"

namespace fourlane {
namespace ops {
namespace {

Dim integer_range_length(const Operands& operands) {
  const auto scalar = [&](int input) { return rules::single_integer(operands, input); };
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

Tensor run_full(const Call& call) {
  if (call[0].size() != 1)
    fail(ErrorCode::shape_mismatch, "expected one value, but the shape is {}", {call[0].shape()});
  return views::broadcast(views::reshape(call[0].as(call.dtype), {}), call.shape).copy();
}

Tensor run_linspace(const Call& call) {
  const double start = call.attributes.real(1);
  const double stop = call.attributes.real(2);
  const Index steps = call.shape[0] - (call.attributes.flag(4) ? 1 : 0);
  const double step = (stop - start) / static_cast<double>(steps);
  const Tensor out = Tensor::empty(DType::float64, call.shape);
  auto* values = out.data<double>();
  for (Index i = 0; i < call.shape[0]; ++i)
    values[i] = i == 0 ? start : i == steps ? stop : start + static_cast<double>(i) * step;
  return (is_floating(call.dtype) ? out : floor(out)).as(call.dtype);
}

Tensor run_eye(const Call& call) {
  Tensor out = zeros(call.shape, call.dtype);
  const Index diagonal = call.attributes.integer(3);
  const Index row = std::max<Index>(-diagonal, 0);
  const Index column = std::max<Index>(diagonal, 0);
  const Index length = std::min(call.shape[0] - row, call.shape[1] - column);
  if (length > 0)
    ones({length}, call.dtype)
        .copy_to(out.view({length}, {call.shape[1] + 1}, row * call.shape[1] + column));
  return out;
}

consteval Op copying_op(const char* name, DType (*dtype)(const Operands&),
                        Tensor (*run)(const Call&), GradientRule gradient) {
  return {.name = name,
          .required_inputs = 1,
          .max_inputs = 1,
          .dtype = dtype,
          .shape = rules::first_shape,
          .run = run,
          .gradient = gradient};
}

}  // namespace

constexpr Op kCast = copying_op(
    "cast", rules::named_dtype, [](const Call& call) { return call[0].as_ordered(call.dtype); },
    same_gradient);
constexpr Op kClone = copying_op(
    "clone", rules::first_dtype, [](const Call& call) { return call[0].copy(); }, same_gradient);
constexpr Op kStopGradient = copying_op(
    "stopGradient", rules::first_dtype, [](const Call& call) { return call[0]; }, no_gradient);

constexpr Op kFull{.name = "full",
                   .required_inputs = 2,
                   .max_inputs = 2,
                   .dtype = rules::named_dtype,
                   .shape = [](const Operands& operands) { return operands.integers(1); },
                   .run = run_full,
                   .gradient = same_gradient};

constexpr Op kLinspace{
    .name = "linspace",
    .required_inputs = 0,
    .max_inputs = 0,
    .dtype = rules::named_dtype,
    .shape = [](const Operands& operands) { return Shape{operands.attributes.integer(3)}; },
    .run = run_linspace};

constexpr Op kEye{.name = "eye",
                  .required_inputs = 0,
                  .max_inputs = 0,
                  .dtype = rules::named_dtype,
                  .shape =
                      [](const Operands& operands) {
                        return Shape{operands.attributes.integer(1),
                                     operands.attributes.integer(2)};
                      },
                  .run = run_eye};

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
  static constexpr std::array kOps{&kCast, &kClone, &kStopGradient, &kShape,
                                   &kFull, &kRange, &kLinspace,     &kEye};
  return kOps;
}

}  // namespace ops

Tensor full(const Dims& shape, double value, DType dtype) {
  return apply_with_list(ops::kFull, Tensor::scalar(value, dtype), shape, {dtype});
}

Tensor arange(Index count, DType dtype) {
  const DType wide = compute_type(dtype);
  const Tensor values = apply_all(
      ops::kRange, {Tensor::scalar(0, wide), Tensor::scalar(static_cast<double>(count), wide),
                    Tensor::scalar(1, wide)});
  return wide == dtype ? values : cast(values, dtype);
}

}  // namespace fourlane
