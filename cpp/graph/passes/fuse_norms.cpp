#include "graph/edit.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "ops/arithmetic.h"
#include "ops/normalization.h"
#include "ops/reduction.h"
#include "ops/unary.h"

namespace fourlane::graph {
namespace {

/// x, if `value` is the mean of x over its last axis, with that axis kept.
Value* averaged(const Value* value) {
  const Node* mean = produced_by(value, ops::kMean);
  if (mean == nullptr || !mean->attributes.flag(0)) return nullptr;
  const std::optional axis = scalar_of(mean->input(1));
  return axis && is_last_axis(static_cast<std::int64_t>(std::clamp(*axis, -9.0, 9.0)),
                              mean->inputs[0])
             ? mean->inputs[0]
             : nullptr;
}

/// x, if `value` is x - mean(x).
Value* centered(const Value* value) {
  Value* x = operand_of(value, ops::kSub);
  return x != nullptr && averaged(operand_of(value, ops::kSub, 1)) == x ? x : nullptr;
}

/// x, if `value` is x^2.
Value* squared(const Value* value) {
  if (scalar_of(operand_of(value, ops::kPow, 1)) == 2) return operand_of(value, ops::kPow);
  Value* x = operand_of(value, ops::kMul);
  return x == operand_of(value, ops::kMul, 1) ? x : nullptr;
}

/// x, if `value` is 1 / x.
Value* inverted(const Value* value) {
  if (scalar_of(operand_of(value, ops::kDiv)) == 1) return operand_of(value, ops::kDiv, 1);
  return operand_of(value, ops::kReciprocal);
}

/// Matches `numerator / denominator` against y / sqrt(mean(y^2) + epsilon).
bool fuse_quotient(Program& program, Node& node, Value* numerator, const Value* denominator) {
  return either_order(
      produced_by(operand_of(denominator, ops::kSqrt), ops::kAdd),
      [&](Value* variance, Value* constant) {
        const std::optional epsilon = scalar_of(constant);
        const Value* y = squared(averaged(variance));
        Value* x = centered(numerator);
        // Some exporters subtract the mean twice.
        if (!epsilon || y == nullptr || (y != numerator && (x == nullptr || centered(y) != x)))
          return false;
        const Op& norm = x != nullptr ? ops::kLayerNorm : ops::kRmsNorm;
        return commit(
            node,
            Builder(program, node).apply(norm, {x != nullptr ? x : numerator}, {-1, *epsilon}));
      });
}

/// Absorbs a multiplication by a weight, or the addition of a bias, into the norm before it.
bool absorb_affine(Program& program, Node& node, const Value* normalized, Value* vector) {
  if (!is_private_to(normalized, node) || !vector->constant || vector->rank() != 1) return false;
  const Node& norm = *normalized->producer;
  const std::size_t slot = node.op == &ops::kMul ? 1 : 2;
  if ((norm.op != &ops::kLayerNorm && norm.op != &ops::kRmsNorm) || norm.input(2) != nullptr ||
      norm.input(static_cast<int>(slot)) != nullptr) {
    return false;
  }
  std::vector<Value*> inputs = norm.inputs;
  inputs.resize(slot + 1);
  inputs[slot] = vector;
  return commit(node, Builder(program, node).apply(*norm.op, inputs, norm.attributes));
}

}  // namespace

void fuse_norms(Program& program, Node& node) {
  if (node.op == &ops::kDiv) fuse_quotient(program, node, node.inputs[0], node.inputs[1]);
  if (node.op != &ops::kMul && node.op != &ops::kAdd) return;
  either_order(&node, [&](Value* a, Value* b) {
    return (node.op == &ops::kMul && fuse_quotient(program, node, a, inverted(b))) ||
           absorb_affine(program, node, a, b);
  });
}

}  // namespace fourlane::graph
