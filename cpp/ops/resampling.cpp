#include "ops/resampling.h"

#include "ops/creation.h"
#include "tensor/views.h"

namespace fourlane::ops {

Tensor resample(const Tensor& x, AxisTaps mixes) {
  const DType dtype = compute_type(promote_to_floating(x.dtype()));
  if (mixes.empty()) return x.copy().as(dtype);
  const Dims order = views::memory_order(x);
  const Dims places = views::inverse_order(order);
  const Tensor input = views::permute(x, order).dense(dtype);
  Dims shape = input.shape();
  for (auto mix = mixes.begin(); mix != mixes.end(); ++mix) {
    mix->axis = static_cast<int>(places[mix->axis]);
    shape[mix->axis] = mix->taps.output_size();
    for (auto place = mix; place != mixes.begin() && place->axis < (place - 1)->axis; --place)
      std::iter_swap(place, place - 1);
  }
  const Tensor out = input.size() > 0 ? Tensor::empty(dtype, shape) : zeros(shape, dtype);
  if (input.size() > 0 && out.size() > 0) {
    with_floating_type(dtype, [&]<class T>(T) {
      kernels::resample(input.data<T>(), input.shape(), mixes, out.data<T>());
    });
  }
  return views::permute(out, places);
}

Tensor run_resampling(const Call& call, TapsRule rule) {
  return resample(call[0], rule(call, call[0].shape(), call.shape)).as_ordered(call.dtype);
}

Tensor run_adjoint(const Call& call, TapsRule rule) {
  const Call forward{call.op,    call.inputs.subspan(1), call.attributes,
                     call.dtype, call[0].shape(),        0};
  AxisTaps taps = rule(forward, call.shape, call[0].shape());
  for (kernels::AxisMix& mix : taps) mix.taps = mix.taps.transposed();
  return resample(call[0], std::move(taps)).as_ordered(call.dtype);
}

Tensor gradient_through_adjoint(const Backward& b, const Op& adjoint) {
  if (b.input > 0) return {};
  std::vector<Tensor> inputs(b.inputs.begin(), b.inputs.end());
  inputs[0] = Tensor::integers(b[0].shape());
  inputs.insert(inputs.begin(), b.cotangent);
  return apply_all(adjoint, inputs, b.attributes);
}

Tensor adjoint_gradient(const Backward& b, const Op& op) {
  std::vector<Tensor> inputs(b.inputs.begin() + 1, b.inputs.end());
  inputs[0] = b.cotangent;
  return apply_all(op, inputs, b.attributes);
}

}  // namespace fourlane::ops
