#include "formats/onnx/loader.h"

#include <cstdio>

#include "formats/onnx/tensors.h"

namespace fourlane::onnx {
namespace {

graph::Type type_of(const graph::Port& port) {
  graph::Type type{.dtype = port.dtype};
  type.is_four_bit = port.is_four_bit;
  if (!port.axes) return type;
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

Model finish(Loader& loader) {
  loader.step(Budget::unlimited());
  return loader.model();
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

void Loader::begin_import() {
  file_ = parser_.finish();
  if (!file_->has(ModelProto::graph))
    fail(ErrorCode::invalid_model, "the file has no graph: it is cut off, or is not an ONNX model");
  const Message& graph = file_->message(ModelProto::graph);
  program_ = std::make_shared<graph::Program>();
  importer_ = std::make_unique<GraphImporter>(*program_, *file_);
  for (const Message* input : graph.messages(GraphProto::input)) {
    // Older files list their weights among the inputs.
    const std::string_view name = input->text(ValueInfoProto::name);
    if (importer_->find(name) != nullptr) continue;
    const graph::Port& port = program_->inputs.emplace_back(read_port(*input));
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
      ports.push_back(read_port(*output));
  }
  std::vector<graph::Value*> outputs;
  for (graph::Port& port : ports) {
    const graph::Type& type = outputs.emplace_back(importer_->require(port.name))->type;
    if (type.is_sequence)
      fail(ErrorCode::unsupported, "output \"{}\" is a sequence, not a tensor", {port.name});
    port.dtype = type.dtype;
  }
  set_outputs(program_->main, outputs);
  // The IR now holds the only reference to each weight, so packing one frees its raw copy.
  importer_.reset();
  file_.reset();
  optimizer_ = std::make_unique<graph::Optimizer>(*program_, options_.optimization);
}

Model load(std::span<const std::byte> bytes, LoadOptions options) {
  options.file_size = bytes.size();
  Loader loader(std::move(options));
  loader.push(bytes);
  return finish(loader);
}

Model load_file(const std::string& path, LoadOptions options) {
  const auto close = [](std::FILE* open) { (void)std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  if (!file) fail(ErrorCode::invalid_argument, "cannot open {}", {path});
  Loader loader(std::move(options));
  std::vector<std::byte> chunk(std::size_t{1} << 20);
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get()) != 0) fail(ErrorCode::invalid_argument, "cannot read {}", {path});
    loader.push(std::span(chunk).first(count));
  }
  return finish(loader);
}

}  // namespace fourlane::onnx
