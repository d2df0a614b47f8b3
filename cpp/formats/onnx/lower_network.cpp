// The layers of neural networks.

#include "formats/onnx/idioms.h"
#include "formats/onnx/tensors.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/einsum.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/statistics.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

void lower_gemm(NodeImport& node) {
  const auto is_batched = [&](int input) { return input == 0 && node.opset() >= 29; };
  const auto matrix = [&](int input, const char* flag) {
    Value* x = node.in(input);
    if (node.integer(flag, 0) == 0 || x->rank() == 1) return x;
    if (x->rank() < 0 && is_batched(input))
      fail(ErrorCode::unsupported, "{} needs an input of fixed rank", {flag});
    return node.apply(kTranspose, {x}, {x->rank() > 2 ? swapped_order(x->rank(), -2, -1) : Dims{}});
  };
  const auto scaled = [&](Value* x, double factor) {
    const DType dtype = promote_to_floating(x->type.dtype);
    return factor == 1 ? x : node.apply(kMul, {x, node.constant(Tensor::scalar(factor, dtype))});
  };
  for (const int input : {0, 1}) {
    const int rank = node.in(input)->rank();
    if (rank >= 0 && rank != 2 && !is_batched(input))
      fail(ErrorCode::invalid_model, "input {} has {} axes, not 2", {input, rank});
  }
  const double alpha = node.real("alpha", 1);
  Value* left = matrix(0, "transA");
  Value* result = scaled(
      node.apply(kMatmul, {alpha == 1 ? left : node.widen(left), matrix(1, "transB")}), alpha);
  const double beta = node.real("beta", 1);
  if (node.optional_in(2) != nullptr && beta != 0)
    result = node.apply(kAdd, {result, scaled(node.in(2), beta)});
  node.out(node.like_input(result));
}

void lower_einsum(NodeImport& node) {
  node.required_attribute("equation");
  node.out(node.apply(kEinsum, node.inputs(), einsum_attributes(node.text("equation", ""))));
}

/// (x). Attribute: the axis.
constexpr Op kHardmax =
    private_op("hardmax", 1, 1, rules::first_dtype, rules::first_shape, [](const Call& call) {
      const int axis = call.attributes.integer(0);
      return scatter(expand(zeros({}, call.dtype), call.shape), argmax(call[0], {axis}, true),
                     Tensor::scalar(1, call.dtype), axis);
    });

/// Before opset 13, these operators treat all the axes from `axis` on as one.
void lower_softmax(NodeImport& node) {
  Value* x = node.in(0);
  const std::int64_t axis = node.integer("axis", node.opset() < 13 ? 1 : -1);
  if (node.opset() >= 13 || axis == -1 || (axis >= 0 && axis == x->rank() - 1)) {
    node.out(node.apply(node.op(), {x}, {axis}));
  } else {
    node.out(node.apply(kReshape,
                        {node.apply(node.op(), {flatten(node, x, axis)}, {1}), node.sizes(x)}));
  }
}

void lower_norm(NodeImport& node) {
  node.attribute("stash_type");  // Statistics are never kept in less than float32.
  const Attributes attributes{node.integer("axis", -1), node.real("epsilon", 1e-5)};
  node.out(node.cast(node.apply(node.op(), node.inputs(), attributes), node.in(1)->type.dtype));
  if (node.output_count() == 1 || &node.op() != &kLayerNorm) return;
  Value* x = node.widen(node.in(0));
  Value* axes = axes_from(node, x, attributes.integer(0));
  const DType dtype = dtype_attribute(node, "stash_type", DType::float32);
  Value* variance = node.apply(
      kAdd, {node.apply(kVariance, {x, axes}, {true}), number_like(node, x, attributes.real(1))});
  node.out(node.cast(node.apply(kMean, {x, axes}, {true}), dtype), 1);
  node.out(node.cast(node.apply(kRsqrt, {variance}), dtype), 2);
}

constexpr Lowering kTable[] = {
    {"Einsum", lower_einsum},
    {"Gemm", lower_gemm},
    {"Hardmax", lower_softmax, &kHardmax},
    {"LayerNormalization", lower_norm, &kLayerNorm},
    {"LogSoftmax", lower_softmax, &kLogSoftmax},
    {"MatMul", lower_directly, &kMatmul},
    {"RMSNormalization", lower_norm, &kRmsNorm},
    {"Relu", lower_directly, &kRelu},
    {"Sigmoid", lower_directly, &kSigmoid},
    {"Softmax", lower_softmax, &kSoftmax},
    {"Tanh", lower_directly, &kTanh},
};

}  // namespace

Lowerings network_lowerings() { return kTable; }

}  // namespace fourlane::onnx
