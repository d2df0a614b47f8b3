// Normalisations and losses.

#include "formats/onnx/idioms.h"
#include "ops/arithmetic.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "ops/statistics.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

/// Normalises over the axes after the second, and scales and shifts along the second.
Value* normalize_instances(NodeImport& node, Value* x) {
  Value* plain = node.apply(kLayerNorm, {node.widen(x)}, {2, node.real("epsilon", 1e-5F)});
  return node.like_input(node.apply(kMultiplyAdd, {plain, along_axis(node, node.in(1), x, 1),
                                                   along_axis(node, node.in(2), x, 1)}));
}

void lower_instance_norm(NodeImport& node) { node.out(normalize_instances(node, node.in(0))); }

/// Before opset 21, the scale and the bias have a value per group rather than per channel.
void lower_group_norm(NodeImport& node) {
  node.attribute("stash_type");  // Statistics are never kept in less than float32.
  const std::int64_t groups = required_integer(node, "num_groups");
  if (node.opset() >= 21) {
    node.out(node.apply(kGroupNorm, node.inputs(), {groups, node.real("epsilon", 1e-5F)}));
    return;
  }
  Value* rows = node.apply(kReshape, {node.in(0), node.integers({0, groups, -1})}, {true});
  node.out(node.apply(kReshape, {normalize_instances(node, rows), node.sizes(node.in(0))}));
}

void lower_lp_norm(NodeImport& node) {
  const std::int64_t order = node.integer("p", 2);
  if (order != 1 && order != 2) fail(ErrorCode::invalid_model, "p must be 1 or 2, not {}", {order});
  Value* x = node.widen(node.in(0));
  Value* length = node.apply(kNorm, {x, node.integers({node.integer("axis", -1)})}, {true, order});
  Value* divisor =
      node.apply(kWhere, {node.apply(kEq, {length, node.number(0)}), node.number(1), length});
  node.out(node.like_input(node.apply(kDiv, {x, divisor})));
}

void lower_mean_variance_norm(NodeImport& node) {
  Value* x = node.widen(node.in(0));
  Value* axes = list_attribute(node, "axes");
  if (axes == nullptr) axes = node.integers({0, 2, 3});
  if (axes->constant.size() == 0) axes = nullptr;
  Value* deviation = node.apply(kAdd, {node.apply(kStandardDeviation, {x, axes}, {true}),
                                       number_like(node, x, node.real("epsilon", 1e-9F))});
  Value* centered = node.apply(kSub, {x, node.apply(kMean, {x, axes}, {true})});
  node.out(node.like_input(node.apply(kDiv, {centered, deviation})));
}

void lower_lrn(NodeImport& node) {
  const Index size = checked_axis_size(required_integer(node, "size"));
  const Window channels{.size = {size, 1}, .before = {(size - 1) / 2, 0}, .after = {size / 2, 0}};
  Value* x = node.widen(node.in(0));
  const auto parameter = [&](const char* name, float fallback) {
    return number_like(node, x, node.real(name, fallback));
  };
  Value* rows = node.apply(kReshape, {node.apply(kSquare, {x}), node.integers({0, 0, -1})}, {true});
  Value* means = node.apply(kAveragePool, {node.apply(kUnsqueeze, {rows, node.integers({1})})},
                            channels.to_attributes({true}));
  Value* base = node.apply(kMultiplyAdd, {node.apply(kReshape, {means, node.sizes(x)}),
                                          parameter("alpha", 1e-4F), parameter("bias", 1)});
  Value* divisor = nullptr;
  if (node.real("beta", 0.75) == 0.75) {
    Value* root = node.apply(kSqrt, {base});
    divisor = node.apply(kMul, {root, node.apply(kSqrt, {root})});
  } else {
    divisor = node.apply(kPow, {base, parameter("beta", 0.75F)});
  }
  node.out(node.like_input(node.apply(kDiv, {x, divisor})));
}

Value* negative_log_likelihood(NodeImport& node, Value* log_odds) {
  Value* labels = node.cast(node.in(1), DType::int64);
  Value* counts = filled_like(node, node.cast(labels, DType::boolean), 1);
  if (node.attribute("ignore_index") != nullptr) {
    Value* ignored = node.constant(Tensor::from({node.integer("ignore_index", 0)}, {}));
    counts = node.apply(kNe, {labels, ignored});
    labels = node.apply(kMul, {labels, counts});
  }
  Value* class_axis = node.integers({1});
  Value* picked =
      node.apply(kGather, {log_odds, node.apply(kUnsqueeze, {labels, class_axis})}, {1});
  Value* weights = node.optional_in(2) != nullptr
                       ? node.apply(kTake, {node.widen(node.in(2)), labels})
                       : number_like(node, log_odds, 1);
  const auto counted = [&](Value* x) { return node.apply(kWhere, {counts, x, node.number(0)}); };
  Value* losses = counted(
      node.apply(kMul, {node.apply(kSqueeze, {picked, class_axis}), node.apply(kNeg, {weights})}));
  switch (choice(node, "reduction", {"mean", "sum", "none"})) {
    case 0:
      return node.apply(kDiv, {node.apply(kSum, {losses}), node.apply(kSum, {counted(weights)})});
    case 1: return node.apply(kSum, {losses});
    default: return losses;
  }
}

void lower_likelihood_loss(NodeImport& node) {
  node.out(node.like_input(negative_log_likelihood(node, node.widen(node.in(0)))));
}

void lower_cross_entropy(NodeImport& node) {
  Value* log_odds = node.apply(kLogSoftmax, {node.widen(node.in(0))}, {1});
  node.out(node.like_input(negative_log_likelihood(node, log_odds)));
  node.out(node.like_input(log_odds), 1);
}

constexpr Lowering kTable[] = {
    {"GroupNormalization", lower_group_norm},
    {"InstanceNormalization", lower_instance_norm},
    {"LRN", lower_lrn},
    {"LpNormalization", lower_lp_norm},
    {"MeanVarianceNormalization", lower_mean_variance_norm},
    {"NegativeLogLikelihoodLoss", lower_likelihood_loss},
    {"SoftmaxCrossEntropyLoss", lower_cross_entropy},
};

}  // namespace

Lowerings statistics_lowerings() { return kTable; }

}  // namespace fourlane::onnx
