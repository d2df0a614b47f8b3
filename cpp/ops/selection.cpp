#include "ops/selection.h"

#include "kernels/strided.h"
#include "ops/rules.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

/// Reads indices in row-major order and checks each.
class IndexReader {
 public:
  explicit IndexReader(const Tensor& indices)
      : values_(indices.dense(DType::int64)),
        next_(values_.data<std::int64_t>()),
        is_signed_(is_signed_integer(indices.dtype())) {}

  [[gnu::always_inline]] Index next(Index size) {
    const std::int64_t index = *next_++;
    if (static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(size))
      return static_cast<Index>(index);
    return from_end(index, size, is_signed_);
  }

 private:
  static Index from_end(std::int64_t index, Index size, bool is_signed) {
    if (index >= 0 || index < -size || !is_signed) {
      fail(ErrorCode::index_out_of_range, "index {} is out of range for an axis of size {}",
           {index, size});
    }
    return static_cast<Index>(index + size);
  }

  Tensor values_;
  const std::int64_t* next_;
  bool is_signed_;
};

Shape slices_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  int axis = normalize_axis(operands.attributes.integer(0), shape.size());
  shape.erase(axis);
  for (const Dim size : operands.shape(1)) shape.insert(axis++, size);
  return shape;
}

Selection select_slices(const Call& call, Tensor& x) {
  const Dims shape = x.shape();
  const int axis = normalize_axis(call.attributes.integer(0), shape.size());
  const Dims split{product(shape, 0, axis), shape[axis], product(shape, axis + 1)};
  Tensor view = views::reshape(x, split);
  if (split[2] > 1 && view.strides()[2] != 1) view = view.dense();
  if (view.storage() != x.storage()) x = view;
  Selection selection{split[0], view.strides()[0], split[2],
                      allocate({call[1].size()}, sizeof(Index))};
  const Index size = split[1];
  const Index stride = view.strides()[1];
  IndexReader indices(call[1]);
  for (Index& offset : selection.offsets()) offset = indices.next(size) * stride;
  return selection;
}

Shape elements_shape(const Operands& operands) {
  const Shape input = operands.shape(0);
  const Shape indices = operands.shape(1);
  const int indexed = normalize_axis(operands.attributes.integer(0), input.size());
  bool fits = input.size() == indices.size();
  for (int axis = 0; fits && axis < input.size(); ++axis) {
    fits = axis == indexed || !differ(min(input[axis], indices[axis]), indices[axis]);
  }
  if (!fits) {
    fail(ErrorCode::shape_mismatch,
         "indices {} must have the rank of {}, and be no larger except on axis {}",
         {indices, input, indexed});
  }
  return indices;
}

Selection select_elements(const Call& call, Tensor& x) {
  const int axis = normalize_axis(call.attributes.integer(0), x.rank());
  // Indices that were expanded along the first axis are read once.
  const bool repeats = axis > 0 && call[1].strides()[0] == 0 && call[1].size() > 0;
  const Tensor distinct = repeats ? views::narrow(call[1], 0, 0, 1) : call[1];
  const Dims& shape = distinct.shape();
  Selection selection{.groups = repeats ? call[1].shape()[0] : 1,
                      .group_stride = x.strides()[0],
                      .storage = allocate(shape, sizeof(Index))};
  const std::span offsets = selection.offsets();
  if (offsets.empty()) return selection;
  Dims other_strides = x.strides();
  const Index stride = std::exchange(other_strides[axis], 0);
  const Index size = x.shape()[axis];
  const Index width = shape.back();
  const Index step = other_strides.back();
  kernels::Cursor row(shape.first(shape.size() - 1), other_strides, 0);
  IndexReader indices(distinct);
  for (Index first = 0; first < std::ssize(offsets); first += width, row.advance()) {
    const Index start = row.offset();
    for (Index i = 0; i < width; ++i)
      offsets[first + i] = start + i * step + indices.next(size) * stride;
  }
  return selection;
}

Shape coordinates_shape(const Operands& operands) {
  const Shape input = operands.shape(0);
  const Shape indices = operands.shape(1);
  const int shared = operands.attributes.integer(0);
  bool fits = shared >= 0 && shared < indices.size() &&
              rules::require_number(indices.back()) + shared <= input.size();
  for (int axis = 0; fits && axis < shared; ++axis) fits = !differ(input[axis], indices[axis]);
  if (!fits)
    fail(ErrorCode::shape_mismatch, "indices {} do not fit {} with {} shared axes",
         {indices, input, shared});
  Shape shape = indices.first(indices.size() - 1);
  for (int axis = shared + static_cast<int>(indices.back().value()); axis < input.size(); ++axis)
    shape.push_back(input[axis]);
  return shape;
}

Selection select_coordinates(const Call& call, Tensor& x) {
  x = x.dense();
  const Dims& shape = x.shape();
  const Dims strides = dense_strides(shape);
  const Dims& index_shape = call[1].shape();
  const int shared = call.attributes.integer(0);
  const int end = shared + static_cast<int>(index_shape.back());
  const Index per_batch = product(index_shape, shared, index_shape.size() - 1);
  const Index batch_stride = product(shape, shared);
  Selection selection{.length = product(shape, end),
                      .storage = allocate({product(shape, 0, shared), per_batch}, sizeof(Index))};
  IndexReader indices(call[1]);
  Index done = 0;
  for (Index& offset : selection.offsets()) {
    offset = done++ / per_batch * batch_stride;
    for (int axis = shared; axis < end; ++axis) offset += indices.next(shape[axis]) * strides[axis];
  }
  return selection;
}

}  // namespace

constexpr Indexing kSlices{slices_shape, select_slices};
constexpr Indexing kElements{elements_shape, select_elements};
constexpr Indexing kCoordinates{coordinates_shape, select_coordinates};

DType indexed_dtype(const Operands& operands) {
  if (!is_integer(operands.dtype(1)))
    fail(ErrorCode::dtype_mismatch, "indices must be integers, not {}", {operands.dtype(1)});
  return operands.dtype(0);
}

}  // namespace fourlane::ops
