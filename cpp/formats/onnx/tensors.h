#pragma once

#include <cstdint>

#include "formats/onnx/message.h"
#include "formats/onnx/schema.h"
#include "graph/edit.h"
#include "graph/ir.h"

namespace fourlane::onnx {

/// Maps ONNX's number for an element type, or refuses the type by name.
DType read_dtype(std::int64_t code);

/// Whether the element type is int4 or uint4, which read as int8 and uint8.
bool is_four_bit(std::int64_t code);

/// A TensorProto. Raw data is shared, not copied.
Tensor read_tensor(const Message& proto);
graph::Value* read_constant(graph::Builder& builder, const Message& proto);

/// A ValueInfoProto that describes a tensor, a sequence or an optional.
/// With another field for the type, an AttributeProto that does.
graph::Port read_port(const Message& proto, int type_field = ValueInfoProto::type);

}  // namespace fourlane::onnx
