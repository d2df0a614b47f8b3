// Operators that read an image at places that an input gives.

#include <cmath>

#include "formats/onnx/idioms.h"
#include "kernels/sampling.h"
#include "ops/arithmetic.h"
#include "ops/arranging.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "tensor/views.h"

namespace fourlane::onnx {
namespace {

using namespace ops;
using kernels::Beyond;
using kernels::Filter;
using kernels::Units;

/// The pixels of [images, channels, axes...], as the kernels read them.
class Images {
 public:
  Images(const Tensor& x, DType dtype) : pixels_(channels_last(x).dense(dtype)) {
    for (int axis = 2; axis < x.rank(); ++axis) sizes_.push_back(x.shape()[axis]);
    checked_axis_size(product(sizes_));
  }

  /// One of `groups` equal shares of the channels of an image.
  template <class T>
  kernels::Image<T> at(Index image, Index group = 0, Index groups = 1) const {
    const Index all = pixels_.shape().back();
    return {pixels_.data<T>() + image * product(sizes_) * all + all / groups * group, sizes_,
            all / groups, all};
  }

 private:
  Tensor pixels_;
  Dims sizes_;
};

Units units_of(NodeImport& node) {
  return node.integer("align_corners", 0) != 0 ? Units::between_centres : Units::between_edges;
}

Shape sampled_shape(const Operands& operands) {
  const Shape image = operands.shape(0);
  Shape shape = shape_with_rank(operands, 1, std::max(image.size(), 3));
  if (differ(shape[0], image.empty() ? 0 : image[0]) || differ(shape.back(), image.size() - 2) ||
      image.size() < 3)
    fail(ErrorCode::shape_mismatch, "the grid {} does not fit the image {}", {shape, image});
  shape.erase(shape.size() - 1);
  shape.insert(1, image[1]);
  return shape;
}

/// (x, grid). Attributes: a `Filter`; a `Beyond`; the `Units`.
Tensor sample_grid(const Call& call) {
  const DType dtype = compute_type(promote_to_floating(promote(call.dtype, call[1].dtype())));
  const Tensor out = empty_image(dtype, call.shape);
  const Images images(call[0], dtype);
  const Tensor grid = call[1].dense(dtype);
  const int axes = call.shape.size() - 2;
  const Index area = product(call.shape, 2);
  with_floating_type(dtype, [&]<class T>(T) {
    for (Index image = 0; image < call.shape[0] && out.size() > 0; ++image) {
      kernels::sample<T>(images.at<T>(image),
                         {.filter = static_cast<Filter>(call.attributes.integer(0)),
                          .beyond = static_cast<Beyond>(call.attributes.integer(1)),
                          .units = static_cast<Units>(call.attributes.integer(2)),
                          .coordinates = grid.data<T>() + (image * area + 1) * axes - 1,
                          .axis_stride = -1,
                          .point_stride = axes,
                          .outputs = area},
                         out.data<T>() + image * area * call.shape[1], call.shape[1]);
    }
  });
  return out.as_ordered(call.dtype);
}

constexpr Op kSampleGrid =
    private_op("gridSample", 2, 2, rules::first_dtype, sampled_shape, sample_grid);

void lower_grid_sample(NodeImport& node) {
  constexpr std::array kFilters{Filter::linear, Filter::nearest, Filter::cubic, Filter::linear,
                                Filter::cubic};
  const Filter filter =
      kFilters[choice(node, "mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})];
  const Units units = units_of(node);
  auto beyond =
      static_cast<Beyond>(choice(node, "padding_mode", {"zeros", "border", "reflection"}));
  if (beyond == Beyond::mirror && units == Units::between_centres)
    beyond = Beyond::mirror_at_centres;
  node.out(node.apply(kSampleGrid, node.inputs(), {filter, beyond, units}));
}

Shape grid_shape(const Operands& operands) {
  Shape shape = operands.integers(1);
  if (shape.size() != 4 && shape.size() != 5)
    fail(ErrorCode::shape_mismatch, "the image must have 4 or 5 axes, but is {}", {shape});
  const int axes = shape.size() - 2;
  require_shape(operands, 0, {shape[0], axes, axes + 1});
  shape.erase(1);
  shape.push_back(axes);
  return shape;
}

/// (matrices, image shape). Attribute: the `Units`.
Tensor make_grid(const Call& call) {
  const Tensor matrices = call[0].dense(DType::float64);
  const Tensor out = Tensor::empty(compute_type(call.dtype), call.shape);
  Dims sizes = call.shape.first(call.shape.size() - 1);
  sizes.erase(0);
  with_floating_type(out.dtype(), [&]<class T>(T) {
    for (Index image = 0; image < call.shape[0] && out.size() > 0; ++image) {
      kernels::affine_grid(matrices.data<double>() + image * product(matrices.shape(), 1), sizes,
                           static_cast<Units>(call.attributes.integer(0)),
                           out.data<T>() + image * product(call.shape, 1));
    }
  });
  return out.as(call.dtype);
}

constexpr Op kMakeGrid =
    private_op("affineGrid", 2, 2, rules::first_floating, grid_shape, make_grid);

void lower_affine_grid(NodeImport& node) {
  node.out(node.apply(kMakeGrid, node.inputs(), {units_of(node)}));
}

/// (x, boxes, images). The attributes, in order:
enum RegionAttribute : std::uint8_t {
  kRows,
  kColumns,
  kScale,
  kSamples,
  kIsCentred,
  kTakesMaximum
};

Shape regions_shape(const Operands& operands) {
  const Dim count = shape_with_rank(operands, 2, 1)[0];
  require_shape(operands, 1, {count, 4});
  return {count, shape_with_rank(operands, 0, 4)[1], operands.attributes.integer(kRows),
          operands.attributes.integer(kColumns)};
}

/// Where a box is sampled along one axis, bin after bin. What lies outside the image is NaN.
std::vector<double> samples_of(const Call& call, const float* box, int axis) {
  const bool is_centred = call.attributes.flag(kIsCentred);
  const auto edge = [&](int side) {
    return box[1 - axis + 2 * side] * static_cast<float>(call.attributes.real(kScale)) -
           (is_centred ? 0.5F : 0);
  };
  const Index bins = call.shape[2 + axis];
  const Index size = call[0].shape()[2 + axis];
  const float width = (is_centred ? edge(1) - edge(0) : std::max(edge(1) - edge(0), 1.0F)) / bins;
  const int given = call.attributes.integer(kSamples);
  const double per_bin = given > 0 ? given : std::max<double>(std::ceil(width), 0);
  if (!(per_bin * bins <= 1 << 15)) fail(ErrorCode::invalid_argument, "a box is far too large");
  std::vector<double> samples(static_cast<std::size_t>(per_bin * bins));
  for (Index i = 0; i < std::ssize(samples); ++i) {
    const double point = edge(0) + (i + 0.5) * width / per_bin;
    samples[i] = point >= -1 && point <= size ? std::max(std::min(point, size - 1.0), 0.0) : NAN;
  }
  return samples;
}

/// As the specification has it, a maximum is over each weighted pixel rather than over the samples.
/// So this gives each of [rows, columns, shares] for the four pixels around each point.
Tensor corners_of(const Tensor& points) {
  const Tensor places = unsqueeze(slice(points, 0, 0, 2), {2});
  const Tensor pixels =
      floor(places) + Tensor::from({0.0F, 0.0F, 1.0F, 1.0F, 0.0F, 1.0F, 0.0F, 1.0F}, {2, 1, 4});
  const Tensor shares = prod(1 - abs(pixels - places), {0}, true);
  return reshape(concat({pixels, shares}), {3, -1}).dense();
}

/// Writes the bins of one box, channel-last.
template <class T>
void align_region(const Call& call, const kernels::Image<T>& image, const float* box, T* out) {
  const std::vector<double> rows = samples_of(call, box, 0);
  const std::vector<double> columns = samples_of(call, box, 1);
  const Index bins = product(call.shape, 2);
  const Index down = std::ssize(rows) / call.shape[2];
  const Index across = std::ssize(columns) / call.shape[3];
  const Index count = std::ssize(rows) * std::ssize(columns);
  if (count == 0) return;
  Tensor points = Tensor::empty(dtype_of<T>(), {3, count});
  T* point = points.data<T>();
  const T share = 1 / static_cast<T>(down * across);
  for (const double* top = rows.data(); top != rows.data() + rows.size(); top += down) {
    for (const double* left = columns.data(); left != columns.data() + columns.size();
         left += across) {
      for (Index i = 0; i < down; ++i) {
        for (Index j = 0; j < across; ++j, ++point) {
          point[0] = static_cast<T>(top[i]);
          point[count] = static_cast<T>(left[j]);
          point[2 * count] = share;
        }
      }
    }
  }
  const bool takes_maximum = call.attributes.flag(kTakesMaximum);
  if (takes_maximum) points = corners_of(points);
  const Index total = points.shape()[1];
  const Tensor apart =
      takes_maximum ? Tensor::empty(points.dtype(), {total, image.channels}) : Tensor();
  kernels::sample<T>(image,
                     {.filter = takes_maximum ? Filter::nearest : Filter::linear,
                      .beyond = Beyond::edge,
                      .coordinates = points.data<T>(),
                      .axis_stride = total,
                      .shares = points.data<T>() + 2 * total,
                      .outputs = takes_maximum ? total : bins,
                      .points_per_output = takes_maximum ? 1 : total / bins},
                     takes_maximum ? apart.data<T>() : out, image.channels);
  for (Index bin = 0; takes_maximum && bin < bins; ++bin) {
    const Index per_bin = total / bins;
    kernels::box_maximum<T>({apart.data<T>() + bin * per_bin * image.channels,
                             {1, per_bin},
                             image.channels,
                             image.channels},
                            1, per_bin, out + bin * image.channels);
  }
}

/// Calls `fill(call, image, box, out)` for each of `boxes`, with its zeroed, channel-last part of
/// the result.
template <class Filler>
Tensor for_each_region(const Call& call, const Tensor& image_numbers, const Tensor& boxes,
                       const Filler& fill) {
  const DType dtype = compute_type(promote_to_floating(call.dtype));
  const Tensor out = zeros({call.shape[0], call.shape[2], call.shape[3], call.shape[1]}, dtype);
  const Tensor corners = boxes.dense(DType::float32);
  const Tensor numbers = take(arange(call[0].shape()[0]), image_numbers);
  const Images images(call[0], dtype);
  with_floating_type(dtype, [&]<class T>(T) {
    for (Index box = 0; box < call.shape[0] && out.size() > 0; ++box) {
      fill(call, images.at<T>(static_cast<Index>(numbers.data<std::int64_t>()[box])),
           corners.data<float>() + 4 * box, out.data<T>() + box * product(call.shape, 1));
    }
  });
  return channels_first(out).as_ordered(call.dtype);
}

Tensor align_regions(const Call& call) {
  return for_each_region(call, call[2], call[1], [](const auto&... all) { align_region(all...); });
}

constexpr Op kAlignRegions =
    private_op("roiAlign", 3, 3, rules::first_floating, regions_shape, align_regions);

void lower_roi_align(NodeImport& node) {
  const bool is_centred = node.opset() >= 16 && choice(node, "coordinate_transformation_mode",
                                                       {"half_pixel", "output_half_pixel"}) == 0;
  node.out(node.apply(kAlignRegions, node.inputs(),
                      {node.integer("output_height", 1), node.integer("output_width", 1),
                       node.real("spatial_scale", 1), node.integer("sampling_ratio", 0), is_centred,
                       choice(node, "mode", {"avg", "max"})}));
}

/// (x, regions). Attributes: the rows, the columns and the scale, as above.
Shape pooled_regions_shape(const Operands& operands) {
  require_shape(operands, 1, {Dim::unknown(), 5});
  return {operands.shape(1)[0], shape_with_rank(operands, 0, 4)[1],
          operands.attributes.integer(kRows), operands.attributes.integer(kColumns)};
}

/// The pixels that fall in each bin of a box, along one axis.
std::vector<kernels::Extent> bins_of(const Call& call, const float* box, int axis) {
  const auto edge = [&](int side) {
    return std::round(box[1 - axis + 2 * side] * static_cast<float>(call.attributes.real(kScale)));
  };
  const float start = edge(0);
  const float width = std::max(edge(1) - start + 1, 1.0F) / call.shape[2 + axis];
  const auto bound = [&](float place) {
    return static_cast<Index>(
        std::fmin(std::fmax(place + start, 0.0F), static_cast<double>(call[0].shape()[2 + axis])));
  };
  std::vector<kernels::Extent> bins(call.shape[2 + axis]);
  for (Index bin = 0; bin < std::ssize(bins); ++bin) {
    bins[bin].first = bound(std::floor(bin * width));
    bins[bin].count = bound(std::ceil((bin + 1) * width)) - bins[bin].first;
  }
  return bins;
}

template <class T>
void pool_region(const Call& call, const kernels::Image<T>& image, const float* box, T* out) {
  const std::vector<kernels::Extent> across = bins_of(call, box, 1);
  kernels::Image<T> corner = image;
  for (const kernels::Extent rows : bins_of(call, box, 0)) {
    for (const kernels::Extent columns : across) {
      if (rows.count > 0 && columns.count > 0) {
        corner.pixels =
            image.pixels + (rows.first * image.sizes[1] + columns.first) * image.channels;
        kernels::box_maximum(corner, rows.count, columns.count, out);
      }
      out += image.channels;
    }
  }
}

constexpr Op kPoolRegions =
    private_op("maxRoiPool", 2, 2, rules::first_dtype, pooled_regions_shape, [](const Call& call) {
      return for_each_region(call, select(call[1], 1, 0).as(DType::int64), slice(call[1], 1, 1, 5),
                             [](const auto&... all) { pool_region(all...); });
    });

void lower_max_roi_pool(NodeImport& node) {
  const Dims bins = sizes_attribute(node, "pooled_shape");
  if (bins.size() != 2) fail(ErrorCode::invalid_model, "pooled_shape must have two values");
  node.out(
      node.apply(kPoolRegions, node.inputs(), {bins[0], bins[1], node.real("spatial_scale", 1)}));
}

/// (x, filters, offsets, bias?, mask?). Attributes: a `Window`; the groups; those of the offsets.
Shape deformed_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  Window window = Window::from(operands.attributes, shape.size());
  const Shape filters = shape_with_rank(operands, 1, shape.size());
  const int groups = operands.attributes.integer(Window::kAttributeCount);
  const int offset_groups = operands.attributes.integer(Window::kAttributeCount + 1);
  if (groups < 1 || offset_groups < 1 || differ(filters[1] * groups, shape[1]) ||
      differ(filters[0] / groups * groups, filters[0]) ||
      differ(shape[1] / offset_groups * offset_groups, shape[1]))
    fail(ErrorCode::shape_mismatch, "the groups do not fit {} and {}", {shape, filters});
  for (int axis = 2; axis < shape.size(); ++axis) {
    window.size[axis - 2] = static_cast<Index>(rules::require_number(filters[axis]));
    shape[axis] = window.output_size(axis - 2, shape[axis]);
  }
  shape[1] = product(filters, 2) * offset_groups;
  if (operands.has(4)) require_shape(operands, 4, shape);
  shape[1] = shape[1] * (shape.size() - 2);
  require_shape(operands, 2, shape);
  shape[1] = filters[0];
  if (operands.has(3)) require_shape(operands, 3, {shape[1]});
  return shape;
}

/// Where each tap of each window would lie without offsets, as [taps, axes, windows].
template <class T>
void place_taps(const Window& window, const Dims& filters, const Dims& output, T* out) {
  const Index area = product(output, 2);
  for (Index tap = 0; tap < product(filters, 2); ++tap) {
    for (int axis = 0; axis < window.size.size(); ++axis) {
      const Index own = tap / product(filters, axis + 3) % filters[axis + 2];
      const double first = static_cast<double>(own) * window.dilations[axis] - window.before[axis];
      const double stride = window.strides[axis];
      const Index size = output[axis + 2];
      const Index inner = product(output, axis + 3);
      for (Index i = 0; i < area / inner; ++i)
        out =
            std::fill_n(out, inner, static_cast<T>(first + static_cast<double>(i % size) * stride));
    }
  }
}

/// The deformed windows, as [images * windows, taps, channels].
template <class T>
Tensor deformed_patches(const Call& call) {
  constexpr DType kType = dtype_of<T>();
  const Index groups = call.attributes.integer(Window::kAttributeCount + 1);
  const int axes = call.shape.size() - 2;
  const Index channels = call[0].shape()[1];
  const Index taps = product(call[1].shape(), 2);
  const Index area = product(call.shape, 2);
  const Tensor places = Tensor::empty(kType, {taps, axes, area});
  place_taps(Window::from(call.attributes, call.shape.size()), call[1].shape(), call.shape,
             places.data<T>());
  const Tensor points =
      (reshape(call[2].as(kType), {call.shape[0] * groups, taps, axes, area}) + places).dense();
  const Tensor mask = call.has(4) ? call[4].dense(kType) : Tensor();
  const Images images(call[0], kType);
  Tensor patches = Tensor::empty(kType, {call.shape[0] * area, taps, channels});
  for (Index row = 0; row < call.shape[0] * groups * taps; ++row) {
    const Index image = row / taps / groups;
    const Index group = row / taps % groups;
    kernels::sample<T>(images.at<T>(image, group, groups),
                       {.coordinates = points.data<T>() + row * axes * area,
                        .axis_stride = area,
                        .shares = mask ? mask.data<T>() + row * area : nullptr,
                        .outputs = area},
                       patches.data<T>() + (image * area * taps + row % taps) * channels +
                           channels / groups * group,
                       taps * channels);
  }
  return patches;
}

Tensor convolve_deformed(const Call& call) {
  if (product(call.shape) == 0) return call.output();
  const DType dtype = compute_type(call.dtype);
  const Tensor patches =
      with_floating_type(dtype, [&]<class T>(T) { return deformed_patches<T>(call); });
  const Index groups = call.attributes.integer(Window::kAttributeCount);
  const Dims& filters = call[1].shape();
  const Index rows = patches.shape()[0];
  const Index depth = product(filters, 1);
  const Tensor grouped =
      views::move_axis(reshape(patches, {rows, product(filters, 2), groups, filters[1]}), 2, 0);
  const Tensor weights =
      reshape(channels_last(call[1].as(dtype)), {groups, filters[0] / groups, depth});
  Tensor result =
      swap_axes(matmul(reshape(grouped, {groups, rows, depth}), swap_axes(weights, 1, 2)), 0, 1);
  Dims shape = call.shape;
  shape.erase(1);
  shape.push_back(call.shape[1]);
  result = reshape(result, shape);
  return channels_first(call.has(3) ? result + call[3] : result).as_ordered(call.dtype);
}

constexpr Op kConvolveDeformed =
    private_op("deformConv", 3, 5, rules::first_floating, deformed_shape, convolve_deformed);

void lower_deform_conv(NodeImport& node) {
  node.out(node.apply(kConvolveDeformed, node.inputs(),
                      window_attributes(node).to_attributes(
                          {node.integer("group", 1), node.integer("offset_group", 1)})));
}

constexpr Lowering kTable[] = {
    {"AffineGrid", lower_affine_grid}, {"DeformConv", lower_deform_conv},
    {"GridSample", lower_grid_sample}, {"MaxRoiPool", lower_max_roi_pool},
    {"RoiAlign", lower_roi_align},
};

}  // namespace

Lowerings sampling_lowerings() { return kTable; }

}  // namespace fourlane::onnx
