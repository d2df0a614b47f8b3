#include "ops/normalization.h"

#include "kernels/normalize.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/in_place.h"
#include "ops/reduction.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

enum NormInput : std::uint8_t { kValues, kWeight, kBias, kRunningMean, kRunningVariance };

/// Where to write the result for `x`, a dense form of input 0: over `x` itself, if it is a copy.
Tensor output_for(const Call& call, const Tensor& x) {
  const bool is_spare = x.storage() != call[0].storage() || (call.expiring & 1U) != 0;
  return is_spare ? x : Tensor::empty(x.dtype(), x.shape());
}

/// A single value counts as a row of one, and has no axis to reduce.
Dims softmax_axes(const Attributes& attributes, int rank) {
  const int axis = normalize_axis(attributes.integer(0), std::max(rank, 1));
  return rank == 0 ? Dims{} : Dims{axis};
}

Tensor decompose_softmax(const Call& call) {
  const Dims axes = softmax_axes(call.attributes, call.shape.size());
  const Tensor x = cast(call[0], compute_type(call.dtype));
  const Tensor shifted = x - max(x, axes, true);
  const Tensor total = sum(exp(shifted), axes, true);
  return cast(&call.op == &kLogSoftmax ? shifted - log(total) : exp(shifted) / total, call.dtype);
}

Tensor run_softmax(const Call& call) {
  if (call.shape.empty()) return decompose_softmax(call);
  const int axis = normalize_axis(call.attributes.integer(0), call.shape.size());
  const int last = call.shape.size() - 1;
  const Tensor x = views::move_axis(call[0], axis, last).dense(compute_type(call.dtype));
  const Tensor out = output_for(call, x);
  const Index rows = product(x.shape(), 0, last);
  with_floating_type(x.dtype(), [&]<class T>(T) {
    kernels::softmax(x.data<T>(), rows, x.shape().back(), &call.op == &kLogSoftmax, out.data<T>());
  });
  return views::move_axis(out, last, axis).as(call.dtype);
}

Tensor softmax_gradient(const Backward& b) {
  const Dims axes = softmax_axes(b.attributes, b.output.rank());
  return b.output * (b.cotangent - sum(b.cotangent * b.output, axes, true));
}

Tensor log_softmax_gradient(const Backward& b) {
  const Dims axes = softmax_axes(b.attributes, b.output.rank());
  return multiply_add(exp(b.output), -sum(b.cotangent, axes, true), b.cotangent);
}

/// `x` less its mean. With a large offset, what rounding takes off `rough_mean` matters too.
Tensor deviations(const Tensor& x, const Tensor& rough_mean, const Dims& axes) {
  const Tensor rough = x - rough_mean;
  return rough - stop_gradient(mean(rough, axes, true));
}

int first_normalized_axis(const Call& call) {
  return normalize_axis(call.attributes.integer(0), call[kValues].rank());
}

Tensor decompose_norm(const Call& call) {
  Dims axes;
  for (int axis = first_normalized_axis(call); axis < call[kValues].rank(); ++axis)
    axes.push_back(axis);
  Tensor x = cast(call[kValues], compute_type(call.dtype));
  if (&call.op == &kLayerNorm) x = deviations(x, mean(x, axes, true), axes);
  const Tensor epsilon = Tensor::scalar(call.attributes.real(1), x.dtype());
  x = div(x, sqrt(add(mean(mul(x, x), axes, true), epsilon)));
  if (call.has(kWeight)) x = mul(x, call[kWeight]);
  if (call.has(kBias)) x = add(x, call[kBias]);
  return cast(x, call.dtype);
}

template <class T>
Tensor normalize(const Call& call, const Dims& row_shape) {
  const auto row_of = [&](int input) {
    return call.has(input) ? views::broadcast(call[input], row_shape).dense(dtype_of<T>())
                           : Tensor();
  };
  const Tensor weight = row_of(kWeight);
  const Tensor bias = row_of(kBias);
  const Tensor x = call[kValues].dense(dtype_of<T>());
  const Tensor out = output_for(call, x);
  const kernels::NormParameters<T> parameters{weight ? weight.data<T>() : nullptr,
                                              bias ? bias.data<T>() : nullptr,
                                              call.attributes.real(1), &call.op == &kLayerNorm};
  kernels::normalize(x.data<T>(), product(call.shape, 0, first_normalized_axis(call)),
                     product(row_shape), parameters, out.data<T>());
  return out.as(call.dtype);
}

Tensor run_norm(const Call& call) {
  const int first = first_normalized_axis(call);
  const auto is_same_for_all_rows = [&](int input) {
    return !call.has(input) ||
           product(call[input].shape(), 0, call[input].rank() - call.shape.size() + first) == 1;
  };
  if (call.shape != call[kValues].shape() || !is_same_for_all_rows(kWeight) ||
      !is_same_for_all_rows(kBias)) {
    return decompose_norm(call);
  }
  Dims row_shape = call.shape;
  std::fill_n(row_shape.begin(), first, 1);
  return call.dtype == DType::float64 ? normalize<double>(call, row_shape)
                                      : normalize<float>(call, row_shape);
}

Tensor norm_gradient(const Backward& b) {
  if (b.input == kBias) return b.cotangent;
  const Tensor x = cast(b[kValues], compute_type(b.output.dtype()));
  const Tensor normal = apply(b.op, {&x}, b.attributes);
  if (b.input == kWeight) return b.cotangent * normal;
  Dims axes;
  for (int axis = normalize_axis(b.attributes.integer(0), x.rank()); axis < x.rank(); ++axis)
    axes.push_back(axis);
  const bool centers = &b.op == &kLayerNorm;
  const Tensor scaled = cast(
      sum_to_shape(b.has(kWeight) ? b.cotangent * b[kWeight] : b.cotangent, x.shape()), x.dtype());
  const Tensor spread = centers ? deviations(x, mean(x, axes, true), axes) : x;
  const Tensor scale =
      rsqrt(multiply_add(sum_of_squares(spread, axes, true),
                         1 / static_cast<double>(product(x.shape(), static_cast<int>(axes[0]))),
                         b.attributes.real(1)));
  const Tensor direct = centers ? scaled - mean(scaled, axes, true) : scaled;
  return multiply_add(normal, -mean(scaled * normal, axes, true), direct) * scale;
}

Shape channel_shape(const Operands& operands) {
  const Shape shape = operands.shape(kValues);
  if (shape.size() < 2)
    fail(ErrorCode::shape_mismatch, "needs [batch, channels, ...], not {}", {shape});
  for (int input = kWeight; input < operands.count(); ++input) {
    if (operands.has(input) &&
        (operands.shape(input).size() != 1 || differ(operands.shape(input)[0], shape[1]))) {
      fail(ErrorCode::shape_mismatch, "{} is not one value per channel of {}",
           {operands.shape(input), shape});
    }
  }
  return shape;
}

/// A vector, shaped to broadcast along the channels.
Tensor per_channel(const Call& call, const Tensor& vector) {
  Dims shape = Dims::filled(call.shape.size() - 1, 1);
  shape[0] = call.shape[1];
  return reshape(vector, shape);
}

Tensor scale_and_shift(const Call& call, const Tensor& x, const Tensor& scale) {
  if (!call.has(kBias)) return scale ? x * per_channel(call, scale) : x;
  const Tensor shift = per_channel(call, call[kBias]);
  return scale ? multiply_add(x, per_channel(call, scale), shift) : x + shift;
}

Tensor normalize_groups(const Call& call) {
  const Index groups = call.attributes.integer(0);
  if (groups < 1 || call.shape[1] % groups != 0)
    fail(ErrorCode::shape_mismatch, "cannot split {} channels into {} groups",
         {call.shape[1], groups});
  const Tensor rows =
      reshape(call.floating(kValues), {call.shape[0], groups, product(call.shape, 1) / groups});
  return scale_and_shift(call,
                         reshape(layer_norm(rows, {}, {}, call.attributes.real(1)), call.shape),
                         call.has(kWeight) ? call[kWeight] : Tensor());
}

Tensor normalize_batch(const Call& call) {
  const Tensor x = call.floating(kValues);
  const bool has_statistics = call.has(kRunningMean) && call.has(kRunningVariance);
  Tensor centered;
  Tensor variance;
  if (call.attributes.flag(0)) {
    Dims axes{0};
    for (int axis = 2; axis < x.rank(); ++axis) axes.push_back(axis);
    const auto count = static_cast<double>(call.shape[0] * product(call.shape, 2));
    if (count == 0) return scale_and_shift(call, x, call.has(kWeight) ? call[kWeight] : Tensor());
    if (count == 1)
      fail(ErrorCode::shape_mismatch, "training needs more than one value per channel, not {}",
           {call.shape});
    const Tensor average = mean(x, axes);
    centered = deviations(x, per_channel(call, average), axes);
    variance = sum_of_squares(centered, axes) / count;
    const Tensor momentum = Tensor::scalar(call.attributes.real(2), x.dtype());
    const auto follow = [&](int input, const Tensor& target) {
      modify(call[input], kLerp, {&target, &momentum});
    };
    if (has_statistics) follow(kRunningMean, stop_gradient(average));
    if (has_statistics) follow(kRunningVariance, stop_gradient(variance) * (count / (count - 1)));
  } else if (has_statistics) {
    centered = x - per_channel(call, call[kRunningMean]);
    variance = call.floating(kRunningVariance);
  } else {
    fail(ErrorCode::invalid_argument, "needs a mean and a variance unless it is training");
  }
  const Tensor scale = rsqrt(variance + call.attributes.real(1));
  return scale_and_shift(call, centered, call.has(kWeight) ? scale * call[kWeight] : scale);
}

consteval Op norm_op(const char* name) {
  return {.name = name,
          .required_inputs = 1,
          .max_inputs = 3,
          .dtype = rules::floating,
          .shape = rules::broadcast_all,
          .run = run_norm,
          .decompose = decompose_norm,
          .gradient = norm_gradient};
}

consteval Op softmax_op(const char* name, GradientRule gradient) {
  return {.name = name,
          .required_inputs = 1,
          .max_inputs = 1,
          .dtype = rules::floating,
          .shape = rules::first_shape,
          .run = run_softmax,
          .decompose = decompose_softmax,
          .gradient = gradient};
}

}  // namespace

constexpr Op kSoftmax = softmax_op("softmax", softmax_gradient);
constexpr Op kLogSoftmax = softmax_op("logSoftmax", log_softmax_gradient);
constexpr Op kGroupNorm =
    composite<normalize_groups>("groupNorm", 1, 3, rules::first_floating, channel_shape);
constexpr Op kBatchNorm =
    composite<normalize_batch>("batchNorm", 1, 5, rules::first_floating, channel_shape);
constexpr Op kLayerNorm = norm_op("layerNorm");
constexpr Op kRmsNorm = norm_op("rmsNorm");

Family normalization_family() {
  static constexpr std::array kOps{&kSoftmax, &kLogSoftmax, &kLayerNorm,
                                   &kRmsNorm, &kGroupNorm,  &kBatchNorm};
  return kOps;
}

}  // namespace fourlane::ops
