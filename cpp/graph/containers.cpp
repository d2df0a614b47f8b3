// The part of an execution that runs the nodes for sequences and optionals.

#include "graph/execution.h"
#include "ops/arranging.h"
#include "ops/shaping.h"

namespace fourlane::graph {
namespace {

/// Resolves a position that may count from the end. `last` is the highest that is allowed.
std::ptrdiff_t item_position(std::int64_t index, std::ptrdiff_t count, std::ptrdiff_t last) {
  if (index < -count || index > last) {
    fail(ErrorCode::index_out_of_range, "position {} is out of range for {} items", {index, count});
  }
  return static_cast<std::ptrdiff_t>(index < 0 ? index + count : index);
}

}  // namespace

void Execution::run_sequence_node(const Node& node) {
  Datum& out = slots_[node.output()->slot];
  if (node.kind == NodeKind::make_sequence) {
    for (const Value* item : node.inputs) out.items.push_back(tensor_of(item));
    return;
  }
  const std::vector<Tensor>& items = slots_[node.inputs[0]->slot].items;
  const std::ptrdiff_t count = std::ssize(items);
  const auto position = [&](int input, std::ptrdiff_t last) {
    const Value* given = node.input(input);
    return item_position(given != nullptr ? tensor_of(given).item<std::int64_t>() : last, count,
                         last);
  };
  if (node.kind == NodeKind::count_items) {
    out.tensor = Tensor::scalar(static_cast<double>(count), DType::int64);
  } else if (node.kind == NodeKind::get_item) {
    out.tensor = items[position(1, count - 1)];
  } else if (node.kind == NodeKind::join_items) {
    if (count == 0) fail(ErrorCode::invalid_argument, "an empty sequence cannot be joined");
    const int axis = node.attributes.integer(0);
    out.tensor = node.attributes.flag(1) ? stack(items, axis) : concat(items, axis);
  } else if (node.kind == NodeKind::erase_item) {
    const std::ptrdiff_t place = position(1, count - 1);
    out = take(node, 0);
    out.items.erase(out.items.begin() + place);
  } else {
    const std::ptrdiff_t place = position(2, count);
    out = take(node, 0);
    out.items.insert(out.items.begin() + place, tensor_of(node.inputs[1]));
  }
}

void Execution::run_optional_node(const Node& node) {
  Datum value = node.inputs.empty() ? Datum{.is_absent = true} : take(node, 0);
  if (node.kind == NodeKind::has_value) value = {.tensor = Tensor::from({!value.is_absent}, {})};
  if (node.kind == NodeKind::get_value && value.is_absent)
    fail(ErrorCode::invalid_argument, "the optional has no value");
  slots_[node.output()->slot] = std::move(value);
}

}  // namespace fourlane::graph
