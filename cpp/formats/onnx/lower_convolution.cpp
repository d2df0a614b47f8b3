// Convolution, and the batch norm that folds into it.

#include "formats/onnx/idioms.h"
#include "formats/onnx/lowering.h"
#include "formats/onnx/schema.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/arranging.h"
#include "ops/convolution.h"
#include "ops/phases.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/statistics.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

void lower_conv(NodeImport& node) {
  node.out(node.apply(kConv, node.inputs(), conv_attributes(node)));
}

void lower_fused_conv(NodeImport& node) {
  Value* x =
      node.apply(kConv, {node.in(0), node.in(1), node.optional_in(2)}, conv_attributes(node));
  if (node.optional_in(3) != nullptr) x = node.apply(kAdd, {x, node.in(3)});
  const std::string_view activation = node.text("activation", "");
  const Message* list = node.attribute("activation_params");
  const Storage parameters =
      list != nullptr ? list->fixed_width(AttributeProto::reals, 4) : Storage(0);
  const auto parameter = [&](Index index) {
    if (index >= parameters.size() / 4)
      fail(ErrorCode::invalid_model, "{} needs more parameters", {activation});
    return node.number(parameters.data<float>()[index]);
  };
  if (activation == "Relu" || activation == "Tanh" || activation == "Sigmoid") {
    x = node.apply(activation == "Relu" ? kRelu : activation == "Tanh" ? kTanh : kSigmoid, {x});
  } else if (activation == "LeakyRelu") {
    x = node.apply(kLeakyRelu, {x, parameter(0)});
  } else if (activation == "Clip") {
    x = node.apply(kClip, {x, parameter(0), parameter(1)});
  } else if (activation == "HardSigmoid") {
    x = node.apply(kClip, {node.apply(kMultiplyAdd, {x, parameter(0), parameter(1)}),
                           node.number(0), node.number(1)});
  } else if (!activation.empty()) {
    fail(ErrorCode::unsupported, "activation \"{}\" is not supported", {activation});
  }
  node.out(x);
}

/// (filters). Attribute: the strides.
constexpr Op kMergePhases = private_op(
    "mergePhases", 1, 1, rules::first_dtype,
    [](const Operands& operands) {
      const Dims strides = operands.attributes.list(0);
      Shape shape = operands.shape(0);
      shape[0] = std::exchange(shape[1], shape[0]) * product(strides);
      for (int axis = 2; axis < shape.size(); ++axis) shape[axis] = shape[axis] / strides[axis - 2];
      return shape;
    },
    [](const Call& call) { return merge_phases(call[0], call.attributes.list(0)); });

/// (x). Attributes: the strides; what is cropped before; what is cropped after.
constexpr Op kInterleavePhases = private_op(
    "interleavePhases", 1, 1, rules::first_dtype,
    [](const Operands& operands) {
      const Attributes& lists = operands.attributes;
      Shape shape = operands.shape(0);
      shape[1] = shape[1] / product(lists.list(0));
      for (int axis = 0; axis + 2 < shape.size(); ++axis) {
        shape[axis + 2] =
            shape[axis + 2] * lists.list(0)[axis] - lists.list(1)[axis] - lists.list(2)[axis];
      }
      return shape;
    },
    [](const Call& call) {
      const Attributes& lists = call.attributes;
      return interleave_phases(call[0], lists.list(0), lists.list(1), lists.list(2));
    });

/// As a plain convolution, whose filters are packed at load. Null unless the phases merge.
Value* convolve_merged(NodeImport& node, const Window& given) {
  const std::optional<Shape>& filters = node.in(1)->type.shape;
  if (given.padding != Padding::given || !filters || node.inputs().size() > 3 ||
      !std::ranges::all_of(*filters, [](Dim size) { return size.is_number(); }))
    return nullptr;
  Window window = conv_window(given.to_attributes(), *filters);
  const Dims extra = sizes_attribute(node, "output_padding");
  if (!extra.empty() && extra.size() != window.size.size()) return nullptr;
  for (int axis = 0; axis < extra.size(); ++axis)
    window.after[axis] -= checked_axis_size(extra[axis]);
  const std::optional phases = MergedPhases::of(window, node.integer("group", 1));
  if (!phases) return nullptr;
  Value* bias = node.optional_in(2);
  if (bias != nullptr) bias = node.apply(kTile, {bias, node.integers({product(window.strides)})});
  Value* merged = node.apply(
      kConv, {node.in(0), node.apply(kMergePhases, {node.in(1)}, {window.strides}), bias},
      phases->window.to_attributes({1}));
  return node.apply(kInterleavePhases, {merged}, {window.strides, phases->before, phases->after});
}

void lower_conv_transpose(NodeImport& node) {
  Window window = window_attributes(node);
  Dims sizes = sizes_attribute(node, "output_shape");
  while (node.in(1)->rank() > 2 && sizes.size() > node.in(1)->rank() - 2) sizes.erase(0);
  if (!sizes.empty() && window.padding == Padding::given)
    window.padding = Padding::same_extra_before;
  if (Value* merged = sizes.empty() ? convolve_merged(node, window) : nullptr)
    return node.out(merged);
  node.out(node.apply(kConvTranspose, node.inputs(),
                      window.to_attributes({node.integer("group", 1),
                                            sizes_attribute(node, "output_padding"), sizes})));
}

void lower_batch_norm(NodeImport& node) {
  const bool is_training = node.integer("training_mode", 0) != 0;
  const double momentum = node.real("momentum", 0.9);
  const bool is_per_channel = node.integer("spatial", 1) != 0;
  Value* x = node.widen(node.in(0));
  const auto input = [&](int index) { return node.cast(node.in(index), x->type.dtype); };
  const auto number = [&](double value) { return number_like(node, x, value); };
  Value* others = node.apply(kConcat, {node.integers({0}), axes_from(node, x, 2)});
  Value* mean = is_training ? node.apply(kMean, {x, others}) : input(3);
  Value* variance = is_training ? node.apply(kVariance, {x, others}) : input(4);
  if (is_training) {
    node.out(
        node.cast(node.apply(kLerp, {mean, input(3), number(momentum)}), node.in(3)->type.dtype),
        1);
    node.out(node.cast(node.apply(kLerp, {variance, input(4), number(momentum)}),
                       node.in(4)->type.dtype),
             2);
  }
  Value* scale = node.apply(
      kDiv,
      {input(1),
       node.apply(kSqrt, {node.apply(kAdd, {variance, number(node.real("epsilon", 1e-5))})})});
  Value* shift = node.apply(kSub, {input(2), node.apply(kMul, {mean, scale})});
  const auto aligned = [&](Value* vector) {
    return is_per_channel ? along_axis(node, vector, x, 1) : vector;
  };
  node.out(
      node.like_input(node.apply(kAdd, {node.apply(kMul, {x, aligned(scale)}), aligned(shift)})));
}

constexpr Lowering kTable[] = {
    {"BatchNormalization", lower_batch_norm},
    {"Conv", lower_conv},
    {"ConvTranspose", lower_conv_transpose},
    {"com.microsoft.FusedConv", lower_fused_conv},
};

}  // namespace

Attributes conv_attributes(NodeImport& node) {
  return window_attributes(node).to_attributes({node.integer("group", 1)});
}

Lowerings convolution_lowerings() { return kTable; }

}  // namespace fourlane::onnx
