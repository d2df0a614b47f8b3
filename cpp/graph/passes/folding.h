#pragma once

// Bounds the memory that the constants computed at load may take.

#include <vector>

#include "graph/edit.h"

namespace fourlane::graph {

/// Sets the program's allowance, in proportion to the constants that it has.
void allow_folding(Program& program);

/// Once this is false, what is left is computed by each run.
inline bool may_fold(const Program& program) { return program.folding_allowance > 0; }

/// Adds `result`, computed from `inputs`, as a constant, and charges for it.
Value* add_folded(Builder& builder, Tensor result, const std::vector<Value*>& inputs);

/// Applies an op, at once if all its inputs are constants and the allowance is not spent.
Value* apply_or_fold(Builder& builder, const Op& op, const std::vector<Value*>& inputs,
                     const Attributes& attributes = {});

}  // namespace fourlane::graph
