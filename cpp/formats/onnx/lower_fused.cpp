// The norms, activations and products that ONNX Runtime's optimiser fuses. They are taken apart
// here, and the graph's passes fuse them again as suits this engine.

#include "formats/onnx/forms.h"
#include "formats/onnx/idioms.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

constexpr double kBertEpsilon = 1e-12;

Value* mean_over(NodeImport& node, Value* x, Value* axes) {
  return node.apply(kMean, {x, axes}, {true});
}

Value* inverse_root_mean_square(NodeImport& node, Value* x, Value* axes, double epsilon) {
  Value* mean = mean_over(node, node.apply(kSquare, {x}), axes);
  return node.apply(kRsqrt, {added(node, mean, number_like(node, x, epsilon))});
}

void lower_simplified_norm(NodeImport& node) {
  limit_inputs(node, 2);
  node.attribute("stash_type");  // Statistics are never kept in less than float32.
  const std::int64_t axis = node.integer("axis", -1);
  const double epsilon = node.real("epsilon", 1e-5);
  Value* x = node.in(0);
  node.out(
      node.cast(node.apply(kRmsNorm, {x, node.in(1)}, {axis, epsilon}), node.in(1)->type.dtype));
  if (!node.wants_output(1)) return;
  const int rank = fixed_rank(x, "the input");
  std::vector<std::int64_t> axes;
  for (int next = normalize_axis(axis, rank); next < rank; ++next) axes.push_back(next);
  node.out(inverse_root_mean_square(node, node.widen(x), node.integers(axes), epsilon), 1);
}

void lower_skip_norm(NodeImport& node) {
  const bool centers = &node.op() == &kLayerNorm;
  const int bias = centers ? 4 : 3;
  limit_inputs(node, bias + 1);
  const double epsilon = node.real("epsilon", kBertEpsilon);
  Value* sum = added(node, added(node, node.widen(node.in(0)), node.optional_in(bias)), node.in(1));
  node.out(node.like_input(node.apply(
      node.op(), {sum, node.in(2), centers ? node.optional_in(3) : nullptr}, {-1, epsilon})));
  Value* axes = node.integers({-1});
  Value* mean = mean_over(node, sum, axes);
  node.out(mean, 1);
  node.out(
      inverse_root_mean_square(node, centers ? node.apply(kSub, {sum, mean}) : sum, axes, epsilon),
      2);
  node.out(node.like_input(sum), 3);
}

void lower_embed_norm(NodeImport& node) {
  limit_inputs(node, 9);
  node.attribute("mask_index_type");  // It says only whether the second output is used.
  Value* ids = node.in(0);
  const DType dtype = node.in(2)->type.dtype;
  const auto rows = [&](int table, Value* indices) {
    return node.widen(node.apply(kTake, {node.in(table), indices}));
  };
  Value* places = node.optional_in(8) != nullptr ? node.in(8) : positions(node, node.size(ids, 1));
  Value* sum = added(node, rows(2, ids), rows(3, places));
  if (node.optional_in(1) != nullptr) sum = added(node, sum, rows(4, node.in(1)));
  node.out(node.cast(node.apply(kLayerNorm, {sum, node.in(5), node.in(6)},
                                {-1, node.real("epsilon", kBertEpsilon)}),
                     dtype));
  Value* mask = node.optional_in(7);
  Value* lengths =
      mask != nullptr
          ? node.apply(kSum, {node.apply(kEq, {mask, node.integers({1})}), node.integers({1})})
          : node.apply(kExpand, {node.integers({0}), node.size(ids, 0)});
  node.out(node.cast(lengths, DType::int32), 1);
  node.out(node.cast(sum, dtype), 2);
}

void lower_biased_gelu(NodeImport& node) {
  limit_inputs(node, 2);
  node.out(node.apply(node.op(), {added(node, node.in(0), node.optional_in(1))}));
}

void lower_quick_gelu(NodeImport& node) {
  const double alpha = node.real("alpha", 1.702);
  Value* x = node.in(0);
  node.out(alpha == 1
               ? node.apply(kSilu, {x})
               : node.apply(
                     kMul, {x, node.apply(kSigmoid, {node.apply(kMul, {x, node.number(alpha)})})}));
}

void lower_fused_matmul(NodeImport& node) {
  const auto operand = [&](int input, const char* transposes, const char* transposes_batch) {
    Value* x = node.in(input);
    const bool swaps = node.integer(transposes, 0) != 0;
    const bool rotates = node.integer(transposes_batch, 0) != 0;
    if ((!swaps && !rotates) || fixed_rank(x, "a transposed operand") < 2) return x;
    Dims order;
    for (int axis = 0; axis < x->rank(); ++axis) order.push_back(axis);
    // The first axis becomes the rows.
    if (rotates) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (swaps) std::swap(order.back(), order.back(1));
    return permuted(node, x, order);
  };
  const double alpha = node.real("alpha", 1);
  Value* left = operand(0, "transA", "transBatchA");
  Value* result = node.apply(
      kMatmul, {alpha == 1 ? left : node.widen(left), operand(1, "transB", "transBatchB")});
  if (alpha != 1) result = node.apply(kMul, {result, number_like(node, result, alpha)});
  node.out(node.like_input(result));
}

constexpr Lowering kTable[] = {
    {"SimplifiedLayerNormalization", lower_simplified_norm},
    {"com.microsoft.BiasGelu", lower_biased_gelu, &kGelu},
    {"com.microsoft.EmbedLayerNormalization", lower_embed_norm},
    {"com.microsoft.FastGelu", lower_biased_gelu, &kGeluTanh},
    {"com.microsoft.FusedMatMul", lower_fused_matmul},
    {"com.microsoft.Gelu", lower_directly, &kGelu},
    {"com.microsoft.QuickGelu", lower_quick_gelu},
    {"com.microsoft.SimplifiedLayerNormalization", lower_simplified_norm},
    {"com.microsoft.SkipLayerNormalization", lower_skip_norm, &kLayerNorm},
    {"com.microsoft.SkipSimplifiedLayerNormalization", lower_skip_norm, &kRmsNorm},
};

}  // namespace

Lowerings fused_lowerings() { return kTable; }

}  // namespace fourlane::onnx
