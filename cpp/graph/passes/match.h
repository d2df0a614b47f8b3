#pragma once

// Helpers for recognising patterns. All accept null and pass it on, so that they chain.

#include <optional>

#include "core/function_ref.h"
#include "graph/ir.h"

namespace fourlane::graph {

/// The node that computes `value`, if it applies `op`.
Node* produced_by(const Value* value, const Op& op);

/// Input `index` of that node.
Value* operand_of(const Value* value, const Op& op, int index = 0);

/// Whether only `reader` uses `value`, once, and in the graph that computes it. Only then can
/// `reader` take over the producer's work without repeating it.
bool is_private_to(const Value* value, const Node& reader);

/// The number in a constant of one element.
std::optional<double> scalar_of(const Value* value);

/// Calls `match(a, b)` on the two inputs of a commutative node in both orders, until it succeeds.
bool either_order(const Node* node, FunctionRef<bool(Value*, Value*)> match);

/// If `value` is something times, or divided by, a scalar constant: that something, with `factor`
/// multiplied to match. Otherwise null.
Value* unscaled(const Value* value, double& factor);

/// Whether the axis, which may be negative, is the last one of `value`.
bool is_last_axis(std::int64_t axis, const Value* value);

/// Replaces the result of `node` with `fused` if the two have the same dtype and a known, equal
/// rank, which a constant of another type or rank would have changed. Otherwise drops `fused`.
bool commit(Node& node, Value* fused);

}  // namespace fourlane::graph
