#include "graph/edit.h"
#include "graph/passes/folding.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/passes/product.h"
#include "ops/arithmetic.h"
#include "ops/convolution.h"
#include "ops/indexing.h"
#include "ops/integer_products.h"
#include "ops/quantization.h"
#include "ops/shaping.h"

namespace fourlane::graph {
namespace {

enum DequantizeInput : std::uint8_t { kValues, kScale, kZeroPoint };

/// The node that makes `value` from 8-bit integers, if there is one.
const Node* dequantization_of(const Value* value) {
  const Node* node = produced_by(value, ops::kDequantize);
  if (node == nullptr || value->type.dtype != DType::float32) return nullptr;
  const DType dtype = node->inputs[kValues]->type.dtype;
  return (dtype == DType::int8 || dtype == DType::uint8) &&
                 node->inputs[kZeroPoint]->type.dtype == dtype
             ? node
             : nullptr;
}

bool has_one_scale(const Node& node) {
  return node.inputs[kScale]->rank() == 0 && node.inputs[kZeroPoint]->rank() == 0;
}

/// Moves a transpose or a lookup before the dequantisation of a weight, which then stays small.
void sink_dequantization(Program& program, Node& node) {
  const Node* source = dequantization_of(node.inputs[0]);
  if (source == nullptr || !is_weight_dequantization(*source) ||
      source->inputs[kValues]->rank() != node.inputs[0]->rank())
    return;
  Builder builder(program, node);
  std::vector<Value*> inputs = source->inputs;
  if (node.op == &ops::kTake) {
    if (!has_one_scale(*source)) return;
    inputs[kValues] = builder.apply(ops::kTake, {inputs[kValues], node.inputs[1]}, node.attributes);
  } else {
    if (!node.output()->type.shape) return;
    for (Value*& input : inputs) {
      if (input->rank() == 0) continue;
      Dims shape = input->constant.shape();
      while (shape.size() < node.output()->rank()) shape.insert(0, 1);
      input = apply_or_fold(builder, ops::kTranspose,
                            {builder.constant(reshape(input->constant, shape))}, node.attributes);
    }
  }
  commit(node, builder.apply(ops::kDequantize, inputs));
}

void use_integers(Program& program, Node& node, Product product) {
  const Node* left = dequantization_of(product.inputs[ops::kLeft]);
  const Node* right = dequantization_of(product.inputs[ops::kRight]);
  if (left == nullptr || right == nullptr || !has_one_scale(*left) ||
      !is_weight_dequantization(*right))
    return;
  const Dims& weight = right->inputs[kValues]->constant.shape();
  const bool is_convolution = product.is_convolution();
  if (is_convolution
          ? !ops::suits_integer_kernel(weight, product.attributes.integer(ops::kConvGroups))
          : weight.size() != 2)
    return;
  for (const int input : {kScale, kZeroPoint}) {
    const Tensor& parameter = right->inputs[input]->constant;
    const int skip = is_convolution ? weight.size() - 1 : 0;
    const bool is_per_column = parameter.rank() > skip && parameter.rank() <= weight.size() &&
                               parameter.shape().back(skip) == parameter.size() &&
                               parameter.size() == weight.back(skip);
    if (parameter.rank() > 0 && !is_per_column) return;
  }
  Builder builder(program, node);
  product.op = is_convolution ? &ops::kIntegerConv : &ops::kIntegerLinear;
  product.inputs = {
      left->inputs[kValues],
      right->inputs[kValues],
      product.inputs[ops::kBias],
      product.inputs[ops::kResidual],
      left->inputs[kZeroPoint],
      Product::as_vector(builder, right->inputs[kZeroPoint]),
      apply_or_fold(builder, ops::kMul,
                    {left->inputs[kScale], Product::as_vector(builder, right->inputs[kScale])})};
  commit(node, product.build(builder));
}

}  // namespace

bool is_weight_dequantization(const Node& node) {
  return (node.op == &ops::kDequantize || node.op == &ops::kDequantizeBlocks) &&
         size_of(node.inputs[kValues]->type.dtype) == 1 && node.inputs[kValues]->rank() > 1 &&
         node.output()->type.shape && std::ranges::all_of(node.inputs, [](const Value* input) {
           return static_cast<bool>(input->constant);
         });
}

void use_float_filters(Program& program, Node& node) {
  if (node.op != &ops::kIntegerConv || !may_fold(program)) return;
  const auto is_single = [&](int input) {
    const Value* value = node.input(input);
    return value != nullptr && value->type.shape && product(*value->type.shape) == 1;
  };
  const Value* filters = node.inputs[ops::kRight];
  if (!is_single(ops::kLeftZero) || !is_single(ops::kRightZero) || !is_single(ops::kProductScale) ||
      !filters->constant || !node.inputs[ops::kRightZero]->constant ||
      ops::suits_integer_kernel(filters->constant.shape(),
                                node.attributes.integer(ops::kConvGroups)))
    return;
  Builder builder(program, node);
  Value* x = builder.apply(
      ops::kDequantize,
      {node.inputs[ops::kLeft], node.inputs[ops::kProductScale], node.inputs[ops::kLeftZero]});
  // Differences of bytes are exact in float16.
  Value* centered = add_folded(
      builder,
      filters->constant.as(DType::float16) - node.inputs[ops::kRightZero]->constant.item<double>(),
      {node.inputs[ops::kRight]});
  commit(node, builder.apply(ops::kConv,
                             {x, centered, node.inputs[ops::kBias], node.inputs[ops::kResidual]},
                             node.attributes));
}

void fuse_quantized(Program& program, Node& node) {
  if (node.op == &ops::kTranspose || node.op == &ops::kTake)
    return sink_dequantization(program, node);
  if (const std::optional product = Product::of(node); product && !product->is_integer())
    use_integers(program, node, *product);
}

}  // namespace fourlane::graph
