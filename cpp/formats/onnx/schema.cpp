#include "formats/onnx/schema.h"

namespace fourlane::onnx {

Content content_of(Content message, int field) {
  using enum Content;
  struct Rule {
    Content message;
    std::uint8_t field;
    Content content;
  };
  // Packed integers are kept as text.
  static constexpr Rule kRules[] = {
      {model, ModelProto::graph, graph},
      {model, ModelProto::opset_import, opset},
      {model, ModelProto::functions, function},
      {function, FunctionProto::name, text},
      {function, FunctionProto::input, text},
      {function, FunctionProto::output, text},
      {function, FunctionProto::node, node},
      {function, FunctionProto::opset_import, opset},
      {function, FunctionProto::domain, text},
      {function, FunctionProto::default_attribute, attribute},
      {function, FunctionProto::overload, text},
      {opset, OpsetProto::domain, text},
      {graph, GraphProto::node, node},
      {graph, GraphProto::initializer, tensor},
      {graph, GraphProto::input, value_info},
      {graph, GraphProto::output, value_info},
      {node, NodeProto::input, text},
      {node, NodeProto::output, text},
      {node, NodeProto::name, text},
      {node, NodeProto::op_type, text},
      {node, NodeProto::attribute, attribute},
      {node, NodeProto::domain, text},
      {node, NodeProto::overload, text},
      {attribute, AttributeProto::texts, text},
      {attribute, AttributeProto::type, type},
      {attribute, AttributeProto::reference, text},
      {attribute, AttributeProto::name, text},
      {attribute, AttributeProto::text, text},
      {attribute, AttributeProto::tensor, tensor},
      {attribute, AttributeProto::graph, graph},
      {attribute, AttributeProto::reals, blob},
      {attribute, AttributeProto::integers, text},
      {tensor, TensorProto::dims, text},
      {tensor, TensorProto::float_data, blob},
      {tensor, TensorProto::int32_data, text},
      {tensor, TensorProto::int64_data, text},
      {tensor, TensorProto::name, text},
      {tensor, TensorProto::raw_data, blob},
      {tensor, TensorProto::double_data, blob},
      {tensor, TensorProto::uint64_data, text},
      {tensor, TensorProto::external_data, entry},
      {entry, EntryProto::key, text},
      {entry, EntryProto::value, text},
      {value_info, ValueInfoProto::name, text},
      {value_info, ValueInfoProto::type, type},
      {type, TypeProto::tensor_type, tensor_type},
      {type, TypeProto::sequence_type, container_type},
      {type, TypeProto::optional_type, container_type},
      {container_type, ContainerTypeProto::elem_type, type},
      {tensor_type, TensorTypeProto::shape, shape},
      {shape, ShapeProto::dim, dim},
      {dim, DimProto::param, text},
  };
  for (const Rule& rule : kRules) {
    if (rule.message == message && rule.field == field) return rule.content;
  }
  return ignored;
}

}  // namespace fourlane::onnx
