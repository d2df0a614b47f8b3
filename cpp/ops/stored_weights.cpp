#include "ops/stored_weights.h"

#include <numeric>

#include "kernels/blocks.h"
#include "kernels/panels.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/take_stored.h"
#include "tensor/views.h"

namespace fourlane {
namespace {

Tensor as_weight(Storage panels, Layout layout, Index outputs, Index inputs) {
  const kernels::WeightGeometry geometry = kernels::weight_geometry(layout, inputs, outputs);
  return {std::move(panels),
          DType::float32,
          {inputs, outputs},
          {geometry.slab_bytes, geometry.panel_bytes},
          0,
          layout};
}

}  // namespace

std::int64_t stored_row_bytes(Layout layout, Index inputs) {
  const kernels::BlockSize block =
      is_block_format(layout) ? kernels::block_size(layout)
                              : kernels::BlockSize{1, layout == Layout::dense_panels ? 4 : 2};
  if (inputs % block.elements != 0)
    fail(ErrorCode::shape_mismatch, "a row of {} is not whole blocks of {}",
         {inputs, block.elements});
  return std::int64_t{inputs / block.elements} * block.bytes;
}

std::int64_t packed_weight_bytes(Layout layout, Index outputs, Index inputs) {
  const kernels::WeightGeometry panel = kernels::weight_geometry(layout, inputs, 1);
  return (std::int64_t{outputs} + kernels::panel_width() - 1) / kernels::panel_width() *
         panel.slabs * panel.panel_bytes;
}

WeightPacker::WeightPacker(Layout layout, Index outputs, Index inputs)
    : row_bytes_(static_cast<Index>(stored_row_bytes(layout, inputs))), end_row_(outputs) {
  const kernels::WeightGeometry geometry = kernels::weight_geometry(layout, inputs, outputs);
  weight_ = as_weight(allocate({geometry.slabs, geometry.slab_bytes}, 1), layout, outputs, inputs);
}

WeightPacker WeightPacker::part(Index first, Index count) const {
  WeightPacker packer = *this;
  packer.next_row_ = first;
  packer.end_row_ = first + count;
  return packer;
}

void WeightPacker::push(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const Index left = end_row_ - next_row_;
    const Index panel_rows = std::min(kernels::panel_width(), left);
    Index used = std::ssize(bytes) / row_bytes_ / panel_rows * panel_rows * row_bytes_;
    const bool is_aligned = is_block_format(weight_.layout()) ||
                            reinterpret_cast<std::uintptr_t>(bytes.data()) % sizeof(float) == 0;
    if (pending_.empty() && used > 0 && is_aligned) {
      pack(bytes.data(), used / row_bytes_);
    } else {
      used = std::min(std::ssize(bytes), panel_rows * row_bytes_ - std::ssize(pending_));
      pending_.insert(pending_.end(), bytes.begin(), bytes.begin() + used);
      if (std::ssize(pending_) == panel_rows * row_bytes_)
        pack(std::exchange(pending_, {}).data(), panel_rows);
    }
    bytes = bytes.subspan(used);
  }
}

void WeightPacker::pack(const std::byte* rows, Index count) {
  if (!kernels::pack_stored_columns(weight_.layout(), rows, weight_.shape()[0], weight_.shape()[1],
                                    next_row_, count, weight_.data()))
    fail(ErrorCode::invalid_model, "it holds a float16 that is not finite");
  next_row_ += count;
}

Tensor stored_rows(const Tensor& weight, std::span<const std::int32_t> outputs) {
  const Index inputs = weight.shape()[0];
  const Tensor rows = Tensor::empty(DType::float32, {std::ssize(outputs), inputs});
  auto* row = rows.data<float>();
  for (const std::int32_t output : outputs) {
    if (output < 0 || output >= weight.shape()[1])
      fail(ErrorCode::index_out_of_range, "there is no row {} among {}",
           {output, weight.shape()[1]});
    kernels::decode_weight_column(weight.layout(), weight.data(), inputs, weight.shape()[1], output,
                                  row);
    row += inputs;
  }
  return rows;
}

Tensor quantize_weight(const Tensor& matrix, Layout format) {
  if (format != Layout::q4_0 && format != Layout::q8_0)
    fail(ErrorCode::unsupported, "a matrix can be quantised only to q4_0 or q8_0");
  if (matrix.rank() != 2 || matrix.size() == 0)
    fail(ErrorCode::shape_mismatch, "expected a matrix that is not empty, not {}",
         {matrix.shape()});
  WeightPacker packer(format, matrix.shape()[0], matrix.shape()[1]);
  const Tensor values = matrix.dense(DType::float32);
  const Storage blocks(static_cast<Index>(stored_row_bytes(format, matrix.size())));
  kernels::quantize_blocks(format, values.data<float>(), values.size(), blocks.data());
  packer.push({blocks.data(), static_cast<std::size_t>(blocks.size())});
  return packer.weight();
}

// Outside the engine a packed weight is a vector of bytes. These ops take its description as
// attributes: the number of its block format, counted from Q4_0; its outputs; its inputs.

namespace ops {
namespace {

struct Described {
  explicit Described(const Attributes& attributes)
      : format(static_cast<Layout>(static_cast<int>(Layout::q4_0) + attributes.integer(0))),
        outputs(attributes.integer(1)),
        inputs(attributes.integer(2)) {
    if (!is_block_format(format) || format > Layout::iq4_xs || outputs < 1 || inputs < 1)
      fail(ErrorCode::invalid_argument, "there is no such quantised matrix as {}",
           {Dims{outputs, inputs}});
  }

  void require_bytes(const Tensor& bytes, std::int64_t size) const {
    if (bytes.dtype() != DType::uint8 || !bytes.is_dense() || bytes.size() != size)
      fail(ErrorCode::shape_mismatch, "{} takes {} bytes in this format, not {}",
           {Dims{outputs, inputs}, size, bytes.size()});
  }

  Tensor weight(const Tensor& bytes) const {
    require_bytes(bytes, packed_weight_bytes(format, outputs, inputs));
    return as_weight(bytes.storage(), format, outputs, inputs);
  }

  Layout format;
  Index outputs, inputs;
};

DType bytes_dtype(const Operands& /*operands*/) { return DType::uint8; }
DType float32_dtype(const Operands& /*operands*/) { return DType::float32; }

Shape bytes_shape(const Operands& operands) {
  const Described matrix(operands.attributes);
  return {packed_weight_bytes(matrix.format, matrix.outputs, matrix.inputs)};
}

Tensor as_bytes(const Tensor& weight) {
  return {weight.storage(), DType::uint8, {weight.storage().size()}, {1}};
}

Tensor run_quantize(const Call& call) {
  return as_bytes(quantize_weight(call[0], Described(call.attributes).format));
}

Tensor run_repack(const Call& call) {
  const Described matrix(call.attributes);
  matrix.require_bytes(call[0], matrix.outputs * stored_row_bytes(matrix.format, matrix.inputs));
  WeightPacker packer(matrix.format, matrix.outputs, matrix.inputs);
  packer.push({call[0].data<std::byte>(), static_cast<std::size_t>(call[0].size())});
  return as_bytes(packer.weight());
}

Shape matrix_shape(const Operands& operands) {
  const Described matrix(operands.attributes);
  return {matrix.outputs, matrix.inputs};
}

Tensor run_dequantize(const Call& call) {
  std::vector<std::int32_t> all(call.shape[0]);
  std::iota(all.begin(), all.end(), 0);
  return stored_rows(Described(call.attributes).weight(call[0]), all);
}

/// (bytes)
constexpr Op kDequantizeMatrix{.name = "dequantizeMatrix",
                               .required_inputs = 1,
                               .max_inputs = 1,
                               .dtype = float32_dtype,
                               .shape = matrix_shape,
                               .run = run_dequantize};

Shape linear_shape(const Operands& operands) {
  const Shape matrix = matrix_shape(operands);
  Shape shape = operands.shape(0);
  if (shape.empty() || differ(shape.back(), matrix[1]))
    fail(ErrorCode::shape_mismatch, "{} does not end in the inputs of a matrix of {}",
         {shape, matrix});
  shape.back() = matrix[0];
  return shape;
}

Tensor run_linear(const Call& call) {
  return matmul(call[0].as(DType::float32), Described(call.attributes).weight(call[1]));
}

/// As if the activations were not rounded.
Tensor linear_gradient(const Backward& b) {
  return matmul(b.cotangent, apply(kDequantizeMatrix, {&b[1]}, b.attributes));
}

/// (matrix)
constexpr Op kQuantizeMatrix{.name = "quantizeMatrix",
                             .required_inputs = 1,
                             .max_inputs = 1,
                             .dtype = bytes_dtype,
                             .shape = bytes_shape,
                             .run = run_quantize};
/// (stored bytes)
constexpr Op kRepackMatrix{.name = "fromBytes",
                           .required_inputs = 1,
                           .max_inputs = 1,
                           .dtype = bytes_dtype,
                           .shape = bytes_shape,
                           .run = run_repack};
/// (x, bytes)
constexpr Op kQuantizedLinear{.name = "quantizedLinear",
                              .required_inputs = 2,
                              .max_inputs = 2,
                              .dtype = float32_dtype,
                              .shape = linear_shape,
                              .run = run_linear,
                              .gradient = linear_gradient};

Shape taken_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  shape.push_back(operands.shape(1)[0]);
  return shape;
}

Tensor run_take_stored(const Call& call) {
  const std::vector outputs =
      take(arange(call[1].shape()[1], DType::int32), call[0]).to_vector<std::int32_t>();
  return views::reshape(stored_rows(call[1], outputs).as(call.dtype), call.shape);
}

}  // namespace

constexpr Op kTakeStored{.name = "takeStored",
                         .required_inputs = 2,
                         .max_inputs = 2,
                         .dtype = [](const Operands& operands) { return operands.dtype(1); },
                         .shape = taken_shape,
                         .run = run_take_stored,
                         .packable_input = 1};

Family stored_weight_family() {
  static constexpr std::array kOps{&kQuantizeMatrix, &kRepackMatrix, &kDequantizeMatrix,
                                   &kQuantizedLinear};
  return kOps;
}

}  // namespace ops
}  // namespace fourlane
