#include "formats/onnx/importer.h"

#include <array>
#include <set>

#include "formats/onnx/lowering.h"
#include "formats/onnx/node_order.h"
#include "formats/onnx/outline.h"
#include "formats/onnx/schema.h"
#include "formats/onnx/tensors.h"

namespace fourlane::onnx {
namespace {

/// Of graphs and calls together. Each level takes some of the stack.
constexpr int kMaxDepth = 40;
/// A few functions that call each other twice could otherwise fill the memory.
constexpr int kMaxInlinedNodes = 1 << 18;
constexpr std::uint64_t kMaxInlinedBytes = 1 << 28;
/// Those that lowering adds count too.
constexpr std::size_t kMaxValues = 1 << 19;
constexpr std::size_t kMaxOperands = 1 << 14;
constexpr std::size_t kMaxAttributes = 1 << 8;
/// Every node that an operator lowers to keeps a copy.
constexpr std::size_t kMaxLabelBytes = 256;

void require_at_most(std::size_t count, std::size_t limit, const char* what) {
  if (count > limit) fail(ErrorCode::unsupported, "there are over {} {}", {limit, what});
}

void require_few_values(const graph::Program& program) {
  require_at_most(program.values.size(), kMaxValues, "values in the model");
}

/// The name of a node's operator, after its domain unless that is the standard one.
std::string qualified(std::string_view domain, std::string_view name) {
  return is_default_domain(domain) ? std::string(name) : format_text("{}.{}", {domain, name});
}

const Lowering* find_lowering(const Message& node) {
  const std::string name = operator_of(node);
  for (const Lowerings table :
       {activation_lowerings(), attention_lowerings(), control_lowerings(), convolution_lowerings(),
        quantized_lowerings(), fused_lowerings(), indexing_lowerings(), math_lowerings(),
        network_lowerings(), pooling_lowerings(), random_lowerings(), recurrent_lowerings(),
        resizing_lowerings(), shape_lowerings(), signal_lowerings(), statistics_lowerings(),
        detection_lowerings(), language_lowerings(), sampling_lowerings()}) {
    const auto found = std::ranges::find(table, name, &Lowering::op_type);
    if (found != table.end()) return &*found;
  }
  return nullptr;
}

/// The version of the standard operator set among `imports`. A fallback of 0 requires one.
int read_opset(const std::vector<const Message*>& imports, int fallback) {
  constexpr std::int64_t kOldest = 7;
  for (const Message* opset : imports) {
    if (!is_default_domain(opset->text(OpsetProto::domain))) continue;
    const std::int64_t version = opset->integer(OpsetProto::version);
    if (version < kOldest)
      fail(ErrorCode::unsupported, "opset {} is not supported; the oldest is {}",
           {version, kOldest});
    return static_cast<int>(std::min<std::int64_t>(version, INT32_MAX));
  }
  if (fallback == 0)
    fail(ErrorCode::invalid_model, "the model names no standard opset; the file may be cut off");
  return fallback;
}

std::string label_of(const Message& node) {
  std::string_view name = node.text(NodeProto::name);
  const std::vector<std::string_view> outputs = node.texts(NodeProto::output);
  if (name.empty() && !outputs.empty()) name = outputs[0];
  return format_text("{} node \"{}\"", {node.text(NodeProto::op_type).substr(0, kMaxLabelBytes),
                                        name.substr(0, kMaxLabelBytes)});
}

}  // namespace

std::string operator_of(const Message& node) {
  return qualified(node.text(NodeProto::domain), node.text(NodeProto::op_type));
}

/// What the importers of one model have in common.
struct GraphImporter::Shared {
  explicit Shared(const Message& model) {
    for (const Message* function : model.messages(ModelProto::functions)) {
      const std::string name =
          qualified(function->text(FunctionProto::domain), function->text(FunctionProto::name));
      functions[format_text("{}:{}", {name, function->text(FunctionProto::overload)})] = function;
    }
    refuse_unsupported(model.message(ModelProto::graph).messages(GraphProto::node));
  }

  const Message* function_of(const Message& node) const {
    const auto found =
        functions.find(format_text("{}:{}", {operator_of(node), node.text(NodeProto::overload)}));
    return found != functions.end() ? found->second : nullptr;
  }

  void refuse_unsupported(std::vector<const Message*> pending) const {
    std::set<std::string> names;
    std::set<const Message*> called;
    const auto visit = [&](const std::vector<const Message*>& nodes) {
      pending.insert(pending.end(), nodes.begin(), nodes.end());
    };
    const auto visit_graphs = [&](const std::vector<const Message*>& attributes) {
      for (const Message* attribute : attributes)
        visit(attribute->message(AttributeProto::graph).messages(GraphProto::node));
    };
    while (!pending.empty()) {
      const Message& node = *pending.back();
      pending.pop_back();
      visit_graphs(node.messages(NodeProto::attribute));
      if (find_lowering(node) != nullptr) continue;
      const Message* function = function_of(node);
      if (function == nullptr) {
        names.insert(operator_of(node));
      } else if (called.insert(function).second) {
        visit(function->messages(FunctionProto::node));
        visit_graphs(function->messages(FunctionProto::default_attribute));
      }
    }
    std::string list;
    for (const std::string& name : names) list += list.empty() ? name : ", " + name;
    if (!names.empty())
      fail(ErrorCode::unsupported, "the model uses operators that are not supported: {}", {list});
  }

  /// Counts one more use of a function, or of an attribute that was passed to one.
  void count_inlined(const Message& message) {
    inlined_bytes += message.footprint();
    if (inlined_bytes > kMaxInlinedBytes)
      fail(ErrorCode::unsupported, "the functions expand to over {} MiB", {kMaxInlinedBytes >> 20});
  }

  std::map<std::string, const Message*> functions;
  int depth = 0;
  int open_calls = 0;
  int inlined_nodes = 0;
  std::uint64_t inlined_bytes = 0;
};

GraphImporter::GraphImporter(graph::Program& program, const Message& model)
    : program_(program),
      target_(program.main),
      shared_(std::make_shared<Shared>(model)),
      opset_(read_opset(model.messages(ModelProto::opset_import), 0)) {
  read_graph(model.message(ModelProto::graph));
}

GraphImporter::GraphImporter(const GraphImporter& outer, graph::Graph& target, const Message& proto)
    : program_(outer.program_),
      target_(target),
      shared_(outer.shared_),
      opset_(outer.opset_),
      outer_(&outer),
      arguments_(outer.arguments_) {
  read_graph(proto);
}

GraphImporter::GraphImporter(const GraphImporter& caller, const Message& function)
    : program_(caller.program_),
      target_(caller.target_),
      shared_(caller.shared_),
      opset_(read_opset(function.messages(FunctionProto::opset_import), caller.opset_)),
      nodes_(function.messages(FunctionProto::node)) {}

void GraphImporter::read_graph(const Message& proto) {
  if (proto.has(GraphProto::sparse_initializer))
    fail(ErrorCode::unsupported, "sparse tensors are not supported");
  nodes_ = in_running_order(proto.messages(GraphProto::node));
  graph::Builder builder(program_, target_);
  for (const Message* tensor : proto.messages(GraphProto::initializer)) {
    define(tensor->text(TensorProto::name), read_constant(builder, *tensor));
  }
}

bool GraphImporter::import_next() {
  if (next_ == nodes_.size()) return false;
  const Message& proto = *nodes_[next_++];
  const std::string label = label_of(proto);
  try {
    if (++shared_->depth > kMaxDepth)
      fail(ErrorCode::unsupported,
           "functions and graphs are nested too deeply, or call themselves");
    if (shared_->open_calls > 0 && ++shared_->inlined_nodes > kMaxInlinedNodes)
      fail(ErrorCode::unsupported, "the functions expand to over {} nodes", {kMaxInlinedNodes});
    require_at_most(proto.texts(NodeProto::input).size(), kMaxOperands, "inputs");
    require_at_most(proto.texts(NodeProto::output).size(), kMaxOperands, "outputs");
    require_at_most(proto.messages(NodeProto::attribute).size(), kMaxAttributes, "attributes");
    const Lowering* lowering = find_lowering(proto);
    NodeImport node(*this, proto, lowering != nullptr ? lowering->op : nullptr, label);
    if (lowering != nullptr) {
      lowering->lower(node);
    } else {
      call(*shared_->function_of(proto), proto, node);
    }
    node.finish();
    require_few_values(program_);
    --shared_->depth;
  } catch (Error& error) {
    error.add_context(label);
    throw;
  }
  return true;
}

void GraphImporter::call(const Message& function, const Message& proto, NodeImport& node) const {
  const std::vector<std::string_view> inputs = function.texts(FunctionProto::input);
  const std::vector<std::string_view> outputs = function.texts(FunctionProto::output);
  if (node.inputs().size() > inputs.size() || node.output_count() > std::ssize(outputs)) {
    fail(ErrorCode::invalid_model, "the function has only {} inputs and {} outputs",
         {inputs.size(), outputs.size()});
  }
  shared_->count_inlined(function);
  GraphImporter body(*this, function);
  body.arguments_ = attributes_of(proto);
  // The function decides which of its attributes matter.
  for (const Attribute& argument : body.arguments_) node.attribute(argument.name);
  for (const Message* fallback : function.messages(FunctionProto::default_attribute))
    body.arguments_.push_back({fallback->text(AttributeProto::name), fallback, &body});
  require_at_most(body.arguments_.size(), 2 * kMaxAttributes, "attributes and defaults");
  for (int index = 0; index < std::ssize(inputs); ++index)
    body.define(inputs[index], node.optional_in(index));
  ++shared_->open_calls;
  while (body.import_next()) {
  }
  --shared_->open_calls;
  for (int index = 0; index < node.output_count(); ++index) {
    if (node.wants_output(index)) node.out(body.require(outputs[index]), index);
  }
}

std::vector<Attribute> GraphImporter::attributes_of(const Message& node) const {
  std::vector<Attribute> attributes;
  for (const Message* proto : node.messages(NodeProto::attribute)) {
    const std::string_view name = proto->text(AttributeProto::name);
    const std::string_view reference = proto->text(AttributeProto::reference);
    if (reference.empty()) {
      attributes.push_back({name, proto, this});
      continue;
    }
    // A reference to an attribute that was not given leaves this one out too.
    const auto found = std::ranges::find(arguments_, reference, &Attribute::name);
    if (found == arguments_.end()) continue;
    shared_->count_inlined(*found->proto);
    attributes.push_back({name, found->proto, found->scope});
  }
  return attributes;
}

void GraphImporter::define(std::string_view name, graph::Value* value) {
  require_few_values(program_);
  values_[name] = value;
}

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

graph::Value* GraphImporter::operand(std::string_view name) const {
  if (name.empty()) return nullptr;
  for (const GraphImporter* scope = this; scope != nullptr; scope = scope->outer_) {
    if (scope->values_.contains(name)) return scope->find(name);
  }
  return require(name);
}

}  // namespace fourlane::onnx
