#include "ops/window.h"

#include "kernels/strided.h"
#include "ops/padding.h"
#include "tensor/views.h"

namespace fourlane {

Attributes Window::to_attributes(std::initializer_list<Attributes::Field> others) const {
  Attributes attributes{size, strides, dilations, before, after, padding, rounds_up};
  for (const Attributes::Field& field : others) attributes.append(field.values);
  return attributes;
}

Window Window::from(const Attributes& attributes, int rank) {
  if (rank < 3)
    fail(ErrorCode::shape_mismatch,
         "the input needs a batch, channels and at least one more axis, but has {} axes", {rank});
  const auto list = [&](int field, const char* name, Index least) {
    const Dims given = attributes.list(field);
    const Dims values =
        given.size() > 1 ? given : Dims::filled(rank - 2, given.empty() ? least : given[0]);
    if (values.size() != rank - 2 || std::ranges::min(values) < least) {
      fail(ErrorCode::invalid_argument, "the {} must be {} numbers of at least {}, not {}",
           {name, rank - 2, least, given});
    }
    return values;
  };
  return {list(0, "window", 1),  list(1, "stride", 1),  list(2, "dilation", 1),
          list(3, "padding", 0), list(4, "padding", 0), static_cast<Padding>(attributes.integer(5)),
          attributes.flag(6)};
}

Dim Window::output_size(int axis, Dim input) const {
  const Dim stride = strides[axis];
  if (padding != Padding::given) return divide_up(input, stride);
  const Dim room = input + before[axis] + after[axis] - span(axis) + (rounds_up ? stride - 1 : 0);
  // An empty axis stays empty under a window that takes each position by itself.
  if (room.is_number() && room.value() < 0 && (span(axis) > 1 || stride != 1)) {
    fail(ErrorCode::shape_mismatch,
         "the window spans {} on axis {}, which has only {} with its padding",
         {span(axis), axis + 2, input + before[axis] + after[axis]});
  }
  const Dim count = room / stride + 1;
  return rounds_up ? min(count, divide_up(input + before[axis], stride)) : count;
}

Window Window::fitted_to(const Dims& input) const {
  Window fitted = *this;
  fitted.padding = Padding::given;
  for (int axis = 0; padding != Padding::given && axis < size.size(); ++axis) {
    const std::int64_t reach =
        (output_size(axis, input[axis + 2]).value() - 1) * strides[axis] + span(axis);
    const Index total = checked_axis_size(std::max<std::int64_t>(reach - input[axis + 2], 0));
    fitted.before[axis] = padding == Padding::same_extra_after ? total / 2 : total - total / 2;
    fitted.after[axis] = total - fitted.before[axis];
  }
  return fitted;
}

namespace ops {

Tensor channels_last(const Tensor& x) { return views::move_axis(x, 1, x.rank() - 1); }
Tensor channels_first(const Tensor& x) { return views::move_axis(x, x.rank() - 1, 1); }

Tensor empty_image(DType dtype, Dims shape) {
  const Index channels = shape[1];
  shape.erase(1);
  shape.insert(shape.size(), channels);
  return channels_first(Tensor::empty(dtype, shape));
}

Tensor Windows::pad_for(const Tensor& x, DType dtype, double fill, const Window& window,
                        const Dims& output) {
  const int axes = window.size.size();
  Dims before = Dims::filled(axes + 2, 0);
  Dims after = before;
  for (int axis = 0; axis < axes; ++axis) {
    before[axis + 1] = window.before[axis];
    const Index reach = checked_axis_size(std::int64_t{std::max<Index>(output[axis + 2] - 1, 0)} *
                                              window.strides[axis] +
                                          window.span(axis));
    after[axis + 1] = std::max<Index>(reach - window.before[axis] - x.shape()[axis + 2], 0);
  }
  const Tensor dense = channels_last(x).dense(dtype);
  return before != after || std::ranges::max(after) > 0 ? pad(dense, before, after, fill) : dense;
}

std::optional<Index> Windows::row_stride() const {
  Dims rows = patches.shape;
  std::array strides{patches.strides};
  kernels::coalesce(rows, strides);
  return rows.size() == 1 && patches.runs.size() == 1 ? std::optional(strides[0][0]) : std::nullopt;
}

Windows::Windows(const Tensor& x, DType dtype, double fill, const Window& window,
                 const Dims& output, Index channels, bool joins_taps)
    : padded(pad_for(x, dtype, fill, window, output)) {
  const int axes = window.size.size();
  const Dims strides = dense_strides(padded.shape());
  Dims taps = window.size;
  Dims tap_strides;
  patches.shape = {output[0]};
  patches.strides = {strides[0]};
  for (int axis = 0; axis < axes; ++axis) {
    patches.shape.push_back(output[axis + 2]);
    patches.strides.push_back(strides[axis + 1] *
                              (output[axis + 2] > 1 ? window.strides[axis] : 0));
    tap_strides.push_back(strides[axis + 1] * (taps[axis] > 1 ? window.dilations[axis] : 1));
  }
  patches.run_length = channels;
  if (joins_taps && tap_strides.back() == channels)
    patches.run_length *= std::exchange(taps.back(), 1);
  patches.runs.reserve(product(taps));
  for (Index tap = 0; tap < product(taps); ++tap)
    patches.runs.push_back(kernels::offset_of(tap, taps, tap_strides));
}

}  // namespace ops
}  // namespace fourlane
