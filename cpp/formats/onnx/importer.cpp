#include "formats/onnx/importer.h"

#include "formats/onnx/lowering.h"
#include "formats/onnx/schema.h"
#include "formats/onnx/tensors.h"

namespace fourlane::onnx {
namespace {

const Lowering* find_lowering(const Message& node) {
  const std::string_view domain = node.text(NodeProto::domain);
  const std::string name =
      format_text("{}{}{}", {is_default_domain(domain) ? "" : domain,
                             is_default_domain(domain) ? "" : ".", node.text(NodeProto::op_type)});
  for (const Lowerings table :
       {control_lowerings(), convolution_lowerings(), quantized_lowerings(), math_lowerings(),
        network_lowerings(), shape_lowerings(), activation_lowerings(), indexing_lowerings(),
        pooling_lowerings(), random_lowerings(), resizing_lowerings(), signal_lowerings(),
        statistics_lowerings()}) {
    const auto found = std::ranges::find(table, name, &Lowering::op_type);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

void collect_unsupported(const Message& graph, std::vector<std::string>& names) {
  for (const Message* node : graph.messages(GraphProto::node)) {
    if (find_lowering(*node) == nullptr) {
      const std::string_view domain = node->text(NodeProto::domain);
      const std::string_view type = node->text(NodeProto::op_type);
      std::string name =
          is_default_domain(domain) ? std::string(type) : format_text("{}.{}", {domain, type});
      const auto place = std::ranges::lower_bound(names, name);
      if (place == names.end() || *place != name) names.insert(place, std::move(name));
    }
    for (const Message* attribute : node->messages(NodeProto::attribute)) {
      collect_unsupported(attribute->message(AttributeProto::graph), names);
    }
  }
}

std::string label_of(const Message& node) {
  std::string_view name = node.text(NodeProto::name);
  const std::vector<std::string_view> outputs = node.texts(NodeProto::output);
  if (name.empty() && !outputs.empty()) name = outputs[0];
  return format_text("{} node \"{}\"", {node.text(NodeProto::op_type), name});
}

}  // namespace

GraphImporter::GraphImporter(graph::Program& program, graph::Graph& target, const Message& proto,
                             int opset, const GraphImporter* outer)
    : program_(program),
      target_(target),
      opset_(opset),
      outer_(outer),
      nodes_(proto.messages(GraphProto::node)) {
  if (proto.has(GraphProto::sparse_initializer))
    fail(ErrorCode::unsupported, "sparse tensors are not supported");
  graph::Builder builder(program, target);
  for (const Message* tensor : proto.messages(GraphProto::initializer)) {
    define(tensor->text(TensorProto::name), read_constant(builder, *tensor));
  }
}

bool GraphImporter::import_next() {
  if (next_ == nodes_.size()) return false;
  const Message& proto = *nodes_[next_++];
  const std::string label = label_of(proto);
  try {
    const Lowering& lowering = *find_lowering(proto);
    NodeImport node(*this, proto, lowering.op, label);
    lowering.lower(node);
    node.finish();
  } catch (Error& error) {
    error.add_context(label);
    throw;
  }
  return true;
}

void GraphImporter::define(std::string_view name, graph::Value* value) { values_[name] = value; }

graph::Value* GraphImporter::find(std::string_view name) const {
  const auto found = values_.find(name);
  if (found != values_.end()) return found->second;
  return outer_ != nullptr ? outer_->find(name) : nullptr;
}

graph::Value* GraphImporter::require(std::string_view name) const {
  graph::Value* value = find(name);
  if (value == nullptr)
    fail(ErrorCode::invalid_model, "\"{}\" is read before anything defines it", {name});
  return value;
}

void refuse_unsupported_operators(const Message& graph) {
  std::vector<std::string> names;
  collect_unsupported(graph, names);
  std::string list;
  for (const std::string& name : names) list += list.empty() ? name : ", " + name;
  if (!names.empty())
    fail(ErrorCode::unsupported, "the model uses operators that are not supported: {}", {list});
}

}  // namespace fourlane::onnx
