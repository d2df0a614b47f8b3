// Operators that resize, pad, crop and repeat.

#include "formats/onnx/idioms.h"
#include "ops/arithmetic.h"
#include "ops/arranging.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/padding.h"
#include "ops/reduction.h"
#include "ops/resize.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;
using Mapping = ResizeSettings::Mapping;
using Rounding = ResizeSettings::Rounding;

ResizeSettings::Mode resize_mode(NodeImport& node) {
  return static_cast<ResizeSettings::Mode>(choice(node, "mode", {"nearest", "linear", "cubic"}));
}

/// Also Resize before opset 11.
void lower_upsample(NodeImport& node) {
  Value* scales =
      node.opset() < 9 ? node.constant(reals_of(node.required_attribute("scales"))) : node.in(1);
  const ResizeSettings settings{resize_mode(node), Mapping::asymmetric, Rounding::by_direction};
  node.out(node.apply(kResize, {node.in(0), nullptr, scales}, settings.to_attributes()));
}

ResizeSettings resize_settings(NodeImport& node) {
  constexpr std::array kRoundings{Rounding::half_down, Rounding::half_up, Rounding::floor,
                                  Rounding::ceil};
  return {resize_mode(node),
          static_cast<Mapping>(
              choice(node, "coordinate_transformation_mode",
                     {"half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel",
                      "half_pixel_symmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
          kRoundings[choice(node, "nearest_mode",
                            {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})],
          node.integer("antialias", 0) != 0,
          node.integer("exclude_outside", 0) != 0,
          node.real("cubic_coeff_a", -0.75)};
}

/// An empty list counts as left out.
Value* list_input(NodeImport& node, int input) {
  Value* list = node.optional_in(input);
  return list != nullptr && list->type.shape && product(*list->type.shape) == 0 ? nullptr : list;
}

/// The two halves of a list of beginnings and ends, with a value for every axis of the input.
std::array<Value*, 2> halves(NodeImport& node, Value* list, Value* axes, double other_ends) {
  Value* middle = node.apply(kTruncDiv, {node.sizes(list), node.integers({2})});
  Value* model = node.cast(node.sizes(node.in(0)), list->type.dtype);
  return {spread(node, node.apply(kSlice, {list, node.integers({0}), middle}), axes,
                 filled_like(node, model, 0)),
          spread(node, node.apply(kSlice, {list, middle, node.sizes(list)}), axes,
                 filled_like(node, model, other_ends))};
}

void lower_resize(NodeImport& node) {
  if (node.opset() < 11) {
    lower_upsample(node);
    return;
  }
  Value* x = node.in(0);
  const ResizeSettings settings = resize_settings(node);
  const int policy =
      choice(node, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  Value* outside = node.number(node.real("extrapolation_value", 0));
  Value* axes = list_attribute(node, "axes");
  Value* sizes = list_input(node, 3);
  Value* scales = sizes == nullptr ? node.in(2) : nullptr;
  Value* shape = node.sizes(x);
  if (sizes != nullptr && policy != 0) {
    Value* before =
        node.cast(axes != nullptr ? node.apply(kTake, {shape, axes}) : shape, DType::float64);
    Value* scale = node.apply(policy == 1 ? kMin : kMax, {node.apply(kDiv, {sizes, before})});
    sizes = node.cast(node.apply(kMultiplyAdd, {before, scale, number_like(node, scale, 0.5)}),
                      DType::int64);
    scales = node.apply(kExpand, {scale, node.sizes(sizes)});
  }
  if (sizes != nullptr) sizes = spread(node, sizes, axes, shape);
  if (scales != nullptr)
    scales = spread(node, scales, axes, filled_like(node, node.cast(shape, scales->type.dtype), 1));
  if (settings.mapping != Mapping::cropped) {
    node.out(node.apply(kResize, {x, sizes, scales}, settings.to_attributes()));
    return;
  }
  const auto [starts, ends] = halves(node, node.in(1), axes, 1);
  Value* region = node.apply(kConcat, {starts, ends});
  const auto crop = [&](Value* image) {
    return node.apply(kResize, {image, sizes, scales, region}, settings.to_attributes());
  };
  node.out(node.apply(
      kWhere, {node.cast(crop(filled_like(node, x, 1)), DType::boolean), crop(x), outside}));
}

void lower_pad(NodeImport& node) {
  Value* pads = node.list("pads", 1, 11);
  if (pads == nullptr) fail(ErrorCode::invalid_model, "pads are missing");
  const auto [before, after] = halves(node, pads, node.optional_in(3), 0);
  Value* value = node.opset() < 11 ? node.number(node.real("value", 0)) : list_input(node, 2);
  const int mode = choice(node, "mode", {"constant", "edge", "reflect", "wrap"});
  constexpr std::array kModes{PadMode::edge, PadMode::reflect, PadMode::wrap};
  node.out(mode == 0 ? node.apply(kPad, {node.in(0), before, after, value})
                     : node.apply(kExtend, {node.in(0), before, after}, {kModes[mode - 1]}));
}

void lower_center_crop_pad(NodeImport& node) {
  Value* shape = node.sizes(node.in(0));
  Value* target =
      spread(node, node.cast(node.in(1), DType::int64), list_attribute(node, "axes"), shape);
  Value* growth = node.apply(kSub, {target, shape});
  Value* before = node.apply(kTruncDiv, {growth, node.integers({2})});
  node.out(node.apply(kPad, {node.in(0), before, node.apply(kSub, {growth, before})}));
}

/// Splits the input's axes as `parts`, reorders them, and merges them to `whole`.
void rearrange(NodeImport& node, const std::vector<Value*>& parts, const Dims& order,
               const std::vector<Value*>& whole) {
  Value* split = node.apply(kReshape, {node.in(0), node.apply(kConcat, parts)});
  node.out(
      node.apply(kReshape, {node.apply(kTranspose, {split}, {order}), node.apply(kConcat, whole)}));
}

struct Blocks {
  Value *side, *area, *batch, *channels, *height, *width;
  bool channels_come_first;

  explicit Blocks(NodeImport& node)
      : side(node.integers({checked_axis_size(required_integer(node, "blocksize"))})),
        area(node.apply(kMul, {side, side})),
        batch(node.size(node.in(0), 0)),
        channels(node.size(node.in(0), 1)),
        height(node.size(node.in(0), 2)),
        width(node.size(node.in(0), 3)),
        channels_come_first(choice(node, "mode", {"DCR", "CRD"}) == 1) {}
};

void lower_depth_to_space(NodeImport& node) {
  const auto [side, area, batch, channels, height, width, channels_come_first] = Blocks(node);
  Value* depth = node.apply(kTruncDiv, {channels, area});
  const std::vector whole{batch, depth, node.apply(kMul, {height, side}),
                          node.apply(kMul, {width, side})};
  if (channels_come_first) {
    rearrange(node, {batch, depth, side, side, height, width}, {0, 1, 4, 2, 5, 3}, whole);
  } else {
    rearrange(node, {batch, side, side, depth, height, width}, {0, 3, 4, 1, 5, 2}, whole);
  }
}

void lower_space_to_depth(NodeImport& node) {
  const auto [side, area, batch, channels, height, width, channels_come_first] = Blocks(node);
  Value* rows = node.apply(kTruncDiv, {height, side});
  Value* columns = node.apply(kTruncDiv, {width, side});
  rearrange(node, {batch, channels, rows, side, columns, side},
            channels_come_first ? Dims{0, 1, 3, 5, 2, 4} : Dims{0, 3, 5, 1, 2, 4},
            {batch, node.apply(kMul, {channels, area}), rows, columns});
}

constexpr Lowering kTable[] = {
    {"CenterCropPad", lower_center_crop_pad},
    {"DepthToSpace", lower_depth_to_space},
    {"Pad", lower_pad},
    {"Resize", lower_resize},
    {"SpaceToDepth", lower_space_to_depth},
    {"Tile", lower_directly, &kTile},
    {"Upsample", lower_upsample},
};

}  // namespace

Lowerings resizing_lowerings() { return kTable; }

}  // namespace fourlane::onnx
