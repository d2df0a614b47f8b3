#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/message.h"
#include "graph/edit.h"

namespace fourlane::onnx {

/// Lowers one ONNX graph to the IR, a node at a time. It borrows names from the message.
class GraphImporter {
 public:
  /// `outer` is the importer of the enclosing graph, whose values this one may read.
  GraphImporter(graph::Program& program, graph::Graph& target, const Message& proto, int opset,
                const GraphImporter* outer = nullptr);

  /// Lowers the next node. Returns false if there was none left.
  bool import_next();

  void define(std::string_view name, graph::Value* value);
  /// Null if nothing has that name.
  graph::Value* find(std::string_view name) const;
  /// Fails if nothing has that name.
  graph::Value* require(std::string_view name) const;

  graph::Program& program() const { return program_; }
  graph::Graph& target() const { return target_; }
  int opset() const { return opset_; }

 private:
  graph::Program& program_;
  graph::Graph& target_;
  int opset_;
  const GraphImporter* outer_;
  std::vector<const Message*> nodes_;
  std::size_t next_ = 0;
  std::map<std::string_view, graph::Value*> values_;
};

/// Whether `domain` names the standard operator set.
inline bool is_default_domain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

/// Fails, listing them all, if the graph or one nested in it has operators that cannot be lowered.
void refuse_unsupported_operators(const Message& graph);

}  // namespace fourlane::onnx
