#include "graph/execution.h"

#include "graph/ports.h"
#include "graph/shape_arithmetic.h"
#include "ops/shaping.h"

namespace fourlane::graph {
namespace {

bool is_last_use(const Node& node, const Value* value) {
  return std::ranges::find(node.last_uses, value) != node.last_uses.end();
}

/// Whether the node takes less time than a look at the clock.
bool is_instant(const Node& node) {
  return node.kind == NodeKind::sizes || node.op == &ops::kTranspose || node.op == &ops::kSlice ||
         node.op == &ops::kUnsqueeze || node.op == &ops::kSqueeze;
}

/// With no items, the shape comes from what is known of them.
Tensor stack(std::vector<Tensor> items, const Type& item_type) {
  for (Tensor& item : items) item = unsqueeze(item, {0});
  if (!items.empty()) return concat(items);
  Dims shape{0};
  for (const Dim size : item_type.shape.value_or(Shape{})) {
    shape.push_back(size.is_number() ? static_cast<Index>(size.value()) : 0);
  }
  return Tensor::empty(item_type.dtype, shape);
}

}  // namespace

Execution::Execution(std::shared_ptr<const Program> program, std::vector<Datum> inputs)
    : program_(std::move(program)), slots_(program_->slot_count) {
  check_inputs(program_->inputs, inputs);
  size_conflict_ = find_size_conflict(program_->inputs, inputs);
  const Graph& main = program_->main;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    slots_[main.inputs[i]->slot] = std::move(inputs[i]);
  frames_.push_back({&main, main.nodes.begin()});
}

bool Execution::step(const Budget& budget) {
  try {
    while (!frames_.empty()) {
      const Frame& frame = frames_.back();
      if (frame.next == frame.graph->nodes.end()) {
        leave_graph();
      } else {
        const Node& node = *frame.next;
        run(node);
        if (is_instant(node)) continue;
      }
      if (budget.is_spent()) break;
    }
  } catch (Error& error) {
    explain(error);
    throw;
  }
  return frames_.empty();
}

std::vector<Tensor> Execution::take_outputs() {
  std::vector<Tensor> tensors;
  tensors.reserve(outputs_.size());
  for (Datum& output : take_data()) {
    if (!output.tensor && !output.is_absent)
      fail(ErrorCode::invalid_argument, "an output is a sequence; take it as a datum");
    tensors.push_back(std::move(output.tensor));
  }
  return tensors;
}

void Execution::explain(Error& error) const {
  for (std::size_t depth = frames_.size(); depth > 0; --depth) {
    const Frame& frame = frames_[depth - 1];
    if (frame.next != frame.graph->nodes.end()) error.add_context(frame.next->name);
  }
  if (error.code() == ErrorCode::shape_mismatch && !size_conflict_.empty())
    error.add_context(size_conflict_);
}

const Tensor& Execution::tensor_of(const Value* value) const {
  return value->slot < 0 ? value->constant : slots_[value->slot].tensor;
}

Datum Execution::take(const Node& node, int input) {
  const Value* value = node.inputs[input];
  if (value->slot < 0) return {value->constant, {}};
  const bool is_final = node.bodies.empty() && is_last_use(node, value) &&
                        std::ranges::count(node.inputs, value) == 1;
  if (is_final) return std::move(slots_[value->slot]);
  return slots_[value->slot];
}

void Execution::release(const Node& node) {
  for (const Value* value : node.last_uses) slots_[value->slot] = {};
}

void Execution::complete(const Node& node) {
  release(node);
  ++frames_.back().next;
}

void Execution::run(const Node& node) {
  if (watcher_ != nullptr) watcher_->before_node();
  switch (node.kind) {
    case NodeKind::op: run_op(node); break;
    case NodeKind::sizes: {
      const auto size_of_axis = [&](int input, int axis) {
        return Dim(tensor_of(node.inputs[input]).shape()[axis]);
      };
      slots_[node.output()->slot].tensor =
          to_tensor(evaluate(*node.sizes, size_of_axis), node.sizes->shape);
      break;
    }
    case NodeKind::branch: {
      const Graph& body = *node.bodies[tensor_of(node.inputs[0]).item<bool>() ? 0 : 1];
      frames_.push_back({&body, body.nodes.begin()});
      return;
    }
    case NodeKind::loop: enter_loop(node); return;
    case NodeKind::make_optional:
    case NodeKind::has_value:
    case NodeKind::get_value: run_optional_node(node); break;
    default: run_sequence_node(node);
  }
  if (watcher_ != nullptr) {
    watcher_->after_node(node, node.kind == NodeKind::op ? Inputs(operands_) : Inputs(),
                         slots_[node.output()->slot].tensor);
  }
  complete(node);
}

void Execution::run_op(const Node& node) {
  std::uint32_t expiring = 0;
  operands_.clear();
  for (const Value* input : node.inputs) {
    const Tensor* tensor = input != nullptr ? &tensor_of(input) : nullptr;
    if (operands_.size() < 32 && tensor != nullptr && tensor->storage().use_count() == 1 &&
        is_last_use(node, input)) {
      expiring |= 1U << operands_.size();
    }
    operands_.push_back(tensor);
  }
  slots_[node.output()->slot].tensor = apply(*node.op, operands_, node.attributes, expiring);
}

void Execution::enter_loop(const Node& node) {
  const Value* limit = node.inputs[0];
  const Value* condition = node.inputs[1];
  const bool starts = condition == nullptr || tensor_of(condition).item<bool>();
  std::vector<Datum> carried;
  for (int input = 2; input < std::ssize(node.inputs); ++input)
    carried.push_back(take(node, input));
  const Graph& body = *node.bodies[0];
  frames_.push_back(
      {.graph = &body,
       .next = body.nodes.end(),
       .limit = limit != nullptr ? tensor_of(limit).item<std::int64_t>() : INT64_MAX});
  frames_.back().stacks.resize(node.outputs.size() - carried.size());
  continue_loop(node, starts, std::move(carried));
}

void Execution::continue_loop(const Node& node, bool condition, std::vector<Datum> carried) {
  Frame& frame = frames_.back();
  const Graph& body = *frame.graph;
  if (condition && frame.iteration < frame.limit) {
    slots_[body.inputs[0]->slot].tensor = Tensor::from({frame.iteration++}, {});
    slots_[body.inputs[1]->slot].tensor = Tensor::from({true}, {});
    for (std::size_t i = 0; i < carried.size(); ++i)
      slots_[body.inputs[i + 2]->slot] = std::move(carried[i]);
    frame.next = body.nodes.begin();
    return;
  }
  for (std::vector<Tensor>& items : frame.stacks) {
    const Type& item_type = body.result.inputs[carried.size() + 1]->type;
    carried.push_back({stack(std::move(items), item_type), {}});
  }
  frames_.pop_back();
  for (std::size_t i = 0; i < carried.size(); ++i) {
    if (carried[i].is_absent && !node.outputs[i]->type.is_optional)
      fail(ErrorCode::invalid_argument, "output {} has no value, as the loop never ran", {i});
    slots_[node.outputs[i]->slot] = std::move(carried[i]);
  }
  complete(node);
}

void Execution::leave_graph() {
  const Node& result = frames_.back().graph->result;
  std::vector<Datum> values;
  values.reserve(result.inputs.size());
  for (int i = 0; i < std::ssize(result.inputs); ++i) values.push_back(take(result, i));
  release(result);

  if (frames_.size() == 1) {
    const auto detach = [&](Tensor& tensor) {
      if (!program_->gives_views && !(tensor.owns_storage() && tensor.is_dense()))
        tensor = tensor.copy();
    };
    for (Datum& value : values) {
      if (value.tensor) detach(value.tensor);
      for (Tensor& item : value.items) detach(item);
    }
    outputs_ = std::move(values);
    frames_.pop_back();
    return;
  }

  const Node& owner = *frames_[frames_.size() - 2].next;
  if (owner.kind == NodeKind::branch) {
    frames_.pop_back();
    for (std::size_t i = 0; i < values.size(); ++i)
      slots_[owner.outputs[i]->slot] = std::move(values[i]);
    complete(owner);
    return;
  }
  std::vector<std::vector<Tensor>>& stacks = frames_.back().stacks;
  for (std::size_t i = stacks.size(); i > 0; --i) {
    stacks[i - 1].push_back(std::move(values.back().tensor));
    values.pop_back();
  }
  const bool condition = values.front().tensor.item<bool>();
  values.erase(values.begin());
  continue_loop(owner, condition, std::move(values));
}

}  // namespace fourlane::graph
