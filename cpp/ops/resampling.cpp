#include "ops/resampling.h"

#include "ops/creation.h"
#include "tensor/views.h"

namespace fourlane::ops {

Tensor resample(const Tensor& x, AxisTaps taps, DType dtype, bool takes_maximum) {
  const DType compute = compute_type(promote_to_floating(dtype));
  const Dims order = views::memory_order(x);
  const Tensor input = views::permute(x, order).dense(compute);
  const auto taps_at = [&](int place) -> std::optional<kernels::Taps>& {
    return taps[order[place]];
  };
  int begin = 0;
  int end = x.rank();
  while (begin < end && !taps_at(begin)) ++begin;
  while (begin < end && !taps_at(end - 1)) --end;
  if (begin == end) return x.copy().as(dtype);

  Dims shape = input.shape();
  std::vector<kernels::Taps> axes;
  for (int place = begin; place < end; ++place) {
    axes.push_back(taps_at(place) ? std::move(*taps_at(place))
                                  : kernels::Taps::identity(shape[place]));
    shape[place] = axes.back().output_size();
  }
  const Tensor out = input.size() > 0 ? Tensor::empty(compute, shape) : zeros(shape, compute);
  if (input.size() > 0 && out.size() > 0) {
    with_floating_type(compute, [&]<class T>(T) {
      kernels::resample(input.data<T>(), product(shape, 0, begin), axes, product(shape, end),
                        takes_maximum, out.data<T>());
    });
  }
  return views::permute(out.as(dtype), views::inverse_order(order));
}

Tensor run_resampling(const Call& call, TapsRule rule) {
  return resample(call[0], rule(call, call[0].shape(), call.shape), call.dtype);
}

Tensor run_adjoint(const Call& call, TapsRule rule) {
  const Call forward{call.op,    call.inputs.subspan(1), call.attributes,
                     call.dtype, call[0].shape(),        0};
  AxisTaps taps = rule(forward, call.shape, call[0].shape());
  for (std::optional<kernels::Taps>& axis : taps) {
    if (axis) axis = axis->transposed();
  }
  return resample(call[0], std::move(taps), call.dtype);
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
