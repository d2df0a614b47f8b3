#include "formats/onnx/node_order.h"

#include <map>
#include <set>

#include "formats/onnx/schema.h"

namespace fourlane::onnx {
namespace {

/// The inputs of a node, and what its graphs read from outside.
std::vector<std::string_view> names_read_by(const Message& node) {
  std::vector<std::string_view> names = node.texts(NodeProto::input);
  for (const Message* attribute : node.messages(NodeProto::attribute)) {
    const Message& graph = attribute->message(AttributeProto::graph);
    std::set<std::string_view> outer;
    for (const Message* output : graph.messages(GraphProto::output))
      outer.insert(output->text(ValueInfoProto::name));
    for (const Message* inner : graph.messages(GraphProto::node)) {
      for (const std::string_view name : names_read_by(*inner)) outer.insert(name);
    }
    for (const Message* inner : graph.messages(GraphProto::node)) {
      for (const std::string_view name : inner->texts(NodeProto::output)) outer.erase(name);
    }
    for (const Message* input : graph.messages(GraphProto::input))
      outer.erase(input->text(ValueInfoProto::name));
    for (const Message* tensor : graph.messages(GraphProto::initializer))
      outer.erase(tensor->text(TensorProto::name));
    names.insert(names.end(), outer.begin(), outer.end());
  }
  return names;
}

}  // namespace

std::vector<const Message*> in_running_order(const std::vector<const Message*>& nodes) {
  std::map<std::string_view, const Message*> producers;
  for (const Message* node : nodes) {
    for (const std::string_view name : node->texts(NodeProto::output)) {
      if (!name.empty()) producers.emplace(name, node);
    }
  }
  struct Visit {
    const Message* node;
    std::vector<std::string_view> unchecked;
  };
  std::vector<Visit> path;
  std::set<const Message*> reached;
  const auto reach = [&](const Message* node) {
    if (reached.insert(node).second) path.push_back({node, names_read_by(*node)});
  };
  std::vector<const Message*> ordered;
  for (const Message* node : nodes) {
    for (reach(node); !path.empty();) {
      std::vector<std::string_view>& names = path.back().unchecked;
      if (names.empty()) {
        ordered.push_back(path.back().node);
        path.pop_back();
        continue;
      }
      const auto producer = producers.find(names.back());
      names.pop_back();
      if (producer != producers.end()) reach(producer->second);
    }
  }
  return ordered;
}

}  // namespace fourlane::onnx
