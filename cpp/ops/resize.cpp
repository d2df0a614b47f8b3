#include "ops/resize.h"

#include <cmath>

#include <ranges>
#include "ops/arithmetic.h"
#include "ops/indexing.h"
#include "ops/registry.h"
#include "ops/resampling.h"
#include "ops/rules.h"
#include "ops/unary.h"

namespace fourlane::ops {
namespace {

enum ResizeInput : std::uint8_t { kImage, kSizes, kScales, kRegion };
using Mode = ResizeSettings::Mode;
using Mapping = ResizeSettings::Mapping;
using Rounding = ResizeSettings::Rounding;

ResizeSettings settings_of(const Attributes& attributes) {
  return {static_cast<Mode>(attributes.integer(0)),
          static_cast<Mapping>(attributes.integer(1)),
          static_cast<Rounding>(attributes.integer(2)),
          attributes.flag(3),
          attributes.flag(4),
          attributes.real(5)};
}

Shape resized_shape(const Operands& operands) {
  const Shape input = operands.shape(kImage);
  if (!operands.has(kSizes) && !operands.has(kScales))
    fail(ErrorCode::invalid_argument, "needs sizes or scales");
  for (const int list : {kSizes, kScales}) {
    if (operands.has(list) && differ(product(operands.shape(list)), input.size())) {
      fail(ErrorCode::shape_mismatch, "needs a size or scale for each axis of {}", {input});
    }
  }
  if (operands.has(kRegion) && differ(product(operands.shape(kRegion)), 2 * input.size()))
    fail(ErrorCode::shape_mismatch, "needs a start and an end for each axis of {}", {input});
  Shape shape = operands.has(kSizes) ? operands.integers(kSizes)
                                     : Shape::filled(input.size(), Dim::unknown());
  const Tensor* scales = operands.has(kScales) ? operands.tensor(kScales) : nullptr;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const double scale = scales != nullptr ? scales->to_vector<double>()[axis] : 1;
    if (std::isnan(scale) || scale <= 0 || scale > kMaxAxisSize)
      fail(ErrorCode::invalid_argument, "scales must be positive and finite");
    if (!operands.has(kSizes) && scales != nullptr) {
      if (scale == std::floor(scale)) shape[axis] = input[axis] * static_cast<std::int64_t>(scale);
      // In float32, where a scale such as 0.6 gives the size that its author meant.
      else if (input[axis].is_number())
        shape[axis] = static_cast<std::int64_t>(static_cast<float>(input[axis].value()) *
                                                static_cast<float>(scale));
    }
    if (input[axis] == 0 && differ(shape[axis], 0))
      fail(ErrorCode::shape_mismatch, "cannot resize the empty {} to {}", {input, shape});
  }
  return shape;
}

struct Axis {
  double input, output;
  /// The scale is `stretched / original`, kept apart so that exact positions stay exact.
  double stretched, original;
  double start = 0, end = 1;

  bool operator==(const Axis&) const = default;

  double source_of(double position, Mapping mapping) const {
    const double centre = (position + 0.5) * original / stretched;
    switch (mapping) {
      case Mapping::align_corners: return output > 1 ? position * (input - 1) / (output - 1) : 0;
      case Mapping::cropped:
        return output > 1
                   ? start * (input - 1) + position * (end - start) * (input - 1) / (output - 1)
                   : (start + end) * (input - 1) / 2;
      case Mapping::asymmetric: return position * original / stretched;
      case Mapping::pytorch_half_pixel: return output > 1 ? centre - 0.5 : 0;
      case Mapping::half_pixel_symmetric:
        return centre - 0.5 + (input - output * original / stretched) / 2;
      case Mapping::shifted: return centre;
      default: return centre - 0.5;
    }
  }

  Index clamped(double position) const {
    return static_cast<Index>(std::clamp(position, 0.0, input - 1));
  }
};

double rounded(double position, Rounding rounding) {
  switch (rounding) {
    case Rounding::floor: return std::floor(position);
    case Rounding::ceil: return std::ceil(position);
    case Rounding::half_down: return std::ceil(position - 0.5);
    default: return std::floor(position + 0.5);
  }
}

void add_output(const ResizeSettings& settings, const Axis& axis, double position,
                kernels::Taps& taps) {
  const double source = axis.source_of(position, settings.mapping);
  const bool is_inside = source >= 0 && source <= axis.input - 1;
  if (settings.mapping == Mapping::cropped && !is_inside) {
    taps.finish_output();
    return;
  }
  if (settings.mode == Mode::nearest) {
    Rounding rounding = settings.rounding;
    if (rounding == Rounding::by_direction)
      rounding = axis.stretched < axis.original ? Rounding::ceil : Rounding::floor;
    taps.add(axis.clamped(rounded(source, rounding)), 1);
  } else if (settings.mode == Mode::area) {
    const auto end = static_cast<Index>(std::ceil((position + 1) * axis.input / axis.output));
    for (auto tap = static_cast<Index>(position * axis.input / axis.output); tap < end; ++tap)
      taps.add(tap, 1);
  } else {
    const double width =
        settings.antialias ? std::clamp(axis.original / axis.stretched, 1.0, 2 * axis.input) : 1;
    const double reach = (settings.mode == Mode::linear ? 1 : 2) * width;
    for (auto tap = static_cast<std::int64_t>(std::floor(source - reach)) + 1;
         static_cast<double>(tap) < source + reach; ++tap) {
      const auto place = static_cast<double>(tap);
      const double distance = std::abs(place - source) / width;
      const double weight = settings.mode == Mode::linear
                                ? std::max(1 - distance, 0.0)
                                : kernels::cubic_weight(distance, settings.cubic_coefficient);
      if (weight != 0 && (!settings.excludes_outside || (tap >= 0 && place < axis.input)))
        taps.add(axis.clamped(place), weight);
    }
  }
  const std::span weights = std::span(taps.weights).subspan(taps.starts.back());
  double total = 0;
  for (const double weight : weights) total += weight;
  if (total != 1) {
    for (double& weight : weights) weight /= total;
  }
  taps.finish_output();
}

AxisTaps resizing_taps(const Call& call, const Dims& input, const Dims& output) {
  const ResizeSettings settings = settings_of(call.attributes);
  AxisTaps all;
  all.reserve(input.size());
  Axis previous{};
  for (int number = 0; number < input.size(); ++number) {
    const auto from = static_cast<double>(input[number]);
    const auto to = static_cast<double>(output[number]);
    Axis axis = call.has(kScales) ? Axis{from, to, call[kScales].to_vector<double>()[number], 1}
                                  : Axis{from, to, to, from};
    if (call.has(kRegion)) {
      const std::vector<double> region = call[kRegion].to_vector<double>();
      axis.start = region[number];
      axis.end = region[input.size() + number];
    }
    if (axis.stretched == axis.original && from == to && axis.start == 0 && axis.end == 1) continue;
    // The axes of a square image share their taps.
    if (!all.empty() && axis == previous) {
      all.push_back({number, all.back().taps});
      continue;
    }
    previous = axis;
    all.push_back({number, {}});
    kernels::Taps& taps = all.back().taps;
    taps.reserve(input[number], output[number]);
    for (Index position = 0; position < output[number]; ++position)
      add_output(settings, axis, static_cast<double>(position), taps);
  }
  return all;
}

bool only_selects(const ResizeSettings& settings) {
  return settings.mode == Mode::nearest && settings.mapping != Mapping::cropped;
}

/// Moves elements without converting them.
Tensor take_nearest(Tensor x, const AxisTaps& mixes) {
  for (const auto& mix : std::views::reverse(mixes)) {
    const std::vector<Index>& sources = mix.taps.sources;
    x = take(x, Tensor::integers(std::vector<std::int64_t>(sources.begin(), sources.end())),
             mix.axis);
  }
  return x;
}

Tensor run_resize(const Call& call) {
  AxisTaps mixes = resizing_taps(call, call[kImage].shape(), call.shape);
  if (call.dtype != DType::float32 && !mixes.empty() && only_selects(settings_of(call.attributes)))
    return take_nearest(call[kImage], mixes);
  const Tensor values = resample(call[kImage], std::move(mixes));
  if (is_floating(call.dtype)) return values.as_ordered(call.dtype);
  // A cubic filter overshoots, which must not wrap around.
  const auto [lowest, end] = integer_range(call.dtype);
  return clip(round(values), lowest, end - 1).as_ordered(call.dtype);
}

constexpr Op kResizeAdjoint = adjoint_op<resizing_taps, kResize>("resizeGradient");

}  // namespace

constexpr Op kResize{
    .name = "resize",
    .required_inputs = 1,
    .max_inputs = 4,
    .dtype = rules::first_dtype,
    .shape = resized_shape,
    .run = run_resize,
    .gradient = [](const Backward& b) { return gradient_through_adjoint(b, kResizeAdjoint); }};

Family resize_family() {
  static constexpr std::array kOps{&kResize};
  return kOps;
}

}  // namespace fourlane::ops
