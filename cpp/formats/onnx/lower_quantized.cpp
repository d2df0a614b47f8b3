// Quantisation, and the operators on quantised tensors. A QLinear operator is its float form
// between a dequantisation and a quantisation; a pass turns the products among them into integer
// ones. A 4-bit tensor is an 8-bit one that is marked as such.

#include <cmath>

#include "formats/onnx/forms.h"
#include "formats/onnx/idioms.h"
#include "formats/onnx/tensors.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/convolution.h"
#include "ops/indexing.h"
#include "ops/integer_products.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "ops/quantization.h"
#include "ops/reduction.h"

#include "ops/shaping.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

Value* in_shape(NodeImport& node, Value* x, const std::vector<std::int64_t>& shape) {
  return node.apply(kReshape, {x, node.integers(shape)});
}

Value* zero_of(NodeImport& node, DType dtype) { return node.constant(Tensor::scalar(0, dtype)); }

bool is_single(const Value* parameter) {
  return parameter->type.shape && product(*parameter->type.shape) == 1;
}

/// A scale or zero point, made to broadcast with `x`: it has one value, one per position of an
/// axis, or one per block along it.
Value* aligned(NodeImport& node, Value* parameter, Value* x, std::int64_t axis,
               std::int64_t block = 0) {
  if (is_single(parameter)) return in_shape(node, parameter, {});
  if (block > 0) {
    return node.apply(kTake,
                      {parameter, node.apply(kTruncDiv, {positions(node, node.size(x, axis)),
                                                         node.integers({block})})},
                      {axis});
  }
  return parameter->rank() > 1 ? parameter : along_axis(node, parameter, x, axis);
}

Value* dequantize(NodeImport& node, Value* x, Value* scale, Value* zero_point,
                  std::int64_t axis = -1, std::int64_t block = 0) {
  return node.apply(kDequantize, {x, aligned(node, scale, x, axis, block),
                                  zero_point != nullptr ? aligned(node, zero_point, x, axis, block)
                                                        : zero_of(node, x->type.dtype)});
}

/// The input at `first`, with the scale and zero point that follow it.
Value* dequantized_input(NodeImport& node, int first, std::int64_t axis = -1) {
  return dequantize(node, node.in(first), node.cast(node.in(first + 1), DType::float32),
                    node.optional_in(first + 2), axis);
}

Value* quantize(NodeImport& node, Value* x, Value* scale, Value* zero_point,
                bool is_four_bit = false) {
  const DType dtype = zero_point->type.dtype;
  if (!is_integer(dtype)) fail(ErrorCode::invalid_model, "cannot quantise to {}", {dtype});
  const auto [lowest, end] = integer_range(dtype, is_four_bit ? 4 : 0);
  Value* result = node.apply(kQuantize, {x, scale, zero_point}, {lowest, end - 1});
  result->type.is_four_bit = is_four_bit;
  return result;
}

/// `y`, quantised by the scale at input `first` and the zero point after it.
Value* requantized(NodeImport& node, Value* y, int first, int like) {
  Value* zero_point = node.optional_in(first + 1);
  return quantize(node, y, in_shape(node, node.in(first), {}),
                  zero_point != nullptr ? in_shape(node, zero_point, {})
                                        : zero_of(node, node.in(like)->type.dtype));
}

void give_quantized(NodeImport& node, Value* y, int first, int like = 0) {
  node.out(requantized(node, y, first, like));
}

void lower_quantize(NodeImport& node) {
  node.attribute("saturate");  // It concerns only 8-bit floats, which are refused.
  const std::int64_t axis = node.integer("axis", 1);
  const std::int64_t block = node.integer("block_size", 0);
  const std::int64_t code = node.integer("output_dtype", 0);
  const std::int64_t precision = node.integer("precision", 0);
  Value* given = node.optional_in(2);
  Value* x = node.in(0);
  Value* zero_point = given != nullptr ? aligned(node, given, x, axis, block)
                                       : zero_of(node, code != 0 ? read_dtype(code) : DType::uint8);
  Value* scale = aligned(node, node.in(1), x, axis, block);
  const DType division = precision != 0 ? read_dtype(precision) : scale->type.dtype;
  if (division != DType::float32) {
    x = node.apply(kDiv, {node.cast(x, division), node.cast(scale, division)});
    scale = node.constant(Tensor::scalar(1, division));
  }
  node.out(quantize(node, node.cast(x, division), scale, zero_point,
                    given != nullptr ? given->type.is_four_bit : is_four_bit(code)));
}

/// A 4-bit matrix in blocks along its rows, in the form that can stay 4-bit. Null if it is not one.
Value* as_blocks(NodeImport& node, std::int64_t axis, std::int64_t block) {
  Value* x = node.in(0);
  if (!x->type.is_four_bit || !x->constant || x->rank() != 2 || axis != 0 || block <= 0 ||
      x->constant.shape()[0] % block != 0)
    return nullptr;
  const Index depth = x->constant.shape()[0];
  const auto by_column = [&](Value* matrix) {
    return in_shape(node, node.apply(kTranspose, {matrix}),
                    {x->constant.shape()[1], depth / block, -1});
  };
  const auto made_unsigned = [&](Value* values) {
    return node.cast(node.apply(kAdd, {values, node.number(x->type.dtype == DType::int8 ? 8 : 0)}),
                     DType::uint8);
  };
  Value* zero_points = node.optional_in(2) != nullptr ? by_column(node.in(2)) : node.number(0);
  return node.apply(
      kDequantizeBlocks,
      {made_unsigned(by_column(x)), by_column(node.in(1)), made_unsigned(zero_points)}, {8, depth});
}

void lower_dequantize(NodeImport& node) {
  const std::int64_t axis = node.integer("axis", 1);
  const std::int64_t block = node.integer("block_size", 0);
  Value* result = as_blocks(node, axis, block);
  if (result == nullptr)
    result = dequantize(node, node.in(0), node.in(1), node.optional_in(2), axis, block);
  const std::int64_t output_type = node.integer("output_dtype", 0);
  node.out(output_type != 0 ? node.cast(result, read_dtype(output_type)) : result);
}

struct Quantized {
  Value *values, *scale, *zero_point;
};

Quantized quantize_dynamically(NodeImport& node, Value* x) {
  Value* range = node.apply(kQuantizationRange, {x});
  const auto part = [&](std::int64_t index) {
    return node.apply(kTake, {range, node.constant(Tensor::from({index}, {}))});
  };
  Value* scale = part(0);
  Value* zero_point = node.cast(part(1), DType::uint8);
  return {quantize(node, x, scale, zero_point), scale, zero_point};
}

void lower_dynamic_quantize(NodeImport& node) {
  const auto [values, scale, zero_point] = quantize_dynamically(node, node.in(0));
  node.out(values);
  node.out(scale, 1);
  node.out(zero_point, 2);
}

void lower_integer_product(NodeImport& node) {
  node.out(node.apply(
      node.op(),
      {node.in(0), node.in(1), nullptr, nullptr, node.optional_in(2), node.optional_in(3)},
      &node.op() == &kIntegerConv ? conv_attributes(node) : Attributes{}));
}

Value* scaled_product(NodeImport& node, const Quantized& a, const Quantized& b) {
  Value* sums = node.apply(kIntegerLinear,
                           {a.values, b.values, nullptr, nullptr, a.zero_point, b.zero_point});
  return node.apply(kMul, {node.cast(sums, DType::float32),
                           node.apply(kMul, {node.widen(a.scale), node.widen(b.scale)})});
}

void lower_dynamic_quantize_matmul(NodeImport& node) {
  node.out(added(node,
                 quantized_product(node, node.in(0), node.in(1), node.in(2), node.optional_in(3)),
                 node.optional_in(4)));
}

void lower_matmul_integer_to_float(NodeImport& node) {
  Value* row_scale = aligned(node, node.in(2), node.in(0), -2);
  Value* product = scaled_product(node, {node.in(0), row_scale, node.optional_in(4)},
                                  {node.in(1), node.in(3), node.optional_in(5)});
  node.out(node.cast(added(node, product, node.optional_in(6)), node.in(2)->type.dtype));
}

void lower_matmul_n_bits(NodeImport& node) {
  node.attribute("accuracy_level");  // It permits less than float32, but does not ask for it.
  const auto size = [&](const char* name) {
    return checked_axis_size(required_integer(node, name));
  };
  const std::int64_t bits = node.integer("bits", 4);
  const Index depth = size("K");
  const Index columns = size("N");
  if (size("block_size") == 0 || bits < 1 || bits > 8)
    fail(ErrorCode::invalid_model, "the block size or the bits are out of range");
  refuse_input(node, 4, "g_idx");
  const Index blocks = divide_up(depth, size("block_size"));
  Value* zero_points = node.optional_in(3);
  if (zero_points == nullptr) {
    zero_points = node.constant(Tensor::scalar(1 << (bits - 1), DType::uint8));
  } else {
    if (zero_points->type.dtype == DType::uint8) {
      zero_points = node.apply(kUnpackBits, {in_shape(node, zero_points, {columns, -1})}, {bits});
      zero_points = node.apply(
          kSlice, {zero_points, node.integers({0}), node.integers({blocks}), node.integers({1})});
    }
    zero_points = in_shape(node, zero_points, {columns, blocks, 1});
  }
  Value* bytes = in_shape(node, node.in(1), {columns, blocks, size("block_size") * bits / 8});
  Value* weight = node.apply(kDequantizeBlocks,
                             {bytes, in_shape(node, node.in(2), {columns, blocks, 1}), zero_points},
                             {bits, depth});
  node.out(added(node, node.apply(kMatmul, {node.in(0), weight}), node.optional_in(5)));
}

/// Only what is gathered is dequantised, unless the blocks run along the same axis.
void lower_gather_block_quantized(NodeImport& node) {
  const int rank = fixed_rank(node.in(0), "the data");
  const int gathered = normalize_axis(node.integer("gather_axis", 0), rank);
  int blocked = normalize_axis(node.integer("quantize_axis", 1), rank);
  const std::int64_t bits = node.integer("bits", 4);
  const std::int64_t block = node.integer("block_size", 128);
  const bool is_packed = !node.in(0)->type.is_four_bit;
  if (block < 1 || bits < 1 || bits > 8 || (is_packed && blocked != rank - 1))
    fail(ErrorCode::invalid_model, "the block size, bits or axis are out of range");
  const bool gathers_first = gathered != blocked;
  const auto gather = [&](Value* table) {
    return node.apply(kTake, {table, node.in(1)}, {gathered});
  };
  const auto operand = [&](int input) {
    Value* values = gathers_first ? gather(node.in(input)) : node.in(input);
    return is_packed && input != 2 ? node.apply(kUnpackBits, {values}, {bits}) : values;
  };
  if (blocked > gathered) blocked -= rank;
  Value* zero_points =
      node.optional_in(3) != nullptr ? operand(3) : node.number(is_packed ? 1 << (bits - 1) : 0);
  Value* result = dequantize(node, operand(0), operand(2), zero_points, blocked, block);
  node.out(gathers_first ? result : gather(result));
}

/// An int32 bias, which has the scale of the product.
Value* dequantized_bias(NodeImport& node, int input) {
  if (node.optional_in(input) == nullptr) return nullptr;
  return dequantize(node, node.in(input), node.apply(kMul, {node.in(1), node.in(4)}), nullptr);
}

void lower_qlinear_matmul(NodeImport& node) {
  give_quantized(
      node, node.apply(kMatmul, {dequantized_input(node, 0, -2), dequantized_input(node, 3)}), 6);
}

void lower_qlinear_conv(NodeImport& node) {
  give_quantized(node,
                 node.apply(kConv,
                            {dequantized_input(node, 0), dequantized_input(node, 3, 0),
                             dequantized_bias(node, 8)},
                            conv_attributes(node)),
                 6);
}

void lower_qgemm(NodeImport& node) {
  const bool flips_right = node.integer("transB", 0) != 0;
  Value* left = dequantized_input(node, 0);
  Value* right = dequantized_input(node, 3, flips_right ? 0 : 1);
  Value* y =
      node.apply(kMatmul, {node.integer("transA", 0) != 0 ? node.apply(kTranspose, {left}) : left,
                           flips_right ? node.apply(kTranspose, {right}) : right});
  y = added(node, y, dequantized_bias(node, 6));
  if (const double alpha = node.real("alpha", 1); alpha != 1)
    y = node.apply(kMul, {y, node.constant(Tensor::scalar(alpha, DType::float32))});
  if (node.optional_in(7) == nullptr) return node.out(y);
  give_quantized(node, y, 7);
}

void lower_qlinear_binary(NodeImport& node) {
  give_quantized(
      node, node.apply(node.op(), {dequantized_input(node, 0), dequantized_input(node, 3)}), 6);
}

void lower_qlinear_sigmoid(NodeImport& node) {
  give_quantized(node, node.apply(kSigmoid, {dequantized_input(node, 0)}), 3);
}

void lower_qlinear_leaky_relu(NodeImport& node) {
  give_quantized(
      node,
      node.apply(kLeakyRelu,
                 {dequantized_input(node, 0),
                  node.constant(Tensor::scalar(node.real("alpha", 0.01), DType::float32))}),
      3);
}

void lower_qlinear_softmax(NodeImport& node) {
  const std::int64_t axis = node.integer("axis", -1);
  Value* x = dequantized_input(node, 0);
  const bool is_flat = required_integer(node, "opset") < 13;
  give_quantized(
      node,
      is_flat ? node.apply(kReshape,
                           {node.apply(kSoftmax, {flatten(node, x, axis)}, {1}), node.sizes(x)})
              : node.apply(kSoftmax, {x}, {axis}),
      3);
}

void lower_qlinear_concat(NodeImport& node) {
  std::vector<Value*> parts;
  for (int first = 2; first < std::ssize(node.inputs()); first += 3)
    parts.push_back(requantized(node, dequantized_input(node, first), 0, 2));
  node.out(node.apply(kConcat, parts, {required_integer(node, "axis")}));
}

void lower_qlinear_where(NodeImport& node) {
  give_quantized(
      node,
      node.apply(kWhere, {node.in(0), dequantized_input(node, 1), dequantized_input(node, 4)}), 7,
      1);
}

void lower_qlinear_pool(NodeImport& node) {
  Value* x = dequantized_input(node, 0);
  const int rank = x->rank();
  const bool is_channel_last = node.integer("channels_last", 0) != 0;
  if (rank < 3) fail(ErrorCode::unsupported, "the input must have a fixed rank of at least 3");
  std::vector<std::int64_t> axes;
  Dims to_first{0, rank - 1};
  Dims to_last{0};
  for (int axis = 2; axis < rank; ++axis) {
    axes.push_back(axis);
    to_first.push_back(axis - 1);
    to_last.push_back(axis);
  }
  to_last.push_back(1);
  if (is_channel_last) x = node.apply(kTranspose, {x}, {to_first});
  x = &node.op() == &kMean
          ? node.apply(kMean, {x, node.integers(axes)}, {true})
          : node.apply(
                kAveragePool, {x},
                window_attributes(node).to_attributes({node.integer("count_include_pad", 0) != 0}));
  give_quantized(node, is_channel_last ? node.apply(kTranspose, {x}, {to_last}) : x, 3);
}

constexpr Lowering kTable[] = {
    {"ConvInteger", lower_integer_product, &kIntegerConv},
    {"DequantizeLinear", lower_dequantize},
    {"DynamicQuantizeLinear", lower_dynamic_quantize},
    {"MatMulInteger", lower_integer_product, &kIntegerLinear},
    {"QLinearConv", lower_qlinear_conv},
    {"QLinearMatMul", lower_qlinear_matmul},
    {"QuantizeLinear", lower_quantize},
    {"com.microsoft.DequantizeLinear", lower_dequantize},
    {"com.microsoft.DynamicQuantizeMatMul", lower_dynamic_quantize_matmul},
    {"com.microsoft.GatherBlockQuantized", lower_gather_block_quantized},
    {"com.microsoft.MatMulIntegerToFloat", lower_matmul_integer_to_float},
    {"com.microsoft.MatMulNBits", lower_matmul_n_bits},
    {"com.microsoft.QGemm", lower_qgemm},
    {"com.microsoft.QLinearAdd", lower_qlinear_binary, &kAdd},
    {"com.microsoft.QLinearAveragePool", lower_qlinear_pool, &kAveragePool},
    {"com.microsoft.QLinearConcat", lower_qlinear_concat},
    {"com.microsoft.QLinearGlobalAveragePool", lower_qlinear_pool, &kMean},
    {"com.microsoft.QLinearLeakyRelu", lower_qlinear_leaky_relu},
    {"com.microsoft.QLinearMul", lower_qlinear_binary, &kMul},
    {"com.microsoft.QLinearSigmoid", lower_qlinear_sigmoid},
    {"com.microsoft.QLinearSoftmax", lower_qlinear_softmax},
    {"com.microsoft.QLinearWhere", lower_qlinear_where},
    {"com.microsoft.QuantizeLinear", lower_quantize},
};

}  // namespace

Value* quantized_product(NodeImport& node, Value* x, Value* weight, Value* scale,
                         Value* zero_point) {
  return scaled_product(node, quantize_dynamically(node, x), {weight, scale, zero_point});
}

Lowerings quantized_lowerings() { return kTable; }

}  // namespace fourlane::onnx
