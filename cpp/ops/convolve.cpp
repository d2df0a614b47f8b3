#include "ops/convolve.h"

#include <numeric>

#include "kernels/convolution.h"
#include "kernels/gemm.h"

#include "ops/arranging.h"

#include "kernels/depthwise.h"
#include "kernels/winograd.h"
#include "ops/packing.h"
#include "ops/phases.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

/// [taps * channels, outputs]
Tensor filter_matrix(const Tensor& filters, DType dtype) {
  const Dims shape{filters.shape()[0], product(filters.shape(), 1)};
  return views::move_axis(views::reshape(channels_last(filters.as(dtype)), shape), 0, 1);
}

bool is_depthwise(int groups, const Dims& filters) { return groups > 1 && filters[1] == 1; }

bool suits_winograd(const Dims& filters, const Window& window, int groups, double pixels) {
  constexpr Index kMinChannels = 16;
  // Fewer pixels than this do not repay transforming the filters.
  constexpr double kMinPixels = 512;
  return groups == 1 && window.size == Dims{3, 3} && window.strides == Dims{1, 1} &&
         window.dilations == Dims{1, 1} && std::min(filters[0], filters[1]) >= kMinChannels &&
         pixels >= kMinPixels;
}

bool is_narrow(const Dims& filters, int groups) {
  return kernels::NarrowFilters::suit(filters[1], filters[0] / groups, product(filters, 2));
}

/// The filters with their own shape, but lying as the kernels that read patches in place want.
Tensor arranged_filters(const Tensor& filters, DType dtype, bool as_rows) {
  const Tensor matrix = filter_matrix(filters, dtype);
  const Tensor rows = views::move_axis(as_rows ? matrix : matrix.dense(), 0, 1);
  return channels_first(
      views::reshape(as_rows ? rows.dense() : rows, channels_last(filters).shape()));
}

void run_narrow(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                const kernels::Epilogue<float>& epilogue, float* out) {
  const Index channels = filters.shape()[1];
  const Index outputs = filters.shape()[0] / convolution.groups;
  const Windows windows(x, DType::float32, 0, convolution.window, convolution.shape, channels,
                        true);
  const Tensor weights =
      arranged_filters(filters, DType::float32, kernels::NarrowFilters::are_rows(outputs));
  kernels::narrow_convolution(windows.patches, windows.padded.data<float>(),
                              {weights.data<float>(), convolution.groups, channels, outputs},
                              epilogue, out);
}

void run_winograd(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                  const kernels::Epilogue<float>& epilogue, float* out) {
  const Tensor image = channels_last(x).dense(DType::float32);
  kernels::winograd_convolution({.images = x.shape()[0],
                                 .height = x.shape()[2],
                                 .width = x.shape()[3],
                                 .channels = x.shape()[1],
                                 .top_padding = convolution.window.before[0],
                                 .left_padding = convolution.window.before[1],
                                 .out_height = convolution.shape[2],
                                 .out_width = convolution.shape[3],
                                 .filters = convolution.shape[1],
                                 .x = image.data<float>(),
                                 .panels = filters.data(),
                                 .slab_bytes = filters.strides()[0],
                                 .panel_bytes = filters.strides()[1],
                                 .point_bytes = filters.strides()[2],
                                 .epilogue = epilogue,
                                 .out = out});
}

/// A depthwise convolution with several outputs per channel is a plain one on repeated channels.
Tensor depthwise_input(const Convolution& convolution, const Tensor& x, Index outputs) {
  const Index multiple = outputs / convolution.groups;
  return multiple == 1 ? x : repeat(x, multiple, 1);
}

template <class T>
void run_depthwise(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                   const kernels::Epilogue<T>& epilogue, T* out) {
  const auto image_axes = [](Dims shape) {
    shape.erase(0);
    shape.erase(0);
    return shape;
  };
  const Tensor image =
      channels_last(depthwise_input(convolution, x, convolution.shape[1])).dense(convolution.dtype);
  const Tensor taps = filter_matrix(filters, convolution.dtype).dense();
  const Window& window = convolution.window;
  kernels::depthwise_convolution<T>({.images = convolution.shape[0],
                                     .channels = convolution.shape[1],
                                     .sizes = image_axes(x.shape()),
                                     .out_sizes = image_axes(convolution.shape),
                                     .taps = window.size,
                                     .strides = window.strides,
                                     .dilations = window.dilations,
                                     .before = window.before,
                                     .x = image.data<T>(),
                                     .weights = taps.data<T>(),
                                     .epilogue = epilogue,
                                     .out = out});
}

template <class T>
void multiply_patches(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                      const kernels::Epilogue<T>& epilogue, T* out) {
  const Index channels = filters.shape()[1];
  const Index outputs = filters.shape()[0] / convolution.groups;
  const Windows windows(x, convolution.dtype, 0, convolution.window, convolution.shape, channels,
                        true);
  const std::optional<Index> row_stride = windows.row_stride();
  const bool is_packed = filters.layout() != Layout::strided;
  const Tensor b = is_packed ? filters : filter_matrix(filters, convolution.dtype);
  const Index group_bytes =
      is_packed ? b.strides()[2] : outputs * b.strides()[1] * Index{sizeof(T)};
  for (Index group = 0; group < convolution.groups; ++group) {
    kernels::gemm<T>(
        {.rows = product(windows.patches.shape),
         .columns = outputs,
         .depth = product(filters.shape(), 1),
         .a = windows.padded.data<T>() + group * channels,
         .a_stride = row_stride.value_or(0),
         .b = {b.data<std::byte>() + group * group_bytes, b.strides()[0], b.strides()[1]},
         .b_layout = b.layout(),
         .c = out + group * outputs,
         .c_stride = filters.shape()[0],
         .epilogue = epilogue.part(group * outputs, group * outputs),
         .patches = row_stride ? nullptr : &windows.patches});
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

/// Gives no tensor unless the phases merge.
Tensor convolve_merged(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                       const Tensor& bias) {
  Window window = convolution.window;
  const Dims& strides = window.strides;
  for (int axis = 0; axis < strides.size(); ++axis) {
    const std::int64_t after = std::int64_t{x.shape()[axis + 2] - 1} * strides[axis] +
                               window.span(axis) - window.before[axis] -
                               convolution.shape[axis + 2];
    if (std::abs(after) > kMaxAxisSize) return {};
    window.after[axis] = static_cast<Index>(after);
  }
  const std::optional phases = MergedPhases::of(window, convolution.groups);
  if (!phases) return {};
  const Tensor merged = merge_phases(filters, strides);
  Convolution plain{phases->window, 1, convolution.dtype, {x.shape()[0], merged.shape()[0]}};
  for (int axis = 0; axis < strides.size(); ++axis)
    plain.shape.push_back(
        checked_axis_size(plain.window.output_size(axis, x.shape()[axis + 2]).value()));
  const Tensor biases =
      bias ? views::reshape(views::broadcast(bias, {product(strides), bias.size()}),
                            {plain.shape[1]})
           : bias;
  FusedOutput output(biases);
  return interleave_phases(convolve(plain, x, merged, output), strides, phases->before,
                           phases->after);
}

}  // namespace

Tensor pack_filters(const Tensor& filters, const Window& window, int groups, double pixels) {
  const Dims& shape = filters.shape();
  if (is_depthwise(groups, shape)) return arranged_filters(filters, filters.dtype(), false);
  // Transformed filters are float32, so large float16 ones would lose the point of their format.
  constexpr Index kMaxWidenedSize = Index{128} * 128 * 9;
  if ((filters.dtype() == DType::float32 || filters.size() <= kMaxWidenedSize) &&
      suits_winograd(shape, window, groups, pixels)) {
    const Tensor points = Tensor::empty(
        DType::float32,
        {kernels::winograd_points(kernels::winograd_side(shape[1], shape[0])), shape[0], shape[1]});
    kernels::winograd_filters(channels_last(filters).dense(DType::float32).data<float>(), shape[0],
                              shape[1], points.data<float>());
    const Tensor packed =
        pack_weights(views::move_axis(points, 1, 2), shape, Layout::winograd_panels);
    return {packed.storage(), filters.dtype(), shape, packed.strides(), 0, packed.layout()};
  }
  if (is_narrow(shape, groups)) {
    return arranged_filters(filters, filters.dtype(),
                            kernels::NarrowFilters::are_rows(shape[0] / groups));
  }
  const Tensor grouped = views::reshape(channels_last(filters).dense(),
                                        {groups, shape[0] / groups, product(shape, 1)});
  return pack_weights(
      views::move_axis(grouped, 1, 2), shape,
      filters.dtype() == DType::float16 ? Layout::float16_panels : Layout::dense_panels);
}

Tensor convolve(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                FusedOutput& output) {
  constexpr double kMinPixelsToPack = 192;
  Tensor out = empty_image(convolution.dtype, convolution.shape);
  if (out.size() == 0) return out;
  const double pixels = static_cast<double>(out.size()) / static_cast<double>(convolution.shape[1]);
  const bool is_packed = filters.layout() != Layout::strided;
  if (is_packed && convolution.dtype != DType::float32)
    fail(ErrorCode::dtype_mismatch, "packed filters cannot give {}", {convolution.dtype});
  const bool packs = !is_packed && convolution.dtype == DType::float32 && pixels > kMinPixelsToPack;
  const Tensor weights = packs ? pack_filters(filters.as(DType::float32), convolution.window,
                                              convolution.groups, pixels)
                               : filters;
  if (weights.layout() == Layout::winograd_panels) {
    run_winograd(convolution, x, weights, output.epilogue<float>(1), out.data<float>());
    return out;
  }
  const bool is_per_channel = is_depthwise(convolution.groups, filters.shape());
  if (!is_per_channel && convolution.dtype == DType::float32 &&
      weights.layout() == Layout::strided && is_narrow(filters.shape(), convolution.groups) &&
      convolution.shape.back() >= kernels::NarrowFilters::kMinWidth) {
    run_narrow(convolution, x, weights, output.epilogue<float>(1), out.data<float>());
    return out;
  }
  with_floating_type(convolution.dtype, [&]<class T>(T) {
    (is_per_channel ? run_depthwise<T> : multiply_patches<T>)(convolution, x, weights,
                                                              output.epilogue<T>(1), out.data<T>());
  });
  return out;
}

Tensor convolve_transposed(const Convolution& convolution, const Tensor& x, const Tensor& filters,
                           const Tensor& bias) {
  check_shape(convolution.shape, size_of(convolution.dtype));
  if (product(convolution.shape) == 0) return empty_image(convolution.dtype, convolution.shape);
  if (Tensor merged = convolve_merged(convolution, x, filters, bias)) return merged;
  const Tensor image = channels_first(channels_last(x).dense(convolution.dtype));
  const Tensor swapped = swap_channels(filters, convolution.groups);
  Tensor out = empty_image(convolution.dtype, convolution.shape);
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
    FusedOutput output(bias);
    if (has_taps) values = channels_last(convolve(part, image, taps, output));
    if (has_taps && product(phases) == 1) return channels_first(values);
    views::broadcast(values, channels_last(target).shape()).copy_to(channels_last(target));
  }
  return out;
}

Tensor correlate(const Convolution& convolution, const Tensor& x, const Tensor& response) {
  const Tensor cotangent = channels_last(response).dense(convolution.dtype);
  const Index outputs = convolution.shape[0];
  return with_floating_type(convolution.dtype, [&]<class T>(T) {
    if (is_depthwise(convolution.groups, convolution.shape)) {
      const Windows windows(depthwise_input(convolution, x, outputs), convolution.dtype, 0,
                            convolution.window, response.shape(), outputs, false);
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
