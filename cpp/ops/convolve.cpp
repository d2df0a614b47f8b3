#include "ops/convolve.h"

#include <numeric>

#include "kernels/convolution.h"
#include "kernels/gemm.h"
#include "kernels/strided.h"
#include "ops/arranging.h"
#include "ops/matmul.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

/// [taps * channels, outputs]
Tensor filter_matrix(const Tensor& filters, DType dtype) {
  const Dims shape{filters.shape()[0], product(filters.shape(), 1)};
  return views::move_axis(views::reshape(channels_last(filters).dense(dtype), shape), 0, 1);
}

bool is_depthwise(const Convolution& convolution, const Tensor& x) {
  return convolution.groups > 1 && convolution.groups == x.shape()[1];
}

/// A depthwise convolution with several outputs per channel is a plain one on repeated channels.
Windows depthwise_windows(const Convolution& convolution, const Tensor& x, const Dims& response) {
  const Index multiple = response[1] / convolution.groups;
  return {multiple == 1 ? x : repeat(x, multiple, 1),
          convolution.dtype,
          0,
          convolution.window,
          response,
          response[1],
          false};
}

template <class T>
void multiply_patches(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                      const T* bias, T* out) {
  const Index channels = filters.shape()[1];
  const Index outputs = filters.shape()[0] / convolution.groups;
  const Windows windows(x, convolution.dtype, 0, convolution.window, convolution.shape, channels,
                        true);
  const Tensor matrix = filter_matrix(filters, convolution.dtype);

  // With one run per patch, and patches evenly spaced, the input is the matrix.
  Dims rows = windows.patches.shape;
  std::array row_strides{windows.patches.strides};
  kernels::coalesce(rows, row_strides);
  const bool is_matrix = rows.size() == 1 && windows.patches.runs.size() == 1;

  for (Index group = 0; group < convolution.groups; ++group) {
    Tensor b = views::narrow(matrix, 1, group * outputs, outputs);
    if (std::is_same_v<T, float> && product(rows) > 192) b = pack_weight(b);
    kernels::gemm<T>({.rows = product(rows),
                      .columns = outputs,
                      .depth = matrix.shape()[0],
                      .a = windows.padded.data<T>() + group * channels,
                      .a_stride = row_strides[0][0],
                      .b = {b.data(), b.strides()[0], b.strides()[1]},
                      .b_layout = b.layout(),
                      .c = out + group * outputs,
                      .c_stride = filters.shape()[0],
                      .bias = bias != nullptr ? bias + group * outputs : nullptr,
                      .patches = is_matrix ? nullptr : &windows.patches});
  }
}

/// [channels, outputs / groups, taps...] as [outputs, channels / groups, taps...].
Tensor swap_channels(const Tensor& filters, int groups) {
  const Dims& shape = filters.shape();
  const Tensor grouped =
      views::reshape(filters, {groups, shape[0] / groups, shape[1], product(shape, 2)});
  Dims swapped = shape;
  swapped[0] = groups * shape[1];
  swapped[1] = shape[0] / groups;
  return views::reshape(views::move_axis(grouped, 1, 2), swapped);
}

/// Narrows a transposed convolution to the outputs of one axis that are `phase` past a multiple
/// of the stride. They see evenly spaced taps, so they are a plain convolution with stride 1.
/// Returns false if they see none.
bool select_phase(int axis, Index phase, Window& window, Tensor& filters, Tensor& out) {
  const Index stride = std::exchange(window.strides[axis], 1);
  const Index dilation = window.dilations[axis];
  const Index tap_step = stride / std::gcd(stride, dilation);
  out =
      views::narrow(out, axis + 2, phase, divide_up(out.shape()[axis + 2] - phase, stride), stride);

  const auto position = [&](Index tap) {
    return std::int64_t{phase} + window.before[axis] - std::int64_t{tap} * dilation;
  };
  Index last = window.size[axis] - 1;
  while (last >= 0 && position(last) % stride != 0) --last;
  if (last < 0) return false;
  window.size[axis] = last / tap_step + 1;
  window.dilations[axis] = dilation / std::gcd(stride, dilation);
  window.before[axis] = static_cast<Index>(-position(last) / stride);
  filters = views::narrow(filters, axis + 2, last, window.size[axis], -tap_step);
  return true;
}

}  // namespace

Tensor convolve(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                const Tensor& bias) {
  Tensor out = empty_image(convolution.dtype, convolution.shape);
  if (out.size() == 0) return out;
  const Tensor biases = bias ? bias.dense(convolution.dtype) : Tensor();
  with_floating_type(convolution.dtype, [&]<class T>(T) {
    const T* addends = biases ? biases.data<T>() : nullptr;
    if (!is_depthwise(convolution, x))
      return multiply_patches(convolution, x, filters, addends, out.data<T>());
    const Windows windows = depthwise_windows(convolution, x, convolution.shape);
    const Tensor weights = filter_matrix(filters, convolution.dtype).dense();
    kernels::depthwise_convolution(windows.patches, windows.padded.data<T>(), weights.data<T>(),
                                   addends, nullptr, out.data<T>());
  });
  return out;
}

Tensor convolve_transposed(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                           const Tensor& bias) {
  const Tensor image = channels_first(channels_last(x).dense(convolution.dtype));
  const Tensor swapped = swap_channels(filters, convolution.groups);
  Tensor out = empty_image(convolution.dtype, convolution.shape);
  if (out.size() == 0) return out;
  Dims phases = convolution.window.strides;
  for (int axis = 0; axis < phases.size(); ++axis)
    phases[axis] = std::min(phases[axis], convolution.shape[axis + 2]);

  for (Index number = 0; number < product(phases); ++number) {
    Convolution part = convolution;
    Tensor taps = swapped;
    Tensor target = out;
    bool has_taps = true;
    for (int axis = 0; axis < phases.size(); ++axis) {
      has_taps = select_phase(axis, number / product(phases, axis + 1) % phases[axis], part.window,
                              taps, target) &&
                 has_taps;
    }
    part.shape = target.shape();
    Tensor values = bias ? bias.as(convolution.dtype) : Tensor::scalar(0, convolution.dtype);
    if (has_taps) values = channels_last(convolve(part, image, taps, bias));
    if (has_taps && product(phases) == 1) return channels_first(values);
    views::broadcast(values, channels_last(target).shape()).copy_to(channels_last(target));
  }
  return out;
}

Tensor correlate(const Convolution& convolution, const Tensor& x, const Tensor& response) {
  const Tensor cotangent = channels_last(response).dense(convolution.dtype);
  const Index outputs = convolution.shape[0];
  return with_floating_type(convolution.dtype, [&]<class T>(T) {
    if (is_depthwise(convolution, x)) {
      const Windows windows = depthwise_windows(convolution, x, response.shape());
      const Tensor out = Tensor::empty(convolution.dtype, {product(convolution.shape, 2), outputs});
      kernels::depthwise_filter_gradient(windows.patches, windows.padded.data<T>(),
                                         cotangent.data<T>(), out.data<T>());
      return views::reshape(views::move_axis(out, 0, 1), convolution.shape);
    }
    const Index channels = convolution.shape[1];
    const Index per_group = outputs / convolution.groups;
    const Windows windows(x, convolution.dtype, 0, convolution.window, response.shape(), channels,
                          true);
    Tensor out = empty_image(convolution.dtype, convolution.shape);
    for (Index group = 0; group < convolution.groups; ++group) {
      kernels::filter_gradient(windows.patches, windows.padded.data<T>() + group * channels,
                               cotangent.data<T>() + group * per_group, outputs, per_group,
                               out.data<T>() + group * per_group * product(convolution.shape, 1));
    }
    return out;
  });
}

}  // namespace fourlane::ops
