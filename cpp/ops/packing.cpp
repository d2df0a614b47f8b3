#include "ops/packing.h"

#include "kernels/nibbles.h"
#include "kernels/panels.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/logic.h"
#include "ops/statistics.h"
#include "tensor/views.h"

namespace fourlane {
namespace {

Tensor pack(const Tensor& matrices, DType dtype, const Dims& shape, Layout layout,
            const kernels::Quantization& quantization) {
  const Index depth = matrices.shape()[1];
  const Index columns = matrices.shape()[2];
  const Layout format = layout == Layout::winograd_panels ? Layout::dense_panels : layout;
  const kernels::WeightGeometry geometry = kernels::weight_geometry(format, depth, columns);
  Storage panels = allocate({matrices.shape()[0], geometry.slabs, geometry.slab_bytes}, 1);
  const Index matrix_bytes = geometry.slabs * geometry.slab_bytes;
  for (Index i = 0; i < matrices.shape()[0]; ++i) {
    kernels::pack_weight(
        format,
        {views::narrow(matrices, 0, i, 1).data(), matrices.strides()[1], matrices.strides()[2]},
        quantization, depth, columns, panels.data() + i * matrix_bytes);
  }
  Dims strides{geometry.slab_bytes, geometry.panel_bytes};
  while (strides.size() < shape.size()) strides.push_back(matrix_bytes);
  return {std::move(panels), dtype, shape, strides, 0, layout};
}

Tensor as_one_of_several(const Tensor& matrix) {
  if (matrix.rank() != 2)
    fail(ErrorCode::shape_mismatch, "a packed weight must be a matrix, not {}", {matrix.shape()});
  return views::broadcast(matrix, {1, matrix.shape()[0], matrix.shape()[1]});
}

/// Whether a dense float32 vector comes back unchanged from `dtype`.
bool is_exact_in(DType dtype, const Tensor& values) {
  constexpr Index kBlock = 1 << 14;
  for (Index first = 0; first < values.size(); first += kBlock) {
    const Tensor block = views::narrow(values, 0, first, std::min(kBlock, values.size() - first));
    if (std::memcmp(block.data(), block.as(dtype).as(DType::float32).data(),
                    block.size() * sizeof(float)) != 0)
      return false;
  }
  return true;
}

}  // namespace

Tensor pack_weights(const Tensor& matrices, const Dims& shape, Layout layout) {
  if (layout == Layout::float16_panels && !all(is_finite(matrices), {0, 1, 2}).item<bool>())
    layout = Layout::dense_panels;
  const DType stored = layout == Layout::float16_panels    ? DType::float16
                       : layout == Layout::bfloat16_panels ? DType::bfloat16
                                                           : DType::float32;
  return pack(matrices.as_ordered(stored),
              matrices.dtype() == DType::float16 ? DType::float16 : DType::float32, shape, layout,
              {});
}

Tensor pack_weight(const Tensor& matrix) {
  return pack_weights(as_one_of_several(matrix), matrix.shape(),
                      matrix.dtype() == DType::float16    ? Layout::float16_panels
                      : matrix.dtype() == DType::bfloat16 ? Layout::bfloat16_panels
                                                          : Layout::dense_panels);
}

Tensor pack_weight_narrowly(const Tensor& matrix) {
  if (matrix.dtype() != DType::float32) return pack_weight(matrix);
  const Tensor values =
      views::reshape(views::permute(matrix, views::memory_order(matrix)).dense(), {matrix.size()});
  return pack_weights(as_one_of_several(matrix), matrix.shape(),
                      is_exact_in(DType::bfloat16, values)  ? Layout::bfloat16_panels
                      : is_exact_in(DType::float16, values) ? Layout::float16_panels
                                                            : Layout::dense_panels);
}

Tensor to_signed(const Tensor& values) {
  return values.dtype() == DType::uint8 ? cast(values - 128, DType::int8) : values;
}

Tensor per_column(const Tensor& x, Index columns, DType dtype) {
  if (x.size() != 1 && (x.size() != columns || x.rank() == 0))
    fail(ErrorCode::shape_mismatch, "{} is not one value for each of {} columns",
         {x.shape(), columns});
  return views::broadcast(views::reshape(x, {x.size()}), {columns}).dense(dtype);
}

Tensor pack_quantized_weight(const Tensor& values, const Tensor& scale, const Tensor& zero_point) {
  if (size_of(values.dtype()) != 1)
    fail(ErrorCode::invalid_argument, "expected an 8-bit matrix, not {}", {values.dtype()});
  const Tensor stored = as_one_of_several(to_signed(values));
  const Tensor scales = per_column(scale, values.shape()[1], DType::float32);
  const Tensor zero_points = per_column(zero_point, values.shape()[1], DType::float32) -
                             (values.dtype() == DType::uint8 ? 128 : 0);
  return pack(stored, DType::float32, values.shape(), Layout::int8_panels,
              {scales.data<float>(), zero_points.data<float>()});
}

Tensor pack_block_weight(const Tensor& values, const Tensor& scales, const Tensor& zero_points,
                         Index depth, DType dtype) {
  const Index columns = values.shape()[0];
  const kernels::WeightGeometry geometry =
      kernels::weight_geometry(Layout::nibble_panels, depth, columns);
  Storage panels = allocate({geometry.slabs, geometry.slab_bytes}, 1);
  const std::array dense{values.dense(), scales.dense(DType::float32),
                         views::broadcast(zero_points, scales.shape()).dense(DType::uint8)};
  kernels::pack_nibbles({dense[0].data<std::uint8_t>(), dense[1].data<float>(),
                         dense[2].data<std::uint8_t>(), values.shape()[2]},
                        depth, columns, panels.data());
  return {
      std::move(panels),    dtype, {depth, columns}, {geometry.slab_bytes, geometry.panel_bytes}, 0,
      Layout::nibble_panels};
}

}  // namespace fourlane
