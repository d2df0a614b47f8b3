#include "ops/pooling.h"

#include <cstring>
#include <limits>

#include "kernels/max_pool.h"
#include "ops/creation.h"
#include "ops/logic.h"
#include "ops/registry.h"
#include "ops/resampling.h"
#include "ops/rules.h"
#include "ops/statistics.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

Shape pooled_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  const Window window = Window::from(operands.attributes, shape.size());
  for (int axis = 2; axis < shape.size(); ++axis)
    shape[axis] = window.output_size(axis - 2, shape[axis]);
  return shape;
}

/// The taps of a window that lie in `[low, high)`, as the first and one past the last.
std::array<std::int64_t, 2> taps_within(const Window& window, int axis, std::int64_t start,
                                        std::int64_t low, std::int64_t high) {
  const auto first_from = [&](std::int64_t bound) {
    return std::clamp<std::int64_t>(
        (bound - start + window.dilations[axis] - 1) / window.dilations[axis], 0,
        window.size[axis]);
  };
  return {first_from(low), first_from(high)};
}

AxisTaps pooling_taps(const Call& call, const Dims& input, const Dims& output) {
  const Window window = Window::from(call.attributes, input.size()).fitted_to(input);
  const bool counts_padding = call.attributes.flag(Window::kAttributeCount);
  const bool only_sums = call.attributes.flag(Window::kAttributeCount + 1);
  AxisTaps all(window.size.size());
  for (int axis = 0; axis < window.size.size(); ++axis) {
    all[axis].axis = axis + 2;
    kernels::Taps& taps = all[axis].taps;
    const Index size = input[axis + 2];
    taps.reserve(size, output[axis + 2]);
    for (Index position = 0; position < output[axis + 2]; ++position) {
      const std::int64_t start =
          std::int64_t{position} * window.strides[axis] - window.before[axis];
      const auto [first, end] = taps_within(window, axis, start, 0, size);
      const std::int64_t count =
          counts_padding
              ? taps_within(window, axis, start, start, std::int64_t{size} + window.after[axis])[1]
              : end - first;
      for (std::int64_t tap = first; tap < end; ++tap)
        taps.add(static_cast<Index>(start + tap * window.dilations[axis]),
                 only_sums ? 1 : 1 / static_cast<double>(count));
      taps.finish_output();
    }
  }
  return all;
}

/// Vectors run along the channels if those are dense, and otherwise along the rows of each plane.
Tensor run_max_pool(const Call& call) {
  if (product(call.shape) == 0) return call.output();
  const DType dtype = compute_type(promote_to_floating(call.dtype));
  const Window window = Window::from(call.attributes, call.shape.size()).fitted_to(call[0].shape());
  if (is_integer(call.dtype) && size_of(call.dtype) == 8 &&
      !apply_all(kAll, {eq(call[0].as(dtype).as(call.dtype), call[0])}).item<bool>()) {
    fail(ErrorCode::unsupported, "cannot pool integers beyond 2^53");
  }
  const bool by_planes = call.shape[1] == 1 || call[0].strides()[1] != 1;
  const auto as_planes = [](Dims shape) {
    shape[0] *= std::exchange(shape[1], 1);
    return shape;
  };
  const Tensor x = by_planes ? views::reshape(call[0], as_planes(call[0].shape())) : call[0];
  Windows windows(x, dtype, -std::numeric_limits<double>::infinity(), window,
                  by_planes ? as_planes(call.shape) : call.shape, x.shape()[1], false);
  kernels::Patches& lines = windows.patches;
  Index step = 1;
  Tensor out;
  if (by_planes) {
    out = Tensor::empty(dtype, call.shape);
    lines.run_length = lines.shape.back();
    step = lines.strides.back();
    lines.shape.erase(lines.shape.size() - 1);
  } else {
    out = empty_image(dtype, call.shape);
  }
  with_floating_type(dtype, [&]<class T>(T) {
    kernels::max_pool(lines, step, windows.padded.data<T>(), out.data<T>());
  });
  return out.as_ordered(call.dtype);
}

/// (cotangent, x, maxima).
Tensor run_max_pool_gradient(const Call& call) {
  const DType dtype = compute_type(call.dtype);
  const Window window = Window::from(call.attributes, call.shape.size()).fitted_to(call.shape);
  const Windows windows(call[1], dtype, -std::numeric_limits<double>::infinity(), window,
                        call[0].shape(), call.shape[1], false);
  const Tensor cotangent = channels_last(call[0]).dense(dtype);
  const Tensor maxima = channels_last(call[2]).dense(dtype);
  Tensor out = zeros(windows.padded.shape(), dtype);
  with_floating_type(dtype, [&]<class T>(T) {
    kernels::max_pool_gradient(windows.patches, windows.padded.data<T>(), maxima.data<T>(),
                               cotangent.data<T>(), out.data<T>());
  });
  for (int axis = 0; axis < window.size.size(); ++axis)
    out = views::narrow(out, axis + 1, window.before[axis], call.shape[axis + 2]);
  return channels_first(out.dense(call.dtype));
}

constexpr Op kMaxPoolGradient{.name = "maxPoolGradient",
                              .required_inputs = 3,
                              .max_inputs = 3,
                              .dtype = rules::first_dtype,
                              .shape = [](const Operands& operands) { return operands.shape(1); },
                              .run = run_max_pool_gradient};

constexpr Op kAveragePoolAdjoint = adjoint_op<pooling_taps, kAveragePool>("averagePoolGradient");

}  // namespace

constexpr Op kMaxPool{.name = "maxPool",
                      .required_inputs = 1,
                      .max_inputs = 1,
                      .dtype = rules::first_dtype,
                      .shape = pooled_shape,
                      .run = run_max_pool,
                      .gradient = [](const Backward& b) {
                        return apply(kMaxPoolGradient, {&b.cotangent, &b[0], &b.output},
                                     b.attributes);
                      }};

constexpr Op kAveragePool{
    .name = "avgPool",
    .required_inputs = 1,
    .max_inputs = 1,
    .dtype = rules::floating,
    .shape = pooled_shape,
    .run = [](const Call& call) { return run_resampling(call, pooling_taps); },
    .gradient = [](const Backward& b) { return gradient_through_adjoint(b, kAveragePoolAdjoint); }};

Family pooling_family() {
  static constexpr std::array kOps{&kMaxPool, &kAveragePool};
  return kOps;
}

}  // namespace fourlane::ops
