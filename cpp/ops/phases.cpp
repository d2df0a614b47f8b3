#include "ops/phases.h"

#include "tensor/views.h"

namespace fourlane::ops {

std::optional<MergedPhases> MergedPhases::of(const Window& transposed, std::int64_t groups) {
  if (groups != 1 || 2 * transposed.size.size() + 2 > kMaxRank) return std::nullopt;
  MergedPhases phases{transposed, transposed.before, transposed.after};
  Window& plain = phases.window;
  for (int axis = 0; axis < plain.size.size(); ++axis) {
    const Index stride = std::exchange(plain.strides[axis], 1);
    if (plain.dilations[axis] != 1 || plain.size[axis] % stride != 0) return std::nullopt;
    plain.size[axis] /= stride;
    // Whole strides that would be cropped are not computed.
    const auto padding_for = [&](Index& cropped) {
      const Index most = plain.size[axis] - 1;
      const Index saved =
          cropped < 0 ? -1 - (-1 - cropped) / stride : std::min(cropped / stride, most);
      cropped -= saved * stride;
      return checked_axis_size(std::int64_t{most} - saved);
    };
    plain.before[axis] = padding_for(phases.before[axis]);
    plain.after[axis] = padding_for(phases.after[axis]);
  }
  return phases;
}

Tensor merge_phases(const Tensor& filters, const Dims& strides) {
  const Dims& sizes = filters.shape();
  // [phases..., outputs, taps..., channels], with the taps reversed.
  Dims shape{sizes[1]};
  Dims steps{filters.strides()[1]};
  Dims merged{product(strides) * sizes[1]};
  Index last_tap = 0;
  for (int axis = 0; axis < strides.size(); ++axis) {
    const Index step = filters.strides()[axis + 2];
    shape.insert(axis, strides[axis]);
    steps.insert(axis, step);
    shape.push_back(sizes[axis + 2] / strides[axis]);
    steps.push_back(shape.back() > 1 ? -strides[axis] * step : 0);
    merged.push_back(shape.back());
    last_tap += (sizes[axis + 2] - strides[axis]) * step;
  }
  shape.push_back(sizes[0]);
  steps.push_back(filters.strides()[0]);
  merged.push_back(sizes[0]);
  return channels_first(views::reshape(filters.view(shape, steps, last_tap).dense(), merged));
}

Tensor interleave_phases(const Tensor& merged, const Dims& strides, const Dims& before,
                         const Dims& after) {
  const int axes = strides.size();
  Dims split{merged.shape()[0]};
  Dims order{0};
  Dims shape = split;
  for (int axis = 0; axis < axes; ++axis) {
    split.insert(axis + 1, merged.shape()[axis + 2]);
    split.push_back(strides[axis]);
    order.push_back(axis + 1);
    order.push_back(axes + axis + 1);
    shape.push_back(checked_axis_size(std::int64_t{merged.shape()[axis + 2]} * strides[axis]));
  }
  split.push_back(merged.shape()[1] / product(strides));
  order.push_back(2 * axes + 1);
  shape.push_back(split.back());
  Tensor image =
      views::reshape(views::permute(views::reshape(channels_last(merged), split), order), shape);
  for (int axis = 0; axis < axes; ++axis)
    image =
        views::narrow(image, axis + 1, before[axis], shape[axis + 1] - before[axis] - after[axis]);
  return channels_first(image);
}

}  // namespace fourlane::ops
