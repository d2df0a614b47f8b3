#include "ops/normalization.h"

#include "kernels/normalize.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/reduction.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/unary.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

enum NormInput : std::uint8_t { kValues, kWeight, kBias };

/// Where to write the result for `x`, a dense form of input 0: over `x` itself, if it is a copy.
Tensor output_for(const Call& call, const Tensor& x) {
  const bool is_spare = x.storage() != call[0].storage() || (call.expiring & 1U) != 0;
  return is_spare ? x : Tensor::empty(x.dtype(), x.shape());
}

Tensor run_softmax(const Call& call) {
  const int axis = normalize_axis(call.attributes.integer(0), call.shape.size());
  const int last = call.shape.size() - 1;
  const Tensor x = views::move_axis(call[0], axis, last).dense(compute_type(call.dtype));
  const Tensor out = output_for(call, x);
  const Index rows = product(x.shape(), 0, last);
  if (x.dtype() == DType::float32) {
    kernels::softmax(x.data<float>(), rows, x.shape().back(), out.data<float>());
  } else {
    kernels::softmax(x.data<double>(), rows, x.shape().back(), out.data<double>());
  }
  return views::move_axis(out, last, axis).as(call.dtype);
}

Tensor decompose_softmax(const Call& call) {
  const Dims axes{call.attributes.integer(0)};
  const Tensor x = cast(call[0], compute_type(call.dtype));
  const Tensor powers = exp(sub(x, max(x, axes, true)));
  return cast(div(powers, sum(powers, axes, true)), call.dtype);
}

int first_normalized_axis(const Call& call) {
  return normalize_axis(call.attributes.integer(0), call[kValues].rank());
}

Tensor decompose_norm(const Call& call) {
  Dims axes;
  for (int axis = first_normalized_axis(call); axis < call[kValues].rank(); ++axis)
    axes.push_back(axis);
  Tensor x = cast(call[kValues], compute_type(call.dtype));
  if (&call.op == &kLayerNorm) x = sub(x, mean(x, axes, true));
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

consteval Op norm_op(const char* name) {
  return {.name = name,
          .required_inputs = 1,
          .max_inputs = 3,
          .dtype = rules::floating,
          .shape = rules::broadcast_all,
          .run = run_norm,
          .decompose = decompose_norm};
}

}  // namespace

constexpr Op kSoftmax{.name = "softmax",
                      .required_inputs = 1,
                      .max_inputs = 1,
                      .dtype = rules::floating,
                      .shape = rules::first_shape,
                      .run = run_softmax,
                      .decompose = decompose_softmax};
constexpr Op kLayerNorm = norm_op("layerNorm");
constexpr Op kRmsNorm = norm_op("rmsNorm");

Family normalization_family() {
  static constexpr std::array kOps{&kSoftmax, &kLayerNorm, &kRmsNorm};
  return kOps;
}

}  // namespace fourlane::ops
