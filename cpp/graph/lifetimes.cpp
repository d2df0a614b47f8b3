#include "graph/lifetimes.h"

namespace fourlane::graph {
namespace {

class Planner {
 public:
  void plan(Graph& graph) {
    const std::size_t depth = current_.size();
    current_.push_back(nullptr);
    // A graph's inputs that nothing reads live until its end.
    for (Value* input : graph.inputs) define(*input, depth, graph.result);
    for (Node& node : graph.nodes) {
      visit(node, depth);
      for (Value* output : node.outputs) define(*output, depth, node);
    }
    visit(graph.result, depth);
    current_.pop_back();
  }

  int finish() {
    for (const Lifetime& lifetime : lifetimes_)
      lifetime.last_use->last_uses.push_back(lifetime.value);
    return static_cast<int>(lifetimes_.size());
  }

 private:
  struct Lifetime {
    const Value* value;
    std::size_t depth;
    Node* last_use;
  };

  void define(Value& value, std::size_t depth, Node& fallback) {
    value.slot = static_cast<int>(lifetimes_.size());
    lifetimes_.push_back({&value, depth, &fallback});
  }

  void visit(Node& node, std::size_t depth) {
    current_[depth] = &node;
    for (const Value* input : node.inputs) {
      if (input == nullptr || input->slot < 0) continue;
      // A read from within a body counts as a read by the node that holds it.
      Lifetime& lifetime = lifetimes_[input->slot];
      lifetime.last_use = current_[lifetime.depth];
    }
    for (const auto& body : node.bodies) plan(*body);
  }

  std::vector<Lifetime> lifetimes_;
  /// The node being visited at each depth of nesting.
  std::vector<Node*> current_;
};

}  // namespace

void plan_lifetimes(Program& program) {
  Planner planner;
  planner.plan(program.main);
  program.slot_count = planner.finish();
}

}  // namespace fourlane::graph
