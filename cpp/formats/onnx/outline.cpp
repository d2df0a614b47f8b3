#include "formats/onnx/outline.h"

#include <set>

#include "formats/onnx/schema.h"
#include "formats/onnx/tensors.h"

namespace fourlane::onnx {
namespace {

void add_port(std::vector<graph::Port>& ports, const Message& proto) {
  try {
    ports.push_back(read_port(proto));
  } catch (const Error& error) {
    // Loading the model reports it.
    if (error.code() == ErrorCode::out_of_memory) throw;
  }
}

}  // namespace

Outline::Outline(const Message& model) {
  const Message& graph = model.message(ModelProto::graph);
  std::set<std::string> weights;
  for (const Message* tensor : graph.messages(GraphProto::initializer))
    weights.emplace(tensor->text(TensorProto::name));
  for (const Message* input : graph.messages(GraphProto::input)) {
    if (!weights.contains(std::string(input->text(ValueInfoProto::name)))) add_port(inputs, *input);
  }
  for (const Message* output : graph.messages(GraphProto::output)) add_port(outputs, *output);

  std::vector<const Message*> pending = graph.messages(GraphProto::node);
  const auto visit = [&](const std::vector<const Message*>& nodes) {
    pending.insert(pending.end(), nodes.begin(), nodes.end());
  };
  for (const Message* function : model.messages(ModelProto::functions))
    visit(function->messages(FunctionProto::node));
  while (!pending.empty()) {
    const Message& node = *pending.back();
    pending.pop_back();
    ++operators[operator_of(node)];
    for (const Message* attribute : node.messages(NodeProto::attribute))
      visit(attribute->message(AttributeProto::graph).messages(GraphProto::node));
  }
}

}  // namespace fourlane::onnx
