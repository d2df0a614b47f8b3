#include "ops/convolution.h"

#include <numeric>

#include "ops/convolve.h"
#include "ops/creation.h"
#include "ops/fused_output.h"
#include "ops/matmul.h"
#include "ops/reduction.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

constexpr int kImage = kLeft;
constexpr int kFilters = kRight;
constexpr int kOutputPadding = kConvGroups + 1;
constexpr int kOutputSizes = kConvGroups + 2;

/// Checks the operands, and gives the first two sizes of the result.
Shape leading_sizes(const Operands& operands, bool is_transposed) {
  const Shape x = operands.shape(kImage);
  const Shape filters = operands.shape(kFilters);
  const int groups = operands.attributes.integer(kConvGroups);
  if (groups < 1) fail(ErrorCode::invalid_argument, "there cannot be {} groups", {groups});
  if (x.size() < 3 || x.size() != filters.size() ||
      differ(x[1], is_transposed ? filters[0] : filters[1] * groups) ||
      differ(filters[0] / groups * groups, filters[0])) {
    fail(ErrorCode::shape_mismatch, "the input {} does not fit the filters {} in {} groups",
         {x, filters, groups});
  }
  const Dim outputs = is_transposed ? filters[1] * groups : filters[0];
  if (operands.has(kBias) &&
      (operands.shape(kBias).size() != 1 || differ(operands.shape(kBias)[0], outputs))) {
    fail(ErrorCode::shape_mismatch, "the bias must be [{}], not {}",
         {outputs, operands.shape(kBias)});
  }
  return {x[0], outputs};
}

Shape plain_shape(const Operands& operands) {
  Shape shape = leading_sizes(operands, false);
  const Shape x = operands.shape(kImage);
  const Window window = conv_window(operands.attributes, operands.shape(kFilters));
  for (int axis = 2; axis < x.size(); ++axis)
    shape.push_back(window.output_size(axis - 2, x[axis]));
  return shape;
}

Tensor optional_input(const Call& call, int input) {
  return call.has(input) ? call[input] : Tensor();
}

Tensor run_conv(const Call& call) {
  const Window window = conv_window(call.attributes, to_shape(call[kFilters].shape()))
                            .fitted_to(call[kImage].shape());
  const Convolution convolution{window, call.attributes.integer(kConvGroups),
                                compute_type(call.dtype),
                                call.has(kResidual) ? plain_conv_shape(call) : call.shape};
  FusedOutput output(call, kConvActivation);
  if (output.fits(convolution.shape, 1))
    return convolve(convolution, call[kImage], call[kFilters], output).as_ordered(call.dtype);
  FusedOutput nothing;
  return output.apply_to(convolve(convolution, call[kImage], call[kFilters], nothing), 1)
      .as_ordered(call.dtype);
}

Dim unpadded_size(const Attributes& attributes, const Window& window, int axis, Dim input) {
  const Dims extra = attributes.list(kOutputPadding);
  if (extra.size() > 1 && extra.size() != window.size.size())
    fail(ErrorCode::invalid_argument, "the output padding {} must have one number per axis",
         {extra});
  return (input - 1) * window.strides[axis] + window.span(axis) +
         (extra.empty() ? 0 : checked_axis_size(extra[std::min(axis, extra.size() - 1)]));
}

Shape transposed_shape(const Operands& operands) {
  Shape shape = leading_sizes(operands, true);
  const Shape x = operands.shape(kImage);
  const Window window = conv_window(operands.attributes, operands.shape(kFilters));
  const Dims wanted = operands.attributes.list(kOutputSizes);
  if (!wanted.empty() && wanted.size() != window.size.size())
    fail(ErrorCode::invalid_argument, "the output sizes {} must be one per axis", {wanted});
  for (int axis = 0; axis < window.size.size(); ++axis) {
    const Dim size = unpadded_size(operands.attributes, window, axis, x[axis + 2]) -
                     window.before[axis] - window.after[axis];
    shape.push_back(!wanted.empty()                    ? wanted[axis]
                    : window.padding == Padding::given ? size
                                                       : x[axis + 2] * window.strides[axis]);
  }
  return shape;
}

/// The window of the convolution whose gradient this transposed convolution is.
Window transposed_window(const Attributes& attributes, const Dims& input, const Dims& filters,
                         const Dims& output) {
  Window window = conv_window(attributes, to_shape(filters));
  for (int axis = 0; window.padding != Padding::given && axis < window.size.size(); ++axis) {
    const Index total = checked_axis_size(std::max<std::int64_t>(
        unpadded_size(attributes, window, axis, input[axis + 2]).value() - output[axis + 2], 0));
    window.before[axis] =
        window.padding == Padding::same_extra_after ? total / 2 : total - total / 2;
  }
  window.padding = Padding::given;
  return window;
}

Tensor run_transposed(const Call& call) {
  const Window window =
      transposed_window(call.attributes, call[kImage].shape(), call[kFilters].shape(), call.shape);
  const Convolution convolution{window, call.attributes.integer(kConvGroups),
                                compute_type(call.dtype), call.shape};
  return convolve_transposed(convolution, call[kImage], call[kFilters], optional_input(call, kBias))
      .as_ordered(call.dtype);
}

// A convolution links three tensors: an image, filters and a response. Each follows from the other
// two by one of three ops, so these are each other's gradients, to any order.

extern const Op kFilterGradient;

struct Triple {
  Window window;
  int groups;
  Tensor image, filters, response;

  Tensor image_from(const Tensor& responses, const Tensor& weights) const {
    Dims sizes = image.shape();
    sizes.erase(0);
    sizes.erase(0);
    return apply(kConvTranspose, {&responses, &weights},
                 window.to_attributes({groups, Dims{}, sizes}));
  }

  Tensor filters_from(const Tensor& images, const Tensor& responses) const {
    return apply(kFilterGradient, {&images, &responses}, window.to_attributes({groups}));
  }

  Tensor response_from(const Tensor& images, const Tensor& weights) const {
    Window exact = window;
    for (int axis = 0; axis < exact.size.size(); ++axis) {
      const std::int64_t reach =
          std::int64_t{response.shape()[axis + 2] - 1} * exact.strides[axis] + exact.span(axis);
      exact.after[axis] = static_cast<Index>(
          std::max<std::int64_t>(reach - exact.before[axis] - image.shape()[axis + 2], 0));
    }
    Tensor result = conv(images, weights, {}, exact, groups);
    for (int axis = 2; axis < result.rank(); ++axis) {
      if (result.shape()[axis] > response.shape()[axis])
        result = slice(result, axis, 0, response.shape()[axis]);
    }
    return result;
  }
};

Tensor bias_gradient(const Tensor& cotangent) {
  Dims axes{0};
  for (int axis = 2; axis < cotangent.rank(); ++axis) axes.push_back(axis);
  return sum(cotangent, axes);
}

Tensor conv_gradient(const Backward& b) {
  if (b.has(kResidual) || !b.attributes.field(kConvActivation).empty())
    fail(ErrorCode::unsupported, "a fused output has no gradient");
  if (b.input == kBias) return bias_gradient(b.cotangent);
  const Window window =
      conv_window(b.attributes, to_shape(b[kFilters].shape())).fitted_to(b[kImage].shape());
  const Triple triple{window, b.attributes.integer(kConvGroups), b[kImage], b[kFilters], b.output};
  return b.input == kImage ? triple.image_from(b.cotangent, b[kFilters])
                           : triple.filters_from(b[kImage], b.cotangent);
}

Tensor transposed_gradient(const Backward& b) {
  if (b.input == kBias) return bias_gradient(b.cotangent);
  const Window window =
      transposed_window(b.attributes, b[kImage].shape(), b[kFilters].shape(), b.output.shape());
  const Triple triple{window, b.attributes.integer(kConvGroups), b.output, b[kFilters], b[kImage]};
  return b.input == kImage ? triple.response_from(b.cotangent, b[kFilters])
                           : triple.filters_from(b.cotangent, b[kImage]);
}

/// (image, response), with the attributes of a convolution whose padding is given.
constexpr Op kFilterGradient{
    .name = "filterGradient",
    .required_inputs = 2,
    .max_inputs = 2,
    .dtype = rules::floating,
    .shape =
        [](const Operands& operands) {
          Shape shape{operands.shape(1)[1],
                      operands.shape(0)[1] / operands.attributes.integer(kConvGroups)};
          for (const Index size : operands.attributes.list(0)) shape.push_back(size);
          return shape;
        },
    .run =
        [](const Call& call) {
          const Convolution convolution{Window::from(call.attributes, call.shape.size()),
                                        call.attributes.integer(kConvGroups),
                                        compute_type(call.dtype), call.shape};
          return correlate(convolution, call[0], call[1]).as_ordered(call.dtype);
        },
    .gradient =
        [](const Backward& b) {
          const Triple triple{Window::from(b.attributes, b.output.rank()),
                              b.attributes.integer(kConvGroups), b[0], b.output, b[1]};
          return b.input == 0 ? triple.image_from(b[1], b.cotangent)
                              : triple.response_from(b[0], b.cotangent);
        }};

}  // namespace

Window conv_window(const Attributes& attributes, const Shape& filters) {
  Window window = Window::from(attributes, filters.size());
  for (int axis = 2; axis < filters.size(); ++axis) {
    window.size[axis - 2] = static_cast<Index>(rules::require_number(filters[axis]));
    if (filters[axis] == 0)
      fail(ErrorCode::shape_mismatch, "the filters {} have no taps", {filters});
  }
  return window;
}

Dims plain_conv_shape(const Call& call) {
  return to_dims(plain_shape(TensorOperands(call.inputs, call.attributes)));
}

constexpr Op kConv{
    .name = "conv",
    .required_inputs = 2,
    .max_inputs = 4,
    .dtype = rules::floating,
    .shape =
        [](const Operands& operands) { return with_residual(operands, plain_shape(operands)); },
    .run = run_conv,
    .gradient = conv_gradient,
    .packable_input = kFilters};

constexpr Op kConvTranspose{.name = "convTranspose",
                            .required_inputs = 2,
                            .max_inputs = 3,
                            .dtype = rules::floating,
                            .shape = transposed_shape,
                            .run = run_transposed,
                            .gradient = transposed_gradient};

Family convolution_family() {
  static constexpr std::array kOps{&kConv, &kConvTranspose};
  return kOps;
}

}  // namespace fourlane::ops
