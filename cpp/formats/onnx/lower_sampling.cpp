// Operators that read an image between its pixels.

#include <cmath>

#include "formats/onnx/idioms.h"
#include "kernels/neighbours.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/reduction.h"
#include "ops/resampling.h"
#include "ops/rules.h"
#include "ops/shaping.h"

namespace fourlane::onnx {
namespace {

using namespace ops;
using kernels::Beyond;
using kernels::Filter;
using kernels::Neighbours;

/// Collects weighted sums of the pixels of [images, channels, axes...], and then computes them.
class Sampler {
 public:
  explicit Sampler(const Tensor& x)
      : shape_(x.shape()),
        pixels_(reshape(channels_last(x).dense(compute_type(x.dtype())),
                        {shape_[0] * product(shape_, 2), shape_[1]})) {
    taps_.reserve(pixels_.shape()[0], 0);
  }

  /// Adds a point, given by its neighbours on each axis, to the current sum.
  void add(Index image, std::span<const Neighbours> axes, double weight = 1) {
    kernels::add_point(taps_, shape_, image, axes, weight);
  }

  /// Makes a sum of each point of a grid.
  void add_grid(const Tensor& points, Index per_image, Filter filter, Beyond beyond) {
    kernels::add_grid(taps_, shape_, points.data<double>(), per_image, filter, beyond);
  }

  void add_mean(Index image, std::span<const Neighbours> rows,
                std::span<const Neighbours> columns) {
    kernels::add_mean(taps_, shape_, image, rows, columns);
  }

  void end_sum() { taps_.finish_output(); }

  /// The sums since the last call, as [sums, channels].
  Tensor compute() {
    AxisTaps mixes(1);
    mixes[0] = {0, std::exchange(taps_, {})};
    taps_.reserve(pixels_.shape()[0], 0);
    return resample(pixels_, std::move(mixes));
  }

 private:
  Dims shape_;
  Tensor pixels_;
  kernels::Taps taps_;
};

/// Sums for every pixel of a result, in its shape.
Tensor as_images(const Tensor& sums, const Call& call) {
  Dims shape = call.shape;
  shape.erase(1);
  shape.push_back(call.shape[1]);
  return channels_first(reshape(sums, shape)).as_ordered(call.dtype);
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

/// (x, grid). Attributes: a `Filter`; a `Beyond`; whether -1 and 1 are the centres of pixels.
Tensor sample_grid(const Call& call) {
  const auto filter = static_cast<Filter>(call.attributes.integer(0));
  const auto beyond = static_cast<Beyond>(call.attributes.integer(1));
  const bool aligns_corners = call.attributes.flag(2);
  const int axes = call.shape.size() - 2;
  // Positions are worked out in the grid's precision, which decides the ties.
  const Tensor grid = call.floating(1);
  Dims sizes;
  for (int axis = 0; axis < axes; ++axis) sizes.push_back(call[0].shape().back(axis));
  const Tensor lengths = Tensor::integers(sizes).as(grid.dtype());
  const Tensor points =
      (aligns_corners ? (grid + 1) / 2 * (lengths - 1) : ((grid + 1) * lengths - 1) / 2)
          .dense(DType::float64);
  Sampler sampler(call.floating(0));
  sampler.add_grid(points, product(call.shape, 2), filter, beyond);
  return as_images(sampler.compute(), call);
}

constexpr Op kSampleGrid =
    private_op("gridSample", 2, 2, rules::first_dtype, sampled_shape, sample_grid);

void lower_grid_sample(NodeImport& node) {
  constexpr std::array kFilters{Filter::linear, Filter::nearest, Filter::cubic, Filter::linear,
                                Filter::cubic};
  const Filter filter =
      kFilters[choice(node, "mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"})];
  const bool aligns_corners = node.integer("align_corners", 0) != 0;
  auto beyond =
      static_cast<Beyond>(choice(node, "padding_mode", {"zeros", "border", "reflection"}));
  if (beyond == Beyond::mirror && aligns_corners) beyond = Beyond::mirror_at_centres;
  node.out(node.apply(kSampleGrid, node.inputs(), {filter, beyond, aligns_corners}));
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

/// (matrices, image shape). Attribute: whether -1 and 1 are the centres of pixels.
Tensor make_grid(const Call& call) {
  const Tensor matrices = call[0].as(DType::float64);
  const Index axes = call.shape.back();
  Dims shape = Dims::filled(call.shape.size(), 1);
  shape[0] = call.shape[0];
  shape[1] = axes;
  // Each coordinate has a plane of its own until the end, so that rows are long.
  Tensor grid = reshape(select(matrices, 2, axes), shape);
  for (int axis = 0; axis < axes; ++axis) {
    Dims line = Dims::filled(axis + 1, 1);
    const Index size = line[0] = call.shape.back(axis + 1);
    const Tensor steps = reshape(arange(size, DType::float64), line) * 2;
    const Tensor places =
        call.attributes.flag(0) ? steps / std::max<Index>(size - 1, 1) : (steps + 1) / size;
    grid = multiply_add(places - 1, reshape(select(matrices, 2, axis), shape), grid);
  }
  return channels_last(grid.as(call.dtype)).dense();
}

constexpr Op kMakeGrid =
    private_op("affineGrid", 2, 2, rules::first_floating, grid_shape, make_grid);

void lower_affine_grid(NodeImport& node) {
  node.out(node.apply(kMakeGrid, node.inputs(), {node.integer("align_corners", 0) != 0}));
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

/// The samples that a box takes along one axis, bin after bin.
std::vector<Neighbours> samples_of(const Call& call, const float* box, int axis) {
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
  std::vector<Neighbours> samples(static_cast<std::size_t>(per_bin * bins));
  for (Index i = 0; i < std::ssize(samples); ++i) {
    const double point = edge(0) + (i + 0.5) * width / per_bin;
    if (point >= -1 && point <= size) {
      samples[i].find(std::max(std::min(point, size - 1.0), 0.0), size, Filter::linear,
                      Beyond::edge);
    }
  }
  return samples;
}

/// As the specification has it, a maximum is over each weighted pixel rather than over the samples.
void add_corners(Sampler& sampler, Index image, const std::array<Neighbours, 2>& axes) {
  for (int corner = 0; corner < 4; ++corner) {
    std::array<Neighbours, 2> pixel = axes;
    for (int axis = 0; axis < 2; ++axis) {
      pixel[axis].places[0] = axes[axis].places[(corner >> axis) & 1];
      pixel[axis].weights[0] = axes[axis].weights[(corner >> axis) & 1];
      pixel[axis].count /= 2;
    }
    sampler.add(image, pixel);
    sampler.end_sum();
  }
}

Tensor align_regions(const Call& call) {
  if (product(call.shape) == 0) return call.output();
  const bool takes_maximum = call.attributes.flag(kTakesMaximum);
  const Tensor boxes = call[1].dense(DType::float32);
  const Tensor images = take(arange(call[0].shape()[0]), call[2]);
  const Index bins = product(call.shape, 2);
  Sampler sampler(call.floating(0));
  std::vector<Tensor> regions;
  for (Index box = 0; box < call.shape[0]; ++box) {
    const std::vector<Neighbours> rows = samples_of(call, boxes.data<float>() + 4 * box, 0);
    const std::vector<Neighbours> columns = samples_of(call, boxes.data<float>() + 4 * box, 1);
    const Index down = std::ssize(rows) / call.shape[2];
    const Index across = std::ssize(columns) / call.shape[3];
    const auto image = static_cast<Index>(images.data<std::int64_t>()[box]);
    const bool keeps_apart = takes_maximum && down * across > 0;
    for (Index bin = 0; bin < bins; ++bin) {
      const auto own_rows = std::span(rows).subspan(bin / call.shape[3] * down, down);
      const auto own_columns = std::span(columns).subspan(bin % call.shape[3] * across, across);
      if (!keeps_apart) sampler.add_mean(image, own_rows, own_columns);
      for (Index i = 0; keeps_apart && i < down * across; ++i)
        add_corners(sampler, image, {own_rows[i / across], own_columns[i % across]});
    }
    const Tensor sums = sampler.compute();
    regions.push_back(keeps_apart ? max(reshape(sums, {bins, -1, call.shape[1]}), {1}) : sums);
  }
  return as_images(concat(regions), call);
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

Tensor convolve_deformed(const Call& call) {
  const Window window = Window::from(call.attributes, call.shape.size());
  const Index groups = call.attributes.integer(Window::kAttributeCount);
  const Index offset_groups = call.attributes.integer(Window::kAttributeCount + 1);
  const int axes = call.shape.size() - 2;
  const Dims& filters = call[1].shape();
  const Index taps = product(filters, 2);
  const Index area = product(call.shape, 2);
  Dims shape = call[0].shape();
  shape[0] *= offset_groups;
  shape[1] /= offset_groups;
  const Tensor offsets = call[2].dense(DType::float64);
  const Tensor mask = call.has(4) ? call[4].dense(DType::float64) : Tensor();
  Sampler sampler(reshape(call.floating(0), shape));
  std::array<Neighbours, kMaxRank> neighbours;
  for (Index row = 0; row < shape[0] * taps; ++row) {
    for (Index point = 0; point < area; ++point) {
      for (int axis = 0; axis < axes; ++axis) {
        const auto coordinate = [&](Index flat, const Dims& sizes) {
          const Index place = flat / product(sizes, axis + 3) % sizes[axis + 2];
          return static_cast<double>(place);
        };
        const double place = coordinate(point, call.shape) * window.strides[axis] +
                             coordinate(row, filters) * window.dilations[axis] -
                             window.before[axis] +
                             offsets.data<double>()[(row * axes + axis) * area + point];
        neighbours[axis].find(place, shape[axis + 2], Filter::linear, Beyond::zeros);
      }
      sampler.add(row / taps, std::span(neighbours).first(axes),
                  mask ? mask.data<double>()[row * area + point] : 1);
      sampler.end_sum();
    }
  }
  const Tensor columns =
      swap_axes(reshape(sampler.compute(), {shape[0], taps * area, shape[1]}), 1, 2);
  const Index depth = product(filters, 1);
  Tensor result = matmul(reshape(call.floating(1), {groups, filters[0] / groups, depth}),
                         reshape(columns, {call.shape[0], groups, depth, area}));
  if (call.has(3)) result = result + reshape(call[3], {groups, filters[0] / groups, 1});
  return reshape(result, call.shape).as(call.dtype);
}

constexpr Op kConvolveDeformed =
    private_op("deformConv", 3, 5, rules::first_floating, deformed_shape, convolve_deformed);

void lower_deform_conv(NodeImport& node) {
  node.out(node.apply(kConvolveDeformed, node.inputs(),
                      window_attributes(node).to_attributes(
                          {node.integer("group", 1), node.integer("offset_group", 1)})));
}

constexpr Lowering kTable[] = {
    {"AffineGrid", lower_affine_grid},
    {"DeformConv", lower_deform_conv},
    {"GridSample", lower_grid_sample},
    {"RoiAlign", lower_roi_align},
};

}  // namespace

Lowerings sampling_lowerings() { return kTable; }

}  // namespace fourlane::onnx
