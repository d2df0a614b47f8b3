#include "formats/onnx/tensors.h"

#include <array>

#include "formats/onnx/schema.h"

namespace fourlane::onnx {
namespace {

constexpr int kUint4 = 21;
constexpr int kInt4 = 22;

/// Gives each 4-bit value a byte.
Storage widen_nibbles(const Storage& packed, Index count, bool is_signed) {
  Storage bytes(count);
  const int sign = is_signed ? 8 : 0;
  for (Index i = 0; i < count; ++i)
    bytes.data<std::int8_t>()[i] = static_cast<std::int8_t>(
        (((packed.data<std::uint8_t>()[i / 2] >> (i % 2 * 4)) & 15) ^ sign) - sign);
  return bytes;
}

Storage read_elements(const Message& proto, DType dtype) {
  if (Storage raw = proto.blob(TensorProto::raw_data)) return raw;
  if (dtype == DType::float32) return proto.fixed_width(TensorProto::float_data, 4);
  if (dtype == DType::float64) return proto.fixed_width(TensorProto::double_data, 8);
  int field = dtype == DType::int64 ? TensorProto::int64_data : TensorProto::int32_data;
  if (dtype == DType::uint32 || dtype == DType::uint64) field = TensorProto::uint64_data;
  // 16-bit floats are stored as the integers of their bits.
  return Tensor::integers(proto.integers(field))
      .as(is_floating(dtype) ? DType::uint16 : dtype)
      .storage();
}

}  // namespace

bool is_four_bit(std::int64_t code) { return code == kUint4 || code == kInt4; }

DType read_dtype(std::int64_t code) {
  switch (code) {
    case 1: return DType::float32;
    case 2:
    case kUint4: return DType::uint8;
    case 3:
    case kInt4: return DType::int8;
    case 4: return DType::uint16;
    case 5: return DType::int16;
    case 6: return DType::int32;
    case 7: return DType::int64;
    case 9: return DType::boolean;
    case 10: return DType::float16;
    case 11: return DType::float64;
    case 12: return DType::uint32;
    case 13: return DType::uint64;
    case 16: return DType::bfloat16;
    case 8: fail(ErrorCode::unsupported, "string tensors are not supported");
    case 14:
    case 15: fail(ErrorCode::unsupported, "complex tensors are not supported");
    default: break;
  }
  static constexpr std::array kNarrowTypes{
      "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",
      "int4",         "float4e2m1",     "float8e8m0", "uint2",          "int2"};
  if (code >= 17 && code < 17 + std::ssize(kNarrowTypes)) {
    fail(ErrorCode::unsupported, "{} tensors are not supported",
         {kNarrowTypes[static_cast<std::size_t>(code - 17)]});
  }
  fail(ErrorCode::unsupported, "element type {} is not supported", {code});
}

Tensor read_tensor(const Message& proto) {
  const std::string_view name = proto.text(TensorProto::name);
  const DType dtype = read_dtype(proto.integer(TensorProto::data_type));
  Dims shape;
  for (const std::int64_t size : proto.integers(TensorProto::dims))
    shape.push_back(checked_axis_size(size));
  check_shape(shape, size_of(dtype));
  Storage elements = read_elements(proto, dtype);
  const bool is_packed = is_four_bit(proto.integer(TensorProto::data_type));
  if (elements.size() !=
      (is_packed ? divide_up(product(shape), 2) : product(shape) * size_of(dtype))) {
    fail(ErrorCode::invalid_model, "tensor \"{}\" is {} {} but has {} bytes",
         {name, dtype, shape, elements.size()});
  }
  if (is_packed) elements = widen_nibbles(elements, product(shape), dtype == DType::int8);
  // Kernels rely on a bool being 0 or 1.
  const DType stored = dtype == DType::boolean ? DType::uint8 : dtype;
  return Tensor(std::move(elements), stored, shape, dense_strides(shape)).as(dtype);
}

graph::Value* read_constant(graph::Builder& builder, const Message& proto) {
  graph::Value* value = builder.constant(read_tensor(proto));
  value->type.is_four_bit = is_four_bit(proto.integer(TensorProto::data_type));
  return value;
}

graph::Port read_port(const Message& proto, int type_field) {
  const std::string_view name = proto.text(ValueInfoProto::name);
  const Message* declared = &proto.message(type_field);
  const auto unwrap = [&](int container) {
    if (!declared->has(container)) return false;
    declared = &declared->message(container).message(ContainerTypeProto::elem_type);
    return true;
  };
  const bool is_optional = unwrap(TypeProto::optional_type);
  const bool is_sequence = unwrap(TypeProto::sequence_type);
  if (!declared->has(TypeProto::tensor_type)) {
    fail(ErrorCode::unsupported,
         "\"{}\" is not a tensor, a sequence of tensors, or an optional of either", {name});
  }
  const Message& type = declared->message(TypeProto::tensor_type);
  graph::Port port{std::string(name), read_dtype(type.integer(TensorTypeProto::elem_type)),
                   std::nullopt};
  port.is_sequence = is_sequence;
  port.is_optional = is_optional;
  port.is_four_bit = is_four_bit(type.integer(TensorTypeProto::elem_type));
  if (!type.has(TensorTypeProto::shape)) return port;
  std::vector<graph::Port::Axis>& axes = port.axes.emplace();
  for (const Message* dim : type.message(TensorTypeProto::shape).messages(ShapeProto::dim)) {
    if (axes.size() == kMaxRank) fail_rank_limit();
    const std::int64_t size = dim->has(DimProto::value) ? dim->integer(DimProto::value) : -1;
    axes.push_back(
        {size < 0 ? -1 : checked_axis_size(size), std::string(dim->text(DimProto::param))});
  }
  return port;
}

}  // namespace fourlane::onnx
