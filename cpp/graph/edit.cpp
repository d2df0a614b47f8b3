#include "graph/edit.h"

#include "graph/inference.h"

namespace fourlane::graph {
namespace {

void connect(Node& node, const std::vector<Value*>& inputs) {
  node.inputs = inputs;
  for (Value* input : inputs) {
    if (input != nullptr) input->readers.push_back(&node);
  }
}

/// Marks `node` and its bodies dead, and lists the values that they read.
void disconnect(Node& node, std::vector<Value*>& released) {
  node.is_dead = true;
  for (Value* input : std::exchange(node.inputs, {})) {
    if (input == nullptr) continue;
    input->readers.erase(std::ranges::find(input->readers, &node));
    released.push_back(input);
  }
  for (const auto& body : node.bodies) {
    disconnect(body->result, released);
    for (Node& inner : body->nodes) disconnect(inner, released);
  }
}

void collect_nodes(Graph& graph, std::vector<Node*>& nodes) {
  for (Node& node : graph.nodes) {
    if (node.is_dead) continue;
    for (const auto& body : node.bodies) collect_nodes(*body, nodes);
    nodes.push_back(&node);
  }
}

}  // namespace

Builder::Builder(Program& program, Graph& graph, std::string name)
    : program_(program), graph_(&graph), place_(graph.nodes.end()), name_(std::move(name)) {}

Builder::Builder(Program& program, Node& node)
    : program_(program), graph_(node.graph), place_(node.position), name_(node.name) {}

Value* Builder::input(const Type& type) {
  Value& value = program_.values.emplace_back();
  value.type = type;
  name_unknown_sizes(program_, value);
  graph_->inputs.push_back(&value);
  return &value;
}

Value* Builder::constant(Tensor tensor) {
  Value& value = program_.values.emplace_back();
  value.type = {
      .dtype = tensor.dtype(), .shape = to_shape(tensor.shape()), .layout = tensor.layout()};
  if (!is_floating(tensor.dtype()) && tensor.dtype() != DType::uint64 &&
      tensor.layout() == Layout::strided && tensor.size() <= kMaxRank) {
    value.elements = read_integers(tensor);
  }
  value.constant = std::move(tensor);
  return &value;
}

Value* Builder::apply(const Op& op, const std::vector<Value*>& inputs, Attributes attributes) {
  Node node;
  node.op = &op;
  node.attributes = std::move(attributes);
  return add(std::move(node), inputs, 1).output();
}

Node& Builder::add(Node node, const std::vector<Value*>& inputs, int output_count, DType dtype) {
  const auto position = graph_->nodes.insert(place_, std::move(node));
  Node& added = *position;
  added.position = position;
  added.graph = graph_;
  added.name = name_;
  connect(added, inputs);
  for (int i = 0; i < output_count; ++i) {
    Value& output = program_.values.emplace_back();
    output.type.dtype = dtype;
    output.producer = &added;
    added.outputs.push_back(&output);
  }
  infer(program_, added);
  return added;
}

void set_outputs(Graph& graph, const std::vector<Value*>& outputs) {
  connect(graph.result, outputs);
}

void replace(Value* old_value, Value* new_value) {
  for (Node* reader : std::exchange(old_value->readers, {})) {
    *std::ranges::find(reader->inputs, old_value) = new_value;
    new_value->readers.push_back(reader);
  }
  remove_if_unread(old_value);
}

void remove_if_unread(Value* value) {
  const auto is_unread = [](const Value* candidate) { return candidate->readers.empty(); };
  for (std::vector<Value*> pending{value}; !pending.empty();) {
    Value* next = pending.back();
    pending.pop_back();
    if (!is_unread(next)) continue;
    next->constant = {};
    Node* producer = next->producer;
    if (producer != nullptr && !producer->is_dead &&
        std::ranges::all_of(producer->outputs, is_unread)) {
      disconnect(*producer, pending);
    }
  }
}

std::vector<Node*> all_nodes(Graph& graph) {
  std::vector<Node*> nodes;
  collect_nodes(graph, nodes);
  return nodes;
}

void erase_dead_nodes(Graph& graph) {
  for (auto node = graph.nodes.begin(); node != graph.nodes.end();) {
    for (const auto& body : node->bodies) erase_dead_nodes(*body);
    if (!node->is_dead) {
      ++node;
      continue;
    }
    for (Value* output : node->outputs) output->producer = nullptr;
    node = graph.nodes.erase(node);
  }
}

}  // namespace fourlane::graph
