#include "graph/edit.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "ops/attention.h"
#include "ops/convolution.h"
#include "ops/creation.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/padding.h"
#include "ops/pooling.h"
#include "ops/reduction.h"
#include "ops/resize.h"

namespace fourlane::graph {
namespace {

/// The attribute of a cast whose rounding may wait. Other casts round where they stand.
constexpr int kIsDeferred = 1;

/// The float32 result of which `value` is only the rounded form, if there is one.
Value* wide_form(const Value* value) {
  const Node* cast = produced_by(value, ops::kCast);
  return cast != nullptr && cast->attributes.flag(kIsDeferred) ? cast->inputs[0] : nullptr;
}

bool is_among(const Op* op, std::initializer_list<const Op*> list) {
  return std::ranges::find(list, op) != list.end();
}

/// Whether the op computes in float32, and takes operands of either width.
bool takes_mixed_widths(const Op* op) {
  using namespace ops;
  return op->elementwise != nullptr ||
         is_among(op, {&kAttention, &kSoftmax, &kLogSoftmax, &kLayerNorm, &kRmsNorm, &kGroupNorm,
                       &kMean, &kSum, &kMaxPool, &kAveragePool, &kResize, &kPad, &kExtend});
}

}  // namespace

void defer_narrowing(Program& /*program*/, Node& node) {
  constexpr int kMaxSteps = 6;
  if (node.op != &ops::kCast || node.output()->type.dtype != DType::float16) return;
  const Value* source = node.inputs[0];
  for (int step = 0; step < kMaxSteps && source->type.dtype == DType::float32; ++step) {
    const Node* producer = source->producer;
    if (producer == nullptr || producer->op == nullptr || producer->input(0) == nullptr) return;
    source = producer->inputs[0];
    if (producer->op == &ops::kCast && source->type.dtype == DType::float16)
      node.attributes = {DType::float16, true};
  }
}

void widen_halves(Program& program, Node& node) {
  if (node.op == &ops::kCast && node.output()->type.dtype == DType::float32) {
    if (Value* wide = wide_form(node.inputs[0])) replace(node.output(), wide);
    return;
  }
  if (node.op == nullptr || node.output()->type.dtype != DType::float16) return;
  const bool is_product =
      is_among(node.op, {&ops::kMatmul, &ops::kLinear, &ops::kConv, &ops::kConvTranspose});
  // Data that is only moved, such as a cache that grows, stays narrow unless all of it is wide.
  const std::span moved =
      std::span(node.inputs)
          .first(std::min<std::size_t>(node.op->rearranged_inputs, node.inputs.size()));
  const bool follows =
      moved.empty() ? takes_mixed_widths(node.op) && std::ranges::any_of(node.inputs, wide_form)
                    : std::ranges::all_of(moved, wide_form);
  if (!is_product && !follows) return;

  Builder builder(program, node);
  std::vector<Value*> inputs = node.inputs;
  for (Value*& input : inputs) {
    if (Value* wide = wide_form(input)) input = wide;
  }
  if (is_product && inputs[0]->type.dtype != DType::float32)
    inputs[0] = builder.apply(ops::kCast, {inputs[0]}, {DType::float32});
  Value* result = builder.apply(*node.op, inputs, node.attributes);
  commit(node, builder.apply(ops::kCast, {result},
                             {DType::float16, result->type.dtype == DType::float32}));
}

}  // namespace fourlane::graph
