#pragma once

// Building and changing graphs. These keep reader lists and types up to date.

#include <string>
#include <vector>

#include "graph/ir.h"

namespace fourlane::graph {

/// Adds nodes at one place in a graph, and infers their types as it goes.
class Builder {
 public:
  /// Adds at the end of `graph`.
  Builder(Program& program, Graph& graph, std::string name = {});
  /// Adds just before `node`, under its name.
  Builder(Program& program, Node& node);

  Value* input(const Type& type);
  Value* constant(Tensor tensor);
  Value* integers(const std::vector<std::int64_t>& values) {
    return constant(Tensor::integers(values));
  }
  Value* apply(const Op& op, const std::vector<Value*>& inputs, Attributes attributes = {});
  /// Adds `node`, of any kind, with `output_count` outputs of type `dtype` unless inferred
  /// otherwise.
  Node& add(Node node, const std::vector<Value*>& inputs, int output_count,
            DType dtype = DType::int64);

  Program& program() const { return program_; }
  Graph& current_graph() const { return *graph_; }
  /// From now on, adds at the end of `graph`.
  void append_to(Graph& graph) {
    graph_ = &graph;
    place_ = graph.nodes.end();
  }

 private:
  Program& program_;
  Graph* graph_;
  std::list<Node>::iterator place_;
  std::string name_;
};

void set_outputs(Graph& graph, const std::vector<Value*>& outputs);

/// Makes every reader of `old_value` read `new_value`, and removes whatever that leaves unread.
void replace(Value* old_value, Value* new_value);

/// If nothing reads `value`, removes its producer and all that only it needed, and frees constants.
void remove_if_unread(Value* value);

/// All live nodes in running order, those of a body before the node that holds it.
std::vector<Node*> all_nodes(Graph& graph);

/// Erases the nodes that were removed.
void erase_dead_nodes(Graph& graph);

}  // namespace fourlane::graph
