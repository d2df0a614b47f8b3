#include "ops/indexing.h"

#include "kernels/copy.h"
#include "kernels/strided.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

DType indexed_dtype(const Operands& operands) {
  if (!is_integer(operands.dtype(1))) {
    fail(ErrorCode::dtype_mismatch, "indices must be integers, not {}", {operands.dtype(1)});
  }
  return operands.dtype(0);
}

/// Reads indices in row-major order and checks each.
class IndexReader {
 public:
  explicit IndexReader(const Tensor& indices)
      : values_(indices.dense(DType::int64)),
        next_(values_.data<std::int64_t>()),
        is_signed_(is_signed_integer(indices.dtype())) {}

  Index next(Index size) {
    const std::int64_t index = *next_++;
    if (index >= size || index < (is_signed_ ? -size : 0)) {
      fail(ErrorCode::index_out_of_range, "index {} is out of range for an axis of size {}",
           {index, size});
    }
    return static_cast<Index>(index < 0 ? index + size : index);
  }

 private:
  Tensor values_;
  const std::int64_t* next_;
  bool is_signed_;
};

/// Gathers `count` slices from each group of `x`; `next_offset` says where each begins.
template <class NextOffset>
Tensor gather_slices(const Call& call, const Tensor& x, Index groups, Index group_stride,
                     Index count, Index length, const NextOffset& next_offset) {
  const Storage storage = allocate({count}, sizeof(Index));
  const std::span offsets(storage.data<Index>(), count);
  for (Index& offset : offsets) offset = next_offset();
  Tensor out = call.output();
  if (out.size() > 0) {
    kernels::gather(size_of(call.dtype), x.data(), groups, group_stride, offsets, length,
                    out.data());
  }
  return out;
}

Shape take_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  int axis = normalize_axis(operands.attributes.integer(0), shape.size());
  shape.erase(axis);
  for (const Dim size : operands.shape(1)) shape.insert(axis++, size);
  return shape;
}

Tensor run_take(const Call& call) {
  const Dims& shape = call[0].shape();
  const int axis = normalize_axis(call.attributes.integer(0), shape.size());
  const Dims split{product(shape, 0, axis), shape[axis], product(shape, axis + 1)};
  Tensor x = views::reshape(call[0], split);
  if (split[2] > 1 && x.strides()[2] != 1) x = x.dense();
  IndexReader indices(call[1]);
  return gather_slices(call, x, split[0], x.strides()[0], call[1].size(), split[2],
                       [&] { return indices.next(split[1]) * x.strides()[1]; });
}

Shape gather_shape(const Operands& operands) {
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

Tensor run_gather(const Call& call) {
  if (product(call.shape) == 0) return call.output();
  const Tensor& x = call[0];
  const int axis = normalize_axis(call.attributes.integer(0), x.rank());
  Dims other_strides = x.strides();
  const Index stride = std::exchange(other_strides[axis], 0);
  kernels::Cursor position(call.shape, other_strides, 0);
  IndexReader indices(call[1]);
  return gather_slices(call, x, 1, 0, call[1].size(), 1, [&] {
    const Index offset = position.offset() + indices.next(x.shape()[axis]) * stride;
    position.advance();
    return offset;
  });
}

Shape gather_nd_shape(const Operands& operands) {
  const Shape input = operands.shape(0);
  const Shape indices = operands.shape(1);
  const int shared = operands.attributes.integer(0);
  bool fits = shared >= 0 && shared < indices.size() &&
              rules::require_number(indices.back()) + shared <= input.size();
  for (int axis = 0; fits && axis < shared; ++axis) fits = !differ(input[axis], indices[axis]);
  if (!fits) {
    fail(ErrorCode::shape_mismatch, "indices {} do not fit {} with {} shared axes",
         {indices, input, shared});
  }
  Shape shape = indices.first(indices.size() - 1);
  for (int axis = shared + static_cast<int>(indices.back().value()); axis < input.size(); ++axis) {
    shape.push_back(input[axis]);
  }
  return shape;
}

Tensor run_gather_nd(const Call& call) {
  const Tensor x = call[0].dense();
  const Dims& shape = x.shape();
  const Dims strides = dense_strides(shape);
  const Dims& index_shape = call[1].shape();
  const int shared = call.attributes.integer(0);
  const int end = shared + static_cast<int>(index_shape.back());
  const Index per_batch = product(index_shape, shared, index_shape.size() - 1);
  const Index batch_stride = product(shape, shared);
  IndexReader indices(call[1]);
  Index done = 0;
  return gather_slices(call, x, 1, 0, product(shape, 0, shared) * per_batch, product(shape, end),
                       [&] {
                         Index offset = done++ / per_batch * batch_stride;
                         for (int axis = shared; axis < end; ++axis)
                           offset += indices.next(shape[axis]) * strides[axis];
                         return offset;
                       });
}

consteval Op indexing_op(const char* name, Shape (*shape)(const Operands&),
                         Tensor (*run)(const Call&)) {
  return {.name = name,
          .required_inputs = 2,
          .max_inputs = 2,
          .dtype = indexed_dtype,
          .shape = shape,
          .run = run,
          .rearranged_inputs = 1};
}

}  // namespace

constexpr Op kTake = indexing_op("take", take_shape, run_take);
constexpr Op kGather = indexing_op("gather", gather_shape, run_gather);
constexpr Op kGatherNd = indexing_op("gatherND", gather_nd_shape, run_gather_nd);

Family indexing_family() {
  static constexpr std::array kOps{&kTake, &kGather, &kGatherNd};
  return kOps;
}

}  // namespace fourlane::ops
