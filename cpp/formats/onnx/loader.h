#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/budget.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/importer.h"
#include "formats/onnx/outline.h"
#include "formats/onnx/parser.h"
#include "graph/model.h"
#include "graph/optimizer.h"

namespace fourlane::onnx {

struct LoadOptions {
  /// The tensors to give, by name, in place of the model's own outputs.
  std::vector<std::string> outputs{};
  /// If known, it lets a cut-off file fail at once.
  std::optional<std::uint64_t> file_size{};
  graph::Optimizer::Level optimization = graph::Optimizer::Level::full;
  /// Fixes the size of every axis of the inputs that has one of these names.
  std::vector<graph::Port::Axis> sizes{};
  graph::Optimizer::Adapter adapt{};
};

/// Loads a model piecemeal: push every chunk, fill the external files, step until done, and take
/// the model. After an error it can only be destroyed.
class Loader {
 public:
  explicit Loader(LoadOptions options = {})
      : options_(std::move(options)), parser_(options_.file_size) {}

  void push(std::span<const std::byte> chunk) { parser_.push(chunk); }

  /// Ends the model's own bytes, and lists the files that hold the rest of its tensors.
  std::span<ExternalFile> external_files();

  /// For use after `external_files` and before `step`.
  Outline outline() const { return Outline(*file_); }

  /// Returns true when the model is ready.
  bool step(const Budget& budget);

  Model model() const { return Model(program_); }

 private:
  graph::Port read_sized_port(const Message& proto) const;
  void begin_import();
  void finish_import();

  LoadOptions options_;
  Parser parser_;
  std::unique_ptr<Message> file_;
  std::vector<ExternalFile> external_files_;
  std::shared_ptr<graph::Program> program_;
  std::unique_ptr<GraphImporter> importer_;
  std::unique_ptr<graph::Optimizer> optimizer_;
};

Model load(std::span<const std::byte> bytes, LoadOptions options = {});
/// External data is read from the model's folder, which no path or link may leave.
Model load_file(const std::string& path, LoadOptions options = {});

}  // namespace fourlane::onnx
