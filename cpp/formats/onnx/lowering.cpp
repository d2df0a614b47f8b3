#include "formats/onnx/lowering.h"

#include "formats/onnx/schema.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/shaping.h"

namespace fourlane::onnx {

NodeImport::NodeImport(GraphImporter& importer, const Message& proto, const Op* op,
                       std::string label)
    : Builder(importer.program(), importer.target(), std::move(label)),
      importer_(importer),
      op_(op),
      output_names_(proto.texts(NodeProto::output)),
      outputs_(output_names_.size()),
      attributes_(importer.attributes_of(proto)),
      unread_attributes_(attributes_) {
  for (const std::string_view name : proto.texts(NodeProto::input)) {
    inputs_.push_back(importer.operand(name));
  }
}

Value* NodeImport::in(int index) const {
  if (optional_in(index) == nullptr) fail(ErrorCode::invalid_model, "input {} is missing", {index});
  return inputs_[index];
}

void NodeImport::out(Value* value, int index) {
  if (wants_output(index)) outputs_[index] = value;
}

const Message* NodeImport::attribute(std::string_view name) {
  std::erase_if(unread_attributes_, [&](const Attribute& unread) { return unread.name == name; });
  const auto found = std::ranges::find(attributes_, name, &Attribute::name);
  return found != attributes_.end() ? found->proto : nullptr;
}

const Message& NodeImport::required_attribute(std::string_view name) {
  const Message* found = attribute(name);
  if (found == nullptr) fail(ErrorCode::invalid_model, "attribute \"{}\" is missing", {name});
  return *found;
}

std::int64_t NodeImport::integer(std::string_view name, std::int64_t fallback) {
  const Message* found = attribute(name);
  return found != nullptr ? found->integer(AttributeProto::integer) : fallback;
}

double NodeImport::real(std::string_view name, double fallback) {
  const Message* found = attribute(name);
  return found != nullptr ? found->real(AttributeProto::real) : fallback;
}

std::string_view NodeImport::text(std::string_view name, std::string_view fallback) {
  const Message* found = attribute(name);
  return found != nullptr ? found->text(AttributeProto::text) : fallback;
}

Value* NodeImport::list(std::string_view name, int input, int moved_in) {
  if (opset() >= moved_in) return optional_in(input);
  const Message* found = attribute(name);
  return found != nullptr ? integers(found->integers(AttributeProto::integers)) : nullptr;
}

Value* NodeImport::axes(int moved_in) {
  Value* given = list("axes", 1, moved_in);
  if (given == nullptr) return nullptr;
  const std::optional<Shape>& shape = given->type.shape;
  if (!shape || !is_static(*shape))
    fail(ErrorCode::unsupported, "the number of axes must be fixed");
  return product(*shape) == 0 ? nullptr : given;
}

std::unique_ptr<graph::Graph> NodeImport::body(std::string_view name,
                                               const std::vector<graph::Type>& input_types) {
  auto body = std::make_unique<graph::Graph>();
  graph::Graph& outer = current_graph();
  append_to(*body);
  for (const graph::Type& type : input_types) input(type);
  set_outputs(*body, inline_graph(name, body->inputs));
  append_to(outer);
  return body;
}

std::vector<Value*> NodeImport::inline_graph(std::string_view name,
                                             const std::vector<Value*>& inputs) {
  const Message& proto = required_attribute(name).message(AttributeProto::graph);
  GraphImporter importer(*std::ranges::find(attributes_, name, &Attribute::name)->scope,
                         current_graph(), proto);
  const std::vector<const Message*> declared = proto.messages(GraphProto::input);
  if (declared.size() != inputs.size()) {
    fail(ErrorCode::invalid_model, "{} takes {} inputs but is given {}",
         {name, declared.size(), inputs.size()});
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    importer.define(declared[i]->text(ValueInfoProto::name), inputs[i]);
  while (importer.import_next()) {
  }
  std::vector<Value*> outputs;
  for (const Message* output : proto.messages(GraphProto::output)) {
    outputs.push_back(importer.require(output->text(ValueInfoProto::name)));
  }
  return outputs;
}

Value* NodeImport::cast(Value* value, DType dtype) {
  return value->type.dtype == dtype ? value : apply(ops::kCast, {value}, {dtype});
}

Value* NodeImport::sizes(Value* value, std::int64_t begin, std::int64_t end) {
  Value* all = apply(ops::kShape, {value});
  return begin == 0 && end >= kMaxRank
             ? all
             : apply(ops::kSlice, {all, integers({begin}), integers({end})});
}

Value* NodeImport::size(Value* value, std::int64_t axis) {
  return apply(ops::kTake, {sizes(value), integers({axis})});
}

void NodeImport::finish() const {
  if (!unread_attributes_.empty()) {
    fail(ErrorCode::unsupported, "attribute \"{}\" is not supported", {unread_attributes_[0].name});
  }
  for (int index = 0; index < output_count(); ++index) {
    if (!wants_output(index)) continue;
    if (outputs_[index] == nullptr)
      fail(ErrorCode::unsupported, "output {} is not supported", {index});
    importer_.define(output_names_[index], outputs_[index]);
  }
}

void lower_directly(NodeImport& node) { node.out(node.apply(node.op(), node.inputs())); }

}  // namespace fourlane::onnx
