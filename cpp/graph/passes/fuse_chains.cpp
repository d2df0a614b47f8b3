#include "graph/edit.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "ops/elementwise.h"
#include "ops/registry.h"

namespace fourlane::graph {
namespace {

template <class T>
bool contains(const std::vector<T*>& list, const T* item) {
  return std::ranges::find(list, item) != list.end();
}

bool is_link(const Node* node) {
  if (node == nullptr || node->op == nullptr || node->op->elementwise == nullptr) return false;
  const DType dtype = node->output()->type.dtype;
  return is_floating(dtype) && std::ranges::all_of(node->inputs, [&](const Value* input) {
           // These convert exactly, which lets a dequantisation or a choice join a chain.
           const DType given = input->type.dtype;
           return given == dtype ||
                  ((size_of(given) == 1 || given == DType::float16) && size_of(dtype) >= 4);
         });
}

/// A chain computes every step at the size of its result, which would repeat a broadcast one.
bool is_smaller(const Value& part, const Value& whole) {
  if (!part.type.shape || !whole.type.shape || part.rank() != whole.rank()) return true;
  for (int axis = 0; axis < part.rank(); ++axis) {
    if ((*part.type.shape)[axis] == 1 && (*whole.type.shape)[axis] != 1) return true;
  }
  return false;
}

std::vector<Value*> inputs_of(const std::vector<Node*>& chain) {
  std::vector<Value*> inputs;
  for (const Node* node : chain) {
    for (Value* input : node->inputs) {
      if (!contains(chain, input->producer) && !contains(inputs, input)) inputs.push_back(input);
    }
  }
  return inputs;
}

/// Puts one more producer at the front of the chain, if one fits. All its readers are behind it.
bool grow(std::vector<Node*>& chain) {
  const Node& last = *chain.back();
  for (const Value* input : inputs_of(chain)) {
    if (!is_link(input->producer) || input->type.dtype != last.output()->type.dtype ||
        input->producer->graph != last.graph || is_smaller(*input, *last.output()) ||
        !std::ranges::all_of(input->readers,
                             [&](const Node* reader) { return contains(chain, reader); })) {
      continue;
    }
    chain.insert(chain.begin(), input->producer);
    if (std::ssize(inputs_of(chain)) <= kernels::kMaxElementwiseInputs) return true;
    chain.erase(chain.begin());
  }
  return false;
}

}  // namespace

void fuse_chains(Program& program, Node& node) {
  if (!is_link(&node)) return;
  std::vector<Node*> chain{&node};
  while (std::ssize(chain) < kernels::kMaxElementwiseSteps && grow(chain)) {
  }
  if (chain.size() == 1) return;

  const std::vector<Value*> inputs = inputs_of(chain);
  std::vector<Value*> numbered = inputs;
  Attributes steps;
  for (const Node* link : chain) {
    std::vector<double> step{static_cast<double>(ops::op_id(link->op->name))};
    for (const Value* operand : link->inputs) {
      step.push_back(static_cast<double>(std::ranges::find(numbered, operand) - numbered.begin()));
    }
    steps.append(step);
    numbered.push_back(link->output());
  }
  commit(node, Builder(program, node).apply(ops::kChain, inputs, steps));
}

}  // namespace fourlane::graph
