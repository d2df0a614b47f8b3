#include "ops/quantization.h"

#include <cmath>
#include <concepts>

#include "kernels/copy.h"
#include "kernels/integer.h"
#include "kernels/nibbles.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/define_elementwise.h"
#include "ops/packing.h"
#include "ops/reduction.h"
#include "ops/registry.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

enum QuantizationInput : std::uint8_t { kValues, kScale, kZeroPoint };

DType scale_dtype(const Operands& operands) { return promote_to_floating(operands.dtype(kScale)); }

Tensor decompose_quantize(const Call& call) {
  const Tensor levels = round(call.floating(kValues) / call.floating(kScale));
  return cast(clip(levels + cast(call[kZeroPoint], levels.dtype()), call.attributes.real(0),
                   call.attributes.real(1)),
              call.dtype);
}

Tensor run_quantize(const Call& call) {
  const Tensor& x = call[kValues];
  if (size_of(call.dtype) != 1 || call[kScale].size() != 1 || call[kZeroPoint].size() != 1 ||
      x.shape() != call.shape || compute_type(x.dtype()) != DType::float32) {
    return decompose_quantize(call);
  }
  const Dims order = views::memory_order(x);
  const Tensor values = views::permute(x, order).dense(DType::float32);
  const Tensor out = Tensor::empty(call.dtype, values.shape());
  kernels::quantize(values.data<float>(), values.size(), call[kScale].item<float>(),
                    call[kZeroPoint].item<std::int32_t>(), call.attributes.integer(0),
                    call.attributes.integer(1), out.data<std::uint8_t>());
  return views::permute(out, views::inverse_order(order));
}

Shape lookup_shape(const Operands& operands) {
  if (size_of(operands.dtype(0)) != 1 || operands.shape(1) != Shape{kByteLevels})
    fail(ErrorCode::invalid_argument, "takes bytes and a table of {} entries", {kByteLevels});
  return operands.shape(0);
}

Tensor run_lookup(const Call& call) {
  const Dims order = views::memory_order(call[0]);
  const Tensor bytes = views::permute(call[0], order).dense();
  const Tensor out = Tensor::empty(call.dtype, bytes.shape());
  kernels::look_up(size_of(call.dtype), call[1].dense().data(), bytes.data<std::uint8_t>(),
                   bytes.size(), out.data());
  return views::permute(out, views::inverse_order(order));
}

Tensor run_range(const Call& call) {
  const Tensor values = views::permute(call[0], views::memory_order(call[0])).dense(DType::float32);
  const auto [least, most] = kernels::value_range(values.data<float>(), values.size());
  const float scale = least == most ? 1 : (most - least) / 255;
  return Tensor::from({scale, std::nearbyint(std::clamp(-least / scale, 0.0F, 255.0F))}, {2});
}

int bits_in(const Attributes& attributes) {
  const int bits = attributes.integer(0);
  if (bits != 2 && bits != 4 && bits != 8)
    fail(ErrorCode::unsupported, "values of {} bits are not supported", {bits});
  return bits;
}

Shape unpacked_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  if (operands.dtype(0) != DType::uint8 || shape.empty())
    fail(ErrorCode::dtype_mismatch, "packed values must be a uint8 array, not {} {}",
         {operands.dtype(0), shape});
  shape.back() = shape.back() * (8 / bits_in(operands.attributes));
  return shape;
}

template <int Bits>
void unpack(std::span<const std::uint8_t> bytes, std::uint8_t* out) {
  for (const std::uint8_t byte : bytes)
    simd::unroll<8 / Bits>([&](int i) { *out++ = (byte >> (i * Bits)) & ((1 << Bits) - 1); });
}

Tensor run_unpack(const Call& call) {
  const int bits = bits_in(call.attributes);
  if (bits == 8) return call[0];
  const Tensor bytes = call[0].dense();
  Tensor out = call.output();
  (bits == 4 ? unpack<4>
             : unpack<2>)({bytes.data<std::uint8_t>(), static_cast<std::size_t>(bytes.size())},
                          out.data<std::uint8_t>());
  return out;
}

Shape blocks_shape(const Operands& operands) {
  const Shape values = unpacked_shape(operands);
  const Shape scales = operands.shape(kScale);
  const Dim depth = checked_axis_size(operands.attributes.integer(1));
  if (values.size() != 3 || scales.size() != 3 || differ(scales[0], values[0]) ||
      differ(scales[1], values[1]) || differ(scales[2], 1) || values[2] == 0 ||
      differ(divide_up(depth, values[2]), values[1])) {
    fail(ErrorCode::shape_mismatch, "the blocks {} and scales {} do not make {} rows",
         {values, scales, depth});
  }
  rules::broadcast_shapes(scales, operands.shape(kZeroPoint));
  return {depth, values[0]};
}

Tensor dequantized_blocks(const Call& call) {
  const Tensor values = apply(kUnpackBits, {&call[kValues]}, call.attributes);
  const Tensor columns = reshape(apply(kDequantize, {&values, &call[kScale], &call[kZeroPoint]}),
                                 {values.shape()[0], product(values.shape(), 1)});
  return transpose(slice(columns, 1, 0, call.shape[0]));
}

}  // namespace

Tensor pack_blocks(const Tensor& bytes, const Tensor& scales, const Tensor& zero_points,
                   const Attributes& attributes) {
  const Tensor values = apply(kUnpackBits, {&bytes}, attributes);
  if (values.size() == 0 || values.shape()[2] % kernels::kNibbleGroup != 0 ||
      zero_points.dtype() != DType::uint8 ||
      (bits_in(attributes) == 8 && max(values, {0, 1, 2}).item<std::int32_t>() > 15)) {
    return {};
  }
  return pack_block_weight(values, scales, zero_points, attributes.integer(1), scales.dtype());
}

constexpr Op kDequantize = elementwise<3>(
    "dequantize", scale_dtype,
    [](simd::FloatVector auto x, auto scale, auto zero_point) { return (x - zero_point) * scale; });

constexpr Op kRoundToLevels = elementwise<3, 2>(
    "roundToLevels", [](const Operands& /*operands*/) { return DType::float32; },
    [](std::same_as<simd::F32> auto x, auto scale, auto lowest) {
      const simd::F32 highest = lowest + simd::constant<kByteLevels - 1.0F>();
      const simd::F32 level = simd::at_most(simd::at_least(lowest, x / scale), highest);
      // Adding zero makes a zero positive.
      return (simd::round_even(level) + 0.0F) * scale;
    });

constexpr Op kLookUp{.name = "lookUp",
                     .required_inputs = 2,
                     .max_inputs = 2,
                     .dtype = [](const Operands& operands) { return operands.dtype(1); },
                     .shape = lookup_shape,
                     .run = run_lookup};

constexpr Op kQuantize{.name = "quantize",
                       .required_inputs = 3,
                       .max_inputs = 3,
                       .dtype = [](const Operands& operands) { return operands.dtype(kZeroPoint); },
                       .shape = rules::broadcast_all,
                       .run = run_quantize,
                       .decompose = decompose_quantize};

constexpr Op kQuantizationRange{
    .name = "quantizationRange",
    .required_inputs = 1,
    .max_inputs = 1,
    .dtype = [](const Operands& /*operands*/) { return DType::float32; },
    .shape = [](const Operands& /*operands*/) { return Shape{2}; },
    .run = run_range};

constexpr Op kUnpackBits{.name = "unpackBits",
                         .required_inputs = 1,
                         .max_inputs = 1,
                         .dtype = rules::first_dtype,
                         .shape = unpacked_shape,
                         .run = run_unpack};

constexpr Op kDequantizeBlocks =
    composite<dequantized_blocks>("dequantizeBlocks", 3, 3, scale_dtype, blocks_shape);

Family quantization_family() {
  static constexpr std::array kOps{&kDequantize, &kQuantize,         &kQuantizationRange,
                                   &kUnpackBits, &kDequantizeBlocks, &kRoundToLevels,
                                   &kLookUp};
  return kOps;
}

}  // namespace fourlane::ops
