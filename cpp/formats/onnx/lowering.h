#pragma once

// Each ONNX operator is a row in a table, with a function that writes it in the engine's ops.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "formats/onnx/importer.h"
#include "graph/edit.h"

namespace fourlane::onnx {

using graph::Value;

/// One ONNX node being lowered. An attribute or output that its lowering does not touch is
/// refused afterwards, so none is ever silently ignored.
class NodeImport : public graph::Builder {
 public:
  NodeImport(GraphImporter& importer, const Message& proto, const Op* op, std::string label);

  int opset() const { return importer_.opset(); }
  /// The op that the table's row names.
  const Op& op() const { return *op_; }

  const std::vector<Value*>& inputs() const { return inputs_; }
  /// Fails if the input is left out.
  Value* in(int index) const;
  Value* optional_in(int index) const {
    return index < std::ssize(inputs_) ? inputs_[index] : nullptr;
  }

  int output_count() const { return static_cast<int>(output_names_.size()); }
  bool wants_output(int index) const {
    return index < output_count() && !output_names_[index].empty();
  }
  void out(Value* value, int index = 0);

  /// Null if the node does not have it.
  const Message* attribute(std::string_view name);
  const Message& required_attribute(std::string_view name);
  std::int64_t integer(std::string_view name, std::int64_t fallback);
  double real(std::string_view name, double fallback);
  std::string_view text(std::string_view name, std::string_view fallback);
  /// A list of integers that is an attribute before opset `moved_in`, and an input from then on.
  /// Null if it is left out.
  Value* list(std::string_view name, int input, int moved_in);
  /// The same for a list of axes, where an empty one counts as left out.
  Value* axes(int moved_in);
  /// Imports the graph in an attribute, with inputs of the given types.
  std::unique_ptr<graph::Graph> body(std::string_view name,
                                     const std::vector<graph::Type>& input_types);
  /// Adds the nodes of the graph in an attribute where this builder stands, and gives its outputs.
  std::vector<Value*> inline_graph(std::string_view name, const std::vector<Value*>& inputs);

  // Short forms of common ops.

  Value* cast(Value* value, DType dtype);
  /// `value` in the dtype of the node's first input.
  Value* like_input(Value* value) { return cast(value, in(0)->type.dtype); }
  /// `value` in float32 if it is a 16-bit float, for a lowering whose steps could overflow that.
  Value* widen(Value* value) {
    return is_floating(value->type.dtype) ? cast(value, compute_type(value->type.dtype)) : value;
  }
  /// A scalar in the dtype of the node's first input.
  Value* number(double value) { return constant(Tensor::scalar(value, in(0)->type.dtype)); }
  /// The sizes of the axes from `begin` to `end`, which are clamped like a slice's bounds.
  Value* sizes(Value* value, std::int64_t begin = 0, std::int64_t end = kMaxRank);
  /// The size of one axis, as a vector of one element.
  Value* size(Value* value, std::int64_t axis);

  void finish() const;

 private:
  GraphImporter& importer_;
  const Op* op_;
  std::vector<Value*> inputs_;
  std::vector<std::string_view> output_names_;
  std::vector<Value*> outputs_;
  std::vector<Attribute> attributes_;
  std::vector<Attribute> unread_attributes_;
};

struct Lowering {
  std::string_view op_type;
  void (*lower)(NodeImport&);
  /// For functions that serve several operators.
  const Op* op = nullptr;
};

using Lowerings = std::span<const Lowering>;

Lowerings control_lowerings();
Lowerings convolution_lowerings();
Lowerings quantized_lowerings();
Lowerings attention_lowerings();
Lowerings fused_lowerings();
Lowerings recurrent_lowerings();
Lowerings math_lowerings();
Lowerings network_lowerings();
Lowerings shape_lowerings();
Lowerings activation_lowerings();
Lowerings indexing_lowerings();
Lowerings pooling_lowerings();
Lowerings random_lowerings();
Lowerings resizing_lowerings();
Lowerings signal_lowerings();
Lowerings detection_lowerings();
Lowerings language_lowerings();
Lowerings sampling_lowerings();
Lowerings statistics_lowerings();

/// `x` as a matrix whose rows are indexed by the axes before `axis`.
Value* flatten(NodeImport& node, Value* x, std::int64_t axis);

/// The window and the groups of a convolution.
Attributes conv_attributes(NodeImport& node);

/// The float32 product of `x`, quantised to uint8 by its own range, with an 8-bit weight. The
/// zero point may be null.
Value* quantized_product(NodeImport& node, Value* x, Value* weight, Value* scale,
                         Value* zero_point);

/// Applies the row's op to the node's inputs as they are.
void lower_directly(NodeImport& node);

}  // namespace fourlane::onnx
