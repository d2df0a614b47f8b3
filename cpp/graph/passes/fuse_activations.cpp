#include <array>
#include <cmath>
#include <numbers>

#include "graph/edit.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/unary.h"

namespace fourlane::graph {
namespace {

/// How far a pattern is followed, which bounds the search.
constexpr int kMaxDepth = 6;

/// The coefficients of 1, x, x^2 and x^3.
using Cubic = std::array<double, 4>;

/// Allows for constants rounded to the dtype, or written with seven digits, and for no more.
bool is_close(double actual, double expected, DType dtype) {
  return std::abs(actual - expected) <= std::abs(expected) * (size_of(dtype) == 2       ? 2e-3
                                                              : dtype == DType::float32 ? 1e-6
                                                                                        : 1e-14);
}

std::optional<Cubic> multiply(const Cubic& a, const Cubic& b) {
  Cubic result{};
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      if (a[i] * b[j] == 0) continue;
      if (i + j >= result.size()) return std::nullopt;
      result[i + j] += a[i] * b[j];
    }
  }
  return result;
}

std::optional<Cubic> as_cubic(const Value* value, const Value* x, int depth = 0) {
  if (value == x) return Cubic{0, 1};
  if (const std::optional number = scalar_of(value)) return Cubic{*number};
  const Node* node = value->producer;
  if (node == nullptr || node->op == nullptr || node->op->elementwise == nullptr ||
      node->inputs.size() != 2 || depth == kMaxDepth) {
    return std::nullopt;
  }
  const std::optional a = as_cubic(node->inputs[0], x, depth + 1);
  const std::optional b = a ? as_cubic(node->inputs[1], x, depth + 1) : std::nullopt;
  if (!a || !b) return std::nullopt;
  const std::optional number = scalar_of(node->inputs[1]);
  if (node->op == &ops::kAdd)
    return Cubic{(*a)[0] + (*b)[0], (*a)[1] + (*b)[1], (*a)[2] + (*b)[2], (*a)[3] + (*b)[3]};
  if (node->op == &ops::kMul) return multiply(*a, *b);
  if (node->op == &ops::kDiv && number) return multiply(*a, {1 / *number});
  if (node->op != &ops::kPow || (number != 2 && number != 3)) return std::nullopt;
  const std::optional square = multiply(*a, *a);
  return square && number == 3 ? multiply(*square, *a) : square;
}

bool equals_cubic(const Value* value, const Value* x, const Cubic& expected) {
  const std::optional actual = value != nullptr ? as_cubic(value, x) : std::nullopt;
  return actual && std::ranges::equal(*actual, expected, [&](double a, double b) {
           return is_close(a, b, x->type.dtype);
         });
}

/// The activation that equals `factor * x * gate`, if any.
const Op* activation_for(double factor, const Value* x, const Value* gate) {
  if (operand_of(gate, ops::kSigmoid) == x) return factor == 1 ? &ops::kSilu : nullptr;
  const Op* activation = nullptr;
  either_order(produced_by(gate, ops::kAdd), [&](Value* curve, Value* one) {
    if (scalar_of(one) != 1 || factor != 0.5) return false;
    const double slope = std::sqrt(2 / std::numbers::pi);
    if (equals_cubic(operand_of(curve, ops::kErf), x, {0, 1 / std::numbers::sqrt2}))
      activation = &ops::kGelu;
    if (equals_cubic(operand_of(curve, ops::kTanh), x, {0, slope, 0, slope * 0.044715}))
      activation = &ops::kGeluTanh;
    return activation != nullptr;
  });
  return activation;
}

/// x, if `value` is x clipped to [0, 6].
Value* clipped_to_six(const Value* value) {
  if (scalar_of(operand_of(value, ops::kClip, 1)) == 0 &&
      scalar_of(operand_of(value, ops::kClip, 2)) == 6)
    return operand_of(value, ops::kClip);
  const Value* floored = operand_of(value, ops::kMinimum);
  return scalar_of(operand_of(value, ops::kMinimum, 1)) == 6 &&
                 scalar_of(operand_of(floored, ops::kMaximum, 1)) == 0
             ? operand_of(floored, ops::kMaximum)
             : nullptr;
}

}  // namespace

void fuse_activations(Program& program, Node& node) {
  if (Value* x = node.op != nullptr ? clipped_to_six(node.output()) : nullptr) {
    commit(node, Builder(program, node).apply(ops::kRelu6, {x}));
    return;
  }
  if ((node.op != &ops::kMul && node.op != &ops::kDiv) || !is_floating(node.output()->type.dtype))
    return;
  // The factor of one half may be outside the product, or on either side of it.
  double outer_factor = 1;
  const Value* inner = unscaled(node.output(), outer_factor);
  either_order(produced_by(inner != nullptr ? inner : node.output(), ops::kMul), [&](Value* x,
                                                                                     Value* gate) {
    double factor = outer_factor;
    if (Value* bare_gate = unscaled(gate, factor)) gate = bare_gate;
    const Op* activation = activation_for(factor, x, gate);
    if (activation == nullptr) {
      x = unscaled(x, factor);
      activation = x != nullptr ? activation_for(factor, x, gate) : nullptr;
    }
    return activation != nullptr && commit(node, Builder(program, node).apply(*activation, {x}));
  });
}

}  // namespace fourlane::graph
