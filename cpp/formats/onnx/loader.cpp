#include "formats/onnx/loader.h"

#include <set>

#include "formats/onnx/tensors.h"

namespace fourlane::onnx {
namespace {

graph::Type type_of(const graph::Port& port) {
  graph::Type type{.dtype = port.dtype, .is_sequence = port.is_sequence};
  type.is_optional = port.is_optional;
  type.is_four_bit = port.is_four_bit;
  if (!port.axes || port.is_sequence) return type;
  Shape& shape = type.shape.emplace();
  for (const graph::Port::Axis& axis : *port.axes)
    shape.push_back(axis.size >= 0 ? axis.size : Dim::unknown());
  return type;
}

/// Describes a value that the file may not declare as an output.
graph::Port port_of(const std::string& name, const graph::Type& type) {
  graph::Port port{name, type.dtype, std::nullopt};
  if (!type.shape) return port;
  std::vector<graph::Port::Axis>& axes = port.axes.emplace();
  for (const Dim size : *type.shape) axes.push_back({size.is_number() ? size.value() : -1, {}});
  return port;
}

}  // namespace

bool Loader::step(const Budget& budget) {
  if (!program_) begin_import();
  while (importer_) {
    if (!importer_->import_next()) finish_import();
    if (budget.is_spent()) return false;
  }
  return optimizer_->step(budget);
}

std::span<ExternalFile> Loader::external_files() {
  if (file_) return external_files_;
  file_ = parser_.finish();
  if (!file_->has(ModelProto::graph))
    fail(ErrorCode::invalid_model, "the file has no graph: it is cut off, or is not an ONNX model");
  external_files_ = ExternalFile::of(parser_.tensors());
  return external_files_;
}

graph::Port Loader::read_sized_port(const Message& proto) const {
  graph::Port port = read_port(proto);
  if (!port.axes) return port;
  for (graph::Port::Axis& axis : *port.axes) {
    const auto fixed = std::ranges::find(options_.sizes, axis.name, &graph::Port::Axis::name);
    if (axis.size < 0 && fixed != options_.sizes.end()) axis = {checked_axis_size(fixed->size), {}};
  }
  return port;
}

void Loader::begin_import() {
  for (ExternalFile& file : external_files()) file.finish();
  const Message& graph = file_->message(ModelProto::graph);
  program_ = std::make_shared<graph::Program>();
  importer_ = std::make_unique<GraphImporter>(*program_, *file_);
  for (const Message* input : graph.messages(GraphProto::input)) {
    // Older files list their weights among the inputs.
    const std::string_view name = input->text(ValueInfoProto::name);
    if (importer_->find(name) != nullptr) continue;
    const graph::Port& port = program_->inputs.emplace_back(read_sized_port(*input));
    importer_->define(name, graph::Builder(*program_, program_->main).input(type_of(port)));
  }
}

void Loader::finish_import() {
  std::vector<graph::Port>& ports = program_->outputs;
  for (const std::string& name : options_.outputs) {
    const graph::Value* value = importer_->find(name);
    if (value == nullptr)
      fail(ErrorCode::invalid_argument, "the model has no tensor named \"{}\"", {name});
    ports.push_back(port_of(name, value->type));
  }
  if (ports.empty()) {
    for (const Message* output : file_->message(ModelProto::graph).messages(GraphProto::output))
      ports.push_back(read_sized_port(*output));
  }
  // Callers get outputs by name, so nothing would free a second one of the same name.
  std::set<std::string> names;
  std::erase_if(ports, [&](const graph::Port& port) { return !names.insert(port.name).second; });
  std::vector<graph::Value*> outputs;
  for (graph::Port& port : ports) {
    const graph::Type& type = outputs.emplace_back(importer_->require(port.name))->type;
    port.is_sequence = type.is_sequence;
    port.is_optional = port.is_optional || type.is_optional;
    port.dtype = type.dtype;
  }
  set_outputs(program_->main, outputs);
  // The IR now holds the only reference to each weight, so packing one frees its raw copy.
  importer_.reset();
  file_.reset();
  optimizer_ = std::make_unique<graph::Optimizer>(*program_, options_.optimization, options_.adapt);
}

Model load(std::span<const std::byte> bytes, LoadOptions options) {
  options.file_size = bytes.size();
  Loader loader(std::move(options));
  loader.push(bytes);
  for (const ExternalFile& file : loader.external_files()) {
    fail(ErrorCode::invalid_argument, "the model has external data in \"{}\"; use load_file",
         {file.location()});
  }
  loader.step(Budget::unlimited());
  return loader.model();
}

}  // namespace fourlane::onnx
