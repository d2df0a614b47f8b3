#pragma once

// The graph IR. Every value is defined once, and nodes stand in the order in which they run.

#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/layout.h"
#include "core/symbolic.h"
#include "ops/op.h"

namespace fourlane::graph {

struct Node;
struct Graph;

struct Type {
  DType dtype = DType::float32;
  /// A list of tensors of `dtype`, rather than one tensor.
  bool is_sequence = false;
  /// Absent if even the rank is unknown.
  std::optional<Shape> shape = std::nullopt;
  /// A quantised weight has the dtype that it decodes to, and a layout that names its format.
  Layout layout = Layout::strided;
  /// The tensor or sequence may be absent.
  bool is_optional = false;
  /// While a file is imported: its 8-bit integers stand for 4-bit ones.
  bool is_four_bit = false;
};

/// What a value holds at run time: a tensor, the items of a sequence, or nothing.
struct Datum {
  Tensor tensor{};
  std::vector<Tensor> items{};
  /// Only for an optional.
  bool is_absent = false;
};

struct Value {
  Type type;
  /// For a small integer tensor: its elements, as far as they follow from shapes and constants.
  std::optional<Shape> elements;
  Tensor constant;
  /// Null for constants and graph inputs.
  Node* producer = nullptr;
  /// One entry per use. Readers may be in nested graphs.
  std::vector<Node*> readers;
  /// Where an execution keeps the value.
  int slot = -1;

  /// Negative if unknown.
  int rank() const { return type.shape ? type.shape->size() : -1; }
};

enum class NodeKind : std::uint8_t {
  op,
  /// Evaluates `Node::sizes` on the shapes of its inputs.
  sizes,
  /// (condition). Runs the first body if it holds, and otherwise the second.
  branch,
  /// (limit?, condition?, carried...) -> (carried..., stacked...). The body maps
  /// (iteration, condition, carried...) to (condition, carried..., items to stack...).
  loop,
  /// (tensors...) -> sequence
  make_sequence,
  /// (sequence, tensor, position?) -> sequence
  insert_item,
  /// (sequence, position) -> tensor
  get_item,
  /// (sequence) -> int64
  count_items,
  /// (sequence, position?) -> sequence
  erase_item,
  /// (sequence) -> tensor. Attributes: the axis; whether it is a new one.
  join_items,
  /// (value?) -> optional
  make_optional,
  /// (optional) -> bool
  has_value,
  /// (optional) -> value
  get_value,
  /// Reads a graph's outputs.
  result,
};

/// Integer expressions in symbols, each of which is the size of one axis of one input.
struct SizeExpressions {
  struct Source {
    int symbol, axis;

    bool operator==(const Source&) const = default;
  };
  Dims shape;
  Shape elements;
  /// One per input of the node.
  std::vector<Source> sources;

  bool operator==(const SizeExpressions&) const = default;
};

struct Node {
  NodeKind kind = NodeKind::op;
  const Op* op = nullptr;
  Attributes attributes;
  /// Null stands for an optional input that is left out.
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;
  /// They may read any value that is defined before this node.
  std::vector<std::unique_ptr<Graph>> bodies;
  std::unique_ptr<SizeExpressions> sizes;
  /// For messages.
  std::string name;

  Graph* graph = nullptr;
  std::list<Node>::iterator position;
  /// Removed, but not yet erased, so that passes can hold pointers to nodes.
  bool is_dead = false;
  /// The values that nothing reads once this node has run.
  std::vector<const Value*> last_uses;

  Value* input(int index) const { return index < std::ssize(inputs) ? inputs[index] : nullptr; }
  Value* output() const { return outputs[0]; }
};

struct Graph {
  Graph() {
    result.kind = NodeKind::result;
    result.graph = this;
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  std::vector<Value*> inputs;
  std::list<Node> nodes;
  Node result;
};

/// An input or output of a program, as its author declared it.
struct Port {
  struct Axis {
    /// Negative if the size may vary.
    std::int64_t size;
    std::string name;
  };
  std::string name;
  DType dtype;
  /// For a sequence, those of each item.
  std::optional<std::vector<Axis>> axes;
  bool is_sequence = false;
  bool is_optional = false;
  bool is_four_bit = false;
};

/// A main graph, with all that it and its nested graphs refer to.
struct Program {
  /// What a symbol stands for: the size of an axis that nothing earlier determines.
  struct Symbol {
    Value* value;
    int axis;
  };

  std::deque<Value> values;
  SymbolTable expressions;
  std::vector<Symbol> symbols;
  Graph main;
  std::vector<Port> inputs, outputs;
  /// Gives outputs as they come, rather than dense and with storage of their own.
  bool gives_views = false;
  int slot_count = 0;
  /// How many more bytes of constants the passes may make than they free.
  double folding_allowance = 0;
};

}  // namespace fourlane::graph
