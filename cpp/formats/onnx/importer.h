#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/message.h"
#include "graph/edit.h"

namespace fourlane::onnx {

class GraphImporter;
class NodeImport;

/// An attribute of a node, with any reference to a function's attribute followed.
struct Attribute {
  std::string_view name;
  const Message* proto;
  /// Where it was written, which is where a graph in it looks for names.
  const GraphImporter* scope;
};

/// Lowers one ONNX graph to the IR, a node at a time. Calls of the model's functions are inlined.
/// It borrows names from the message.
class GraphImporter {
 public:
  /// For the model's main graph. Fails, listing them all, if any operators cannot be lowered.
  GraphImporter(graph::Program& program, const Message& model);
  /// For a nested graph, which may read the values of `outer`.
  GraphImporter(const GraphImporter& outer, graph::Graph& target, const Message& proto);

  /// Lowers the next node. Returns false if there was none left.
  bool import_next();

  void define(std::string_view name, graph::Value* value);
  /// Null if nothing has that name.
  graph::Value* find(std::string_view name) const;
  /// Fails if nothing has that name.
  graph::Value* require(std::string_view name) const;
  /// The same, but null for no name, or for a function's input that the call left out.
  graph::Value* operand(std::string_view name) const;

  std::vector<Attribute> attributes_of(const Message& node) const;

  graph::Program& program() const { return program_; }
  graph::Graph& target() const { return target_; }
  int opset() const { return opset_; }

 private:
  struct Shared;

  /// For the body of a function.
  GraphImporter(const GraphImporter& caller, const Message& function);

  void read_graph(const Message& proto);
  void call(const Message& function, const Message& proto, NodeImport& node) const;

  graph::Program& program_;
  graph::Graph& target_;
  std::shared_ptr<Shared> shared_;
  int opset_;
  const GraphImporter* outer_ = nullptr;
  /// The attributes of the function that is being inlined, and then its defaults.
  std::vector<Attribute> arguments_;
  std::vector<const Message*> nodes_;
  std::size_t next_ = 0;
  std::map<std::string_view, graph::Value*> values_;
};

/// Whether `domain` names the standard operator set.
inline bool is_default_domain(std::string_view domain) {
  return domain.empty() || domain == "ai.onnx";
}

}  // namespace fourlane::onnx
