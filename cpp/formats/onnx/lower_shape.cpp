// Operators that make, convert, rearrange and index tensors.

#include "formats/onnx/idioms.h"
#include "formats/onnx/schema.h"
#include "formats/onnx/tensors.h"
#include "ops/arithmetic.h"
#include "ops/arranging.h"
#include "ops/bitwise.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/reduction.h"
#include "ops/shaping.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

Tensor constant_value(NodeImport& node) {
  if (node.attribute("value_int") != nullptr)
    return Tensor::from({node.integer("value_int", 0)}, {});
  if (node.attribute("value_float") != nullptr)
    return Tensor::scalar(node.real("value_float", 0), DType::float32);
  if (const Message* list = node.attribute("value_ints"))
    return Tensor::integers(list->integers(AttributeProto::integers));
  if (const Message* list = node.attribute("value_floats")) return reals_of(*list);
  const Message* value = node.attribute("value");
  if (value == nullptr) fail(ErrorCode::unsupported, "only dense numeric constants are supported");
  return read_tensor(value->message(AttributeProto::tensor));
}

void lower_constant(NodeImport& node) {
  const Message* value = node.attribute("value");
  node.out(value != nullptr ? read_constant(node, value->message(AttributeProto::tensor))
                            : node.constant(constant_value(node)));
}

void lower_constant_of_shape(NodeImport& node) {
  const Tensor value = node.attribute("value") != nullptr ? reshape(constant_value(node), {})
                                                          : Tensor::scalar(0, DType::float32);
  node.out(node.apply(kExpand, {node.constant(value), node.in(0)}));
}

void lower_identity(NodeImport& node) { node.out(node.in(0)); }

void cast_to(NodeImport& node, DType dtype, bool is_four_bit) {
  // These two concern only 8-bit floats, which are refused.
  node.attribute("saturate");
  node.attribute("round_mode");
  Value* result = node.cast(node.in(0), dtype);
  if (is_four_bit) {
    Value* shift = node.constant(Tensor::scalar(4, dtype));
    result = node.apply(kRightShift, {node.apply(kLeftShift, {result, shift}), shift});
    result->type.is_four_bit = true;
  }
  node.out(result);
}

void lower_cast(NodeImport& node) {
  const std::int64_t code = node.required_attribute("to").integer(AttributeProto::integer);
  cast_to(node, read_dtype(code), is_four_bit(code));
}

void lower_cast_like(NodeImport& node) {
  cast_to(node, node.in(1)->type.dtype, node.in(1)->type.is_four_bit);
}

void lower_range(NodeImport& node) {
  node.attribute("stash_type");  // Ranges are always computed in float64.
  lower_directly(node);
}

void lower_shape(NodeImport& node) {
  node.out(node.sizes(node.in(0), node.integer("start", 0), node.integer("end", kMaxRank)));
}

void lower_size(NodeImport& node) { node.out(node.apply(kProd, {node.sizes(node.in(0))})); }

void lower_reshape(NodeImport& node) {
  node.out(node.apply(kReshape, node.inputs(), {node.integer("allowzero", 0) == 0}));
}

void lower_flatten(NodeImport& node) {
  node.out(flatten(node, node.in(0), node.integer("axis", 1)));
}

void lower_transpose(NodeImport& node) {
  Dims order;
  if (const Message* list = node.attribute("perm")) {
    for (const std::int64_t axis : list->integers(AttributeProto::integers))
      order.push_back(normalize_axis(axis, kMaxRank));
  }
  node.out(node.apply(kTranspose, {node.in(0)}, {order}));
}

void lower_squeeze(NodeImport& node) {
  node.out(node.apply(kSqueeze, {node.in(0), node.axes(13)}));
}

void lower_unsqueeze(NodeImport& node) {
  node.out(node.apply(kUnsqueeze, {node.in(0), node.list("axes", 1, 13)}));
}

void lower_with_axis(NodeImport& node) {
  node.out(node.apply(node.op(), node.inputs(), {node.integer("axis", 0)}));
}

void lower_gather_nd(NodeImport& node) {
  node.out(node.apply(kGatherNd, node.inputs(), {node.integer("batch_dims", 0)}));
}

void lower_slice(NodeImport& node) {
  constexpr bool kClampsLikeOnnx = true;
  node.out(node.apply(kSlice,
                      {node.in(0), node.list("starts", 1, 10), node.list("ends", 2, 10),
                       node.list("axes", 3, 10), node.optional_in(4)},
                      {kClampsLikeOnnx}));
}

void lower_split(NodeImport& node) {
  const std::int64_t axis = node.integer("axis", 0);
  const std::int64_t count = node.output_count();
  if (count == 0 || node.integer("num_outputs", count) != count)
    fail(ErrorCode::invalid_model, "num_outputs does not match the outputs");
  Value* lengths = node.list("split", 1, 13);
  Value* even_length = node.apply(
      kTruncDiv, {node.apply(kAdd, {node.size(node.in(0), axis), node.integers({count - 1})}),
                  node.integers({count})});
  std::vector<Value*> bounds{node.integers({0})};
  for (int part = 0; part < count; ++part) {
    Value* length =
        lengths != nullptr ? node.apply(kTake, {lengths, node.integers({part})}) : even_length;
    bounds.push_back(node.apply(kAdd, {bounds.back(), node.apply(kMaximum, {length, bounds[0]})}));
  }
  Value* x = node.in(0);
  if (lengths != nullptr || node.opset() < 18) {
    // This reshape fails unless the parts add up to the axis, and otherwise does nothing.
    Value* after = node.sizes(x, axis == -1 ? kMaxRank : axis + 1);
    x = node.apply(kReshape,
                   {x, node.apply(kConcat, {node.sizes(x, 0, axis), bounds.back(), after})});
  }
  for (int part = 0; part < count; ++part) {
    node.out(node.apply(kSlice, {x, bounds[part], bounds[part + 1], node.integers({axis})}), part);
  }
}

void lower_trilu(NodeImport& node) {
  node.out(node.apply(node.integer("upper", 1) != 0 ? kTriu : kTril, node.inputs()));
}

constexpr Lowering kTable[] = {
    {"Cast", lower_cast},
    {"CastLike", lower_cast_like},
    {"Concat", lower_with_axis, &kConcat},
    {"Constant", lower_constant},
    {"ConstantOfShape", lower_constant_of_shape},
    {"Expand", lower_directly, &kExpand},
    {"Flatten", lower_flatten},
    {"Gather", lower_with_axis, &kTake},
    {"GatherElements", lower_with_axis, &kGather},
    {"GatherND", lower_gather_nd},
    {"Identity", lower_identity},
    {"Range", lower_range, &kRange},
    {"Reshape", lower_reshape},
    {"Shape", lower_shape},
    {"Size", lower_size},
    {"Slice", lower_slice},
    {"Split", lower_split},
    {"Squeeze", lower_squeeze},
    {"Transpose", lower_transpose},
    {"Trilu", lower_trilu},
    {"Unsqueeze", lower_unsqueeze},
};

}  // namespace

Value* flatten(NodeImport& node, Value* x, std::int64_t axis) {
  const auto count = [&](std::int64_t begin, std::int64_t end) {
    return node.apply(kProd, {node.sizes(x, begin, end)}, {true});
  };
  return node.apply(kReshape, {x, node.apply(kConcat, {count(0, axis), count(axis, kMaxRank)})});
}

Lowerings shape_lowerings() { return kTable; }

}  // namespace fourlane::onnx
