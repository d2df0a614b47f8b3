// Random operators. Each node has a generator of its own, which goes on from one run to the next.

#include <atomic>
#include <bit>

#include "core/budget.h"
#include "formats/onnx/idioms.h"
#include "ops/arithmetic.h"
#include "ops/logic.h"
#include "ops/random.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

std::uint64_t seed_of(NodeImport& node) {
  // The seed of Dropout alone is an integer.
  if (node.attribute("seed") != nullptr)
    return std::bit_cast<std::uint64_t>(node.real("seed", 0)) + node.integer("seed", 0);
  static std::atomic<std::uint64_t> unseeded_nodes;
  return std::bit_cast<std::uint64_t>(now_milliseconds()) + (++unseeded_nodes << 48);
}

Value* draw(NodeImport& node, const Op& op, Value* shape, const Attributes& distribution) {
  return node.apply(op, {node.constant(make_generator(seed_of(node))), shape}, distribution);
}

void lower_random(NodeImport& node) {
  const bool has_model = !node.inputs().empty();
  if (!has_model) node.required_attribute("shape");
  const DType dtype =
      dtype_attribute(node, "dtype", has_model ? node.in(0)->type.dtype : DType::float32);
  const bool is_normal = &node.op() == &kRandomNormal;
  node.out(draw(node, node.op(), has_model ? node.sizes(node.in(0)) : list_attribute(node, "shape"),
                {dtype, node.real(is_normal ? "mean" : "low", 0),
                 node.real(is_normal ? "scale" : "high", 1)}));
}

Value* noise_like_input(NodeImport& node) {
  return draw(node, kRandomUniform, node.sizes(node.in(0)), {DType::float32, 0, 1});
}

void lower_bernoulli(NodeImport& node) {
  node.out(node.cast(node.apply(kLt, {noise_like_input(node), node.in(0)}),
                     dtype_attribute(node, "dtype", node.in(0)->type.dtype)));
}

/// Each sample is the largest logit after Gumbel noise is added.
void lower_multinomial(NodeImport& node) {
  Value* x = node.in(0);
  Value* shape = node.apply(
      kConcat, {node.size(x, 0), node.integers({node.integer("sample_size", 1)}), node.size(x, 1)});
  Value* uniform = draw(node, kRandomUniform, shape, {DType::float32, 1e-30, 1});
  Value* noise = node.apply(kLog, {node.apply(kNeg, {node.apply(kLog, {uniform})})});
  Value* scores = node.apply(kSub, {node.apply(kUnsqueeze, {x, node.integers({1})}), noise});
  node.out(node.cast(node.apply(kArgmax, {scores, node.integers({2})}),
                     dtype_attribute(node, "dtype", DType::int32)));
}

void lower_dropout(NodeImport& node) {
  node.attribute("ratio");
  node.attribute("seed");
  Value* x = node.in(0);
  Value* training = node.optional_in(2);
  if (training == nullptr || training->elements == Shape{0}) {
    const DType mask_type = node.opset() < 10 ? x->type.dtype : DType::boolean;
    node.out(x);
    node.out(node.apply(kExpand, {node.constant(Tensor::scalar(1, mask_type)), node.sizes(x)}), 1);
    return;
  }
  Value* ratio = node.optional_in(1) != nullptr ? node.in(1) : node.number(0.5);
  ratio = node.apply(kMul, {node.widen(ratio), training});
  Value* is_kept = node.apply(kGe, {noise_like_input(node), ratio});
  Value* scaled = node.apply(kDiv, {x, node.apply(kSub, {node.number(1), ratio})});
  node.out(node.like_input(node.apply(kMul, {scaled, is_kept})));
  node.out(is_kept, 1);
}

constexpr Lowering kTable[] = {
    {"Bernoulli", lower_bernoulli},
    {"Dropout", lower_dropout},
    {"Multinomial", lower_multinomial},
    {"RandomNormal", lower_random, &kRandomNormal},
    {"RandomNormalLike", lower_random, &kRandomNormal},
    {"RandomUniform", lower_random, &kRandomUniform},
    {"RandomUniformLike", lower_random, &kRandomUniform},
};

}  // namespace

Lowerings random_lowerings() { return kTable; }

}  // namespace fourlane::onnx
