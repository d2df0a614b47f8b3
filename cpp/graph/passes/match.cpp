#include "graph/passes/match.h"

#include <cmath>

#include "graph/edit.h"
#include "ops/arithmetic.h"

namespace fourlane::graph {

Node* produced_by(const Value* value, const Op& op) {
  return value != nullptr && value->producer != nullptr && value->producer->op == &op
             ? value->producer
             : nullptr;
}

Value* operand_of(const Value* value, const Op& op, int index) {
  const Node* node = produced_by(value, op);
  return node != nullptr ? node->input(index) : nullptr;
}

bool is_private_to(const Value* value, const Node& reader) {
  return value != nullptr && value->producer != nullptr && value->producer->graph == reader.graph &&
         value->readers.size() == 1 && value->readers[0] == &reader;
}

std::optional<double> scalar_of(const Value* value) {
  if (value == nullptr || !value->constant || value->constant.size() != 1) return std::nullopt;
  return value->constant.item<double>();
}

bool either_order(const Node* node, FunctionRef<bool(Value*, Value*)> match) {
  if (node == nullptr) return false;
  Value* first = node->inputs[0];
  Value* second = node->inputs[1];
  return match(first, second) || match(second, first);
}

Value* unscaled(const Value* value, double& factor) {
  Value* rest = nullptr;
  const auto take = [&](Value* other, double scale) {
    // A moderate factor can be applied elsewhere without overflow.
    const bool is_moderate = std::abs(factor * scale) > 1e-12 && std::abs(factor * scale) < 1e12;
    if (!is_moderate) return false;
    factor *= scale;
    rest = other;
    return true;
  };
  if (const std::optional divisor = scalar_of(operand_of(value, ops::kDiv, 1))) {
    take(operand_of(value, ops::kDiv), 1 / *divisor);
  }
  either_order(produced_by(value, ops::kMul), [&](Value* other, Value* constant) {
    const std::optional scale = scalar_of(constant);
    return scale && take(other, *scale);
  });
  return rest;
}

bool is_last_axis(std::int64_t axis, const Value* value) {
  return value->rank() > 0 && (axis == -1 || axis == value->rank() - 1);
}

bool commit(Node& node, Value* fused) {
  Value* original = node.output();
  const bool fits = fused->type.dtype == original->type.dtype && fused->rank() >= 0 &&
                    fused->rank() == original->rank();
  if (fits) {
    replace(original, fused);
  } else {
    remove_if_unread(fused);
  }
  return fits;
}

}  // namespace fourlane::graph
