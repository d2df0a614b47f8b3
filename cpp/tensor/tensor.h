#pragma once

#include <cstring>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

#include "core/dims.h"
#include "core/dtype.h"
#include "core/layout.h"
#include "core/storage.h"

namespace fourlane {

/// A strided view of counted storage. Copies are cheap and share the elements.
class Tensor {
 public:
  /// No tensor; converts to false.
  Tensor() = default;
  /// `strides` and `offset` count elements. The caller vouches that they stay within `storage`.
  Tensor(Storage storage, DType dtype, const Dims& shape, const Dims& strides, Index offset = 0,
         Layout layout = Layout::strided)
      : storage_(std::move(storage)),
        shape_(shape),
        strides_(strides),
        offset_(offset),
        dtype_(dtype),
        layout_(layout) {}

  /// Dense and uninitialised.
  static Tensor empty(DType dtype, const Dims& shape);
  /// Uninitialised and without gaps, with its axes in memory in the order of `model`'s.
  static Tensor empty_like(const Tensor& model, DType dtype, const Dims& shape);

  template <class T>
  static Tensor from(std::span<const T> values, const Dims& shape) {
    return from_bytes(dtype_of<T>(), shape, std::as_bytes(values));
  }
  template <class T>
  static Tensor from(std::initializer_list<T> values, const Dims& shape) {
    return from(std::span(values.begin(), values.size()), shape);
  }
  static Tensor from_bytes(DType dtype, const Dims& shape, std::span<const std::byte> bytes);

  /// A rank-0 tensor of `value` converted to `dtype`.
  static Tensor scalar(double value, DType dtype);
  /// A rank-1 int64 tensor, the form in which ops take shapes and axes.
  static Tensor integers(const std::vector<std::int64_t>& values);
  static Tensor integers(std::initializer_list<std::int64_t> values) {
    return from(values, {std::ssize(values)});
  }
  static Tensor integers(const Dims& values);

  explicit operator bool() const { return static_cast<bool>(storage_); }

  DType dtype() const { return dtype_; }
  Layout layout() const { return layout_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  Index offset() const { return offset_; }
  const Storage& storage() const { return storage_; }
  /// Names the value for gradient tapes and traces. It is 0 unless one of them saw it being made.
  std::uint64_t id() const { return id_; }
  void set_id(std::uint64_t id) { id_ = id; }
  Tensor with_id(std::uint64_t id) && {
    id_ = id;
    return std::move(*this);
  }

  int rank() const { return shape_.size(); }
  Index size() const { return product(shape_); }

  /// The address of the first element.
  template <class T = void>
  T* data() const {
    return reinterpret_cast<T*>(storage_.data() + offset_ * size_of(dtype_));
  }

  /// Whether the elements lie in row-major order without gaps.
  bool is_dense() const;

  bool is_same_view(const Tensor& other) const {
    return storage_ == other.storage_ && offset_ == other.offset_ && dtype_ == other.dtype_ &&
           shape_ == other.shape_ && strides_ == other.strides_;
  }

  /// Another view of the same storage, starting `shift` elements further on.
  Tensor view(const Dims& shape, const Dims& strides, Index shift = 0) const {
    return {storage_, dtype_, shape, strides, offset_ + shift};
  }

  /// This tensor if it is dense and of type `dtype`, or else a copy that is.
  Tensor dense(DType dtype) const;
  Tensor dense() const { return dense(dtype_); }
  /// This tensor if it is of type `dtype`, or else a converted copy.
  Tensor as(DType dtype) const { return dtype == dtype_ ? *this : dense(dtype); }

  /// Like `as`, but a copy keeps the order of the axes in memory.
  Tensor as_ordered(DType dtype) const;

  /// Whether no other tensor shares the storage, and the elements fill it.
  bool owns_storage() const;

  /// A dense tensor with storage of its own.
  Tensor copy() const;

  /// Copies the elements to `target`, which has the same shape and dtype and does not overlap.
  void copy_to(const Tensor& target) const;

  /// The elements in row-major order, converted to `T`.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor values = dense(dtype_of<T>());
    return {values.data<T>(), values.data<T>() + values.size()};
  }

  /// The one element, converted to `T`.
  template <class T>
  T item() const {
    require_one_element();
    return *dense(dtype_of<T>()).template data<T>();
  }

 private:
  void require_one_element() const;

  Storage storage_;
  Dims shape_, strides_;
  Index offset_ = 0;
  std::uint64_t id_ = 0;
  DType dtype_ = DType::float32;
  Layout layout_ = Layout::strided;
};

}  // namespace fourlane
