#include "tensor/tensor.h"

#include <array>

#include "kernels/convert.h"
#include "kernels/copy.h"
#include "kernels/elementwise.h"
#include "tensor/views.h"

namespace fourlane {

Tensor Tensor::empty(DType dtype, const Dims& shape) {
  Storage storage = allocate(shape, size_of(dtype));
  return {std::move(storage), dtype, shape, dense_strides(shape)};
}

Tensor Tensor::empty_like(const Tensor& model, DType dtype, const Dims& shape) {
  const Dims order = views::memory_order(model);
  Dims ordered;
  for (const Index axis : order) ordered.push_back(shape[static_cast<int>(axis)]);
  return views::permute(empty(dtype, ordered), views::inverse_order(order));
}

Tensor Tensor::from_bytes(DType dtype, const Dims& shape, std::span<const std::byte> bytes) {
  check_shape(shape, size_of(dtype));
  if (product(shape) * size_of(dtype) != std::ssize(bytes)) {
    fail(ErrorCode::shape_mismatch, "shape {} needs {} values, not {}",
         {shape, product(shape), std::ssize(bytes) / size_of(dtype)});
  }
  Tensor tensor = empty(dtype, shape);
  std::ranges::copy(bytes, tensor.data<std::byte>());
  return tensor;
}

Tensor Tensor::scalar(double value, DType dtype) {
  Tensor tensor = empty(dtype, {});
  kernels::convert(DType::float64, &value, dtype, tensor.data(), 1);
  return tensor;
}

Tensor Tensor::integers(const std::vector<std::int64_t>& values) {
  return from(std::span(values), {std::ssize(values)});
}

Tensor Tensor::integers(const Dims& values) {
  Tensor tensor = empty(DType::int64, {values.size()});
  std::ranges::copy(values, tensor.data<std::int64_t>());
  return tensor;
}

bool Tensor::is_dense() const {
  Index expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape_[axis] != 1 && strides_[axis] != expected) return size() == 0;
    expected *= shape_[axis];
  }
  return true;
}

Tensor Tensor::dense(DType dtype) const {
  if (dtype == dtype_) return is_dense() ? *this : copy();
  Tensor result = empty(dtype, shape_);
  const std::array inputs{kernels::ElementwiseInput{data(), dtype_, strides_}};
  kernels::run_elementwise({dtype_, inputs, {}, 1}, shape_, dtype, result.data());
  return result;
}

Tensor Tensor::as_ordered(DType dtype) const {
  if (dtype == dtype_ || is_dense()) return as(dtype);
  const Dims order = views::memory_order(*this);
  return views::permute(views::permute(*this, order).dense(dtype), views::inverse_order(order));
}

bool Tensor::owns_storage() const {
  return storage_.use_count() == 1 && storage_.size() == size() * size_of(dtype_) &&
         (is_dense() || views::permute(*this, views::memory_order(*this)).is_dense());
}

Tensor Tensor::copy() const {
  Tensor result = empty(dtype_, shape_);
  copy_to(result);
  return result;
}

void Tensor::copy_to(const Tensor& target) const {
  kernels::copy(size_of(dtype_), shape_, data(), strides_, target.data(), target.strides());
}

void Tensor::require_one_element() const {
  if (size() != 1)
    fail(ErrorCode::shape_mismatch, "expected one value, but the shape is {}", {shape_});
}

}  // namespace fourlane
