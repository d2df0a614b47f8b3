#pragma once

// The field numbers of onnx.proto that the loader reads.

#include <cstdint>

namespace fourlane::onnx {

struct ModelProto {
  enum : std::uint8_t { graph = 7, opset_import = 8, functions = 25 };
};
struct OpsetProto {
  enum : std::uint8_t { domain = 1, version = 2 };
};
struct GraphProto {
  enum : std::uint8_t {
    node = 1,
    initializer = 5,
    input = 11,
    output = 12,
    sparse_initializer = 15
  };
};
struct NodeProto {
  enum : std::uint8_t {
    input = 1,
    output = 2,
    name = 3,
    op_type = 4,
    attribute = 5,
    domain = 7,
    overload = 8
  };
};
struct FunctionProto {
  enum : std::uint8_t {
    name = 1,
    input = 4,
    output = 5,
    node = 7,
    opset_import = 9,
    domain = 10,
    default_attribute = 11,
    overload = 13
  };
};
struct AttributeProto {
  enum : std::uint8_t {
    name = 1,
    real = 2,
    integer = 3,
    text = 4,
    tensor = 5,
    graph = 6,
    reals = 7,
    integers = 8,
    texts = 9,
    type = 14,
    reference = 21
  };
};
struct TensorProto {
  enum : std::uint8_t {
    dims = 1,
    data_type = 2,
    float_data = 4,
    int32_data = 5,
    int64_data = 7,
    name = 8,
    raw_data = 9,
    double_data = 10,
    uint64_data = 11,
    external_data = 13,
    data_location = 14,
  };
};
struct EntryProto {
  enum : std::uint8_t { key = 1, value = 2 };
};
struct ValueInfoProto {
  enum : std::uint8_t { name = 1, type = 2 };
};
struct TypeProto {
  enum : std::uint8_t { tensor_type = 1, sequence_type = 4, optional_type = 9 };
};
/// The type of a sequence or of an optional.
struct ContainerTypeProto {
  enum : std::uint8_t { elem_type = 1 };
};
struct TensorTypeProto {
  enum : std::uint8_t { elem_type = 1, shape = 2 };
};
struct ShapeProto {
  enum : std::uint8_t { dim = 1 };
};
struct DimProto {
  enum : std::uint8_t { value = 1, param = 2 };
};

/// What a field with a length holds: a message of some type, or one of the first three.
enum class Content : std::uint8_t {
  ignored,
  text,
  blob,
  model,
  opset,
  graph,
  function,
  node,
  attribute,
  tensor,
  entry,
  value_info,
  type,
  tensor_type,
  container_type,
  shape,
  dim,
};

Content content_of(Content message, int field);

}  // namespace fourlane::onnx
