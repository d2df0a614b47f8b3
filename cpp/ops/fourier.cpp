#include "ops/fourier.h"

#include "kernels/fft.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/padding.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

Shape complex_shape(const Operands& operands) {
  const Shape shape = operands.shape(0);
  if (shape.size() < 2 || differ(shape.back(), 2)) {
    fail(ErrorCode::shape_mismatch,
         "a complex tensor is [..., n, 2], not {}; for real values use rfft", {shape});
  }
  return shape;
}

int complex_axis(const Attributes& attributes, const Tensor& x) {
  return normalize_axis(attributes.integer(0), x.rank() - 1);
}

Tensor run_fft(const Call& call) {
  const int axis = complex_axis(call.attributes, call[0]);
  const int last = call.shape.size() - 2;
  const Tensor x = views::move_axis(call[0], axis, last).dense(compute_type(call.dtype));
  const Tensor out = Tensor::empty(x.dtype(), x.shape());
  with_floating_type(call.dtype, [&]<class T>(T) {
    kernels::fft(x.data<T>(), product(x.shape(), 0, last), x.shape()[last], call.attributes.flag(1),
                 out.data<T>());
  });
  return views::move_axis(out, last, axis).as(call.dtype);
}

Tensor fft_gradient(const Backward& b) {
  const int axis = complex_axis(b.attributes, b[0]);
  const auto length = static_cast<double>(b[0].shape()[axis]);
  return b.attributes.flag(1) ? fft(b.cotangent, axis) / length : ifft(b.cotangent, axis) * length;
}

/// Pads the end of an axis with zeros, or crops it.
Tensor with_length(const Tensor& x, int axis, Index length) {
  const Dims before = Dims::filled(x.rank(), 0);
  Dims after = before;
  after[axis] = length - x.shape()[axis];
  return pad(x, before, after);
}

Tensor real_transform(const Call& call) {
  const int axis = normalize_axis(call.attributes.integer(0), call[0].rank());
  const Tensor spectrum = fft(with_length(unsqueeze(call[0], {-1}), call[0].rank(), 2), axis);
  return with_length(spectrum, axis, call[0].shape()[axis] / 2 + 1);
}

/// Each frequency but the first and the middle one also stands for its mirror image.
Tensor inverse_real_transform(const Call& call) {
  complex_shape(TensorOperands(call.inputs, call.attributes));
  const int axis = complex_axis(call.attributes, call[0]);
  const Index length = call.attributes.integer(1);
  if (length < 1) fail(ErrorCode::invalid_argument, "the length cannot be {}", {length});
  Dims shape = Dims::filled(call[0].rank() - axis, 1);
  shape[0] = length;
  const Tensor weights = Tensor::empty(DType::float32, shape);
  for (Index k = 0; k < length; ++k)
    weights.data<float>()[k] = k == 0 || k == length - k ? 1.0F : k < length - k ? 2.0F : 0.0F;
  const Tensor signal = ifft(with_length(call.floating(0), axis, length) * weights, axis);
  return clone(select(signal, -1, 0));
}

}  // namespace

constexpr Op kFft{.name = "fft",
                  .required_inputs = 1,
                  .max_inputs = 1,
                  .dtype = rules::floating,
                  .shape = complex_shape,
                  .run = run_fft,
                  .gradient = fft_gradient};
constexpr Op kRfft = composite<real_transform>("rfft", 1, 1, rules::floating);
constexpr Op kIrfft = composite<inverse_real_transform>("irfft", 1, 1, rules::floating);

Family fourier_family() {
  static constexpr std::array kOps{&kFft, &kRfft, &kIrfft};
  return kOps;
}

}  // namespace fourlane::ops
