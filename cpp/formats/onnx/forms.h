#pragma once

// Short forms for lowerings that are many ops long: views, and loops.

#include <functional>

#include "formats/onnx/lowering.h"

namespace fourlane::onnx {

using Values = std::vector<Value*>;

/// The elements of `axis` from `begin` to `end`.
Value* narrowed(NodeImport& node, Value* x, std::int64_t axis, std::int64_t begin,
                std::int64_t end);
/// One element of `axis`, without that axis.
Value* picked(NodeImport& node, Value* x, std::int64_t axis, std::int64_t index);
Value* permuted(NodeImport& node, Value* x, const Dims& order);
Value* flipped(NodeImport& node, Value* x, std::int64_t axis);
/// The same for an axis that the model computes.
Value* flipped_along(NodeImport& node, Value* x, Value* axis);
Value* unsqueezed(NodeImport& node, Value* x, const std::vector<std::int64_t>& axes);
/// `parts` are vectors of sizes, which are joined.
Value* reshaped(NodeImport& node, Value* x, const Values& parts);
/// Joins `parts` along a new axis.
Value* stacked(NodeImport& node, const Values& parts, std::int64_t axis);
/// The sum of two values, either of which may be null.
Value* added(NodeImport& node, Value* a, Value* b);

/// Fails if the rank is not known until the model runs.
int fixed_rank(const Value* x, std::string_view what);
/// Fails, naming the input, if the node has it.
void refuse_input(const NodeImport& node, int index, std::string_view name);
/// Fails if the node has more than `count` inputs.
void limit_inputs(const NodeImport& node, int count);
/// Fails unless the attribute is left out or is 0.
void refuse_flag(NodeImport& node, std::string_view name);

/// Maps the iteration and the carried values to the next carried values, then the items to stack.
/// What it adds through the node goes into the loop's body.
using LoopBody = std::function<Values(Value* iteration, const Values& carried)>;

/// Adds a loop of `count` turns, whose carried tensors keep their shapes. Gives the last carried
/// values, then the stacks.
Values add_loop(NodeImport& node, Value* count, const Values& initial, const LoopBody& body);

}  // namespace fourlane::onnx
