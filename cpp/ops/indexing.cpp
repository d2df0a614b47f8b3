#include "ops/indexing.h"

#include <array>

#include "kernels/copy.h"
#include "kernels/scatter.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/logic.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/selection.h"
#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

template <const Indexing& How>
Tensor run_read(const Call& call) {
  Tensor x = call[0];
  const Selection selection = How.select(call, x);
  Tensor out = call.output();
  if (out.size() > 0) {
    kernels::gather(size_of(call.dtype), x.data(), selection.groups, selection.group_stride,
                    selection.offsets(), selection.length, out.data());
  }
  return out;
}

template <const Op& Write>
Tensor read_gradient(const Backward& b) {
  return b.add_to_total(Write, {b[1], b.cotangent}, {b.attributes.integer(0), Combine::add});
}

/// Null for `replace`.
const Op* combining_op(const Attributes& attributes) {
  constexpr std::array<const Op*, 5> kOps{nullptr, &kAdd, &kMul, &kMaximum, &kMinimum};
  const int combine = attributes.integer(1);
  if (combine < 0 || combine >= std::ssize(kOps))
    fail(ErrorCode::invalid_argument, "there is no way number {} to combine", {combine});
  return kOps[combine];
}

kernels::Reduction reduction_of(const Op* combine) {
  using kernels::Reduction;
  if (combine == &kMaximum) return Reduction::max;
  if (combine == &kMinimum) return Reduction::min;
  return combine == &kMul ? Reduction::product : Reduction::sum;
}

template <const Indexing& How>
Shape written_shape(const Operands& operands) {
  const Shape selected = How.shape(operands);
  const Shape values = operands.shape(2);
  const Shape both = rules::broadcast_shapes(selected, values);
  if (both.size() != selected.size() ||
      !std::ranges::equal(both, selected, [](Dim a, Dim b) { return !differ(a, b); })) {
    fail(ErrorCode::shape_mismatch, "the values {} do not fit the {} that the indices select",
         {values, selected});
  }
  return operands.shape(0);
}

template <const Indexing& How>
Tensor run_write(const Call& call) {
  const Op* combine = combining_op(call.attributes);
  const DType dtype = combine != nullptr ? compute_type(call.dtype) : call.dtype;
  Tensor out = call[0].dense(dtype);
  if (out.storage() == call[0].storage() && (call.expiring & 1U) == 0) out = out.copy();
  const Dims selected = to_dims(How.shape(TensorOperands(call.inputs, call.attributes)));
  const Tensor values = views::broadcast(call[2].as(call.dtype), selected).dense(dtype);
  const Selection selection = How.select(call, out);
  if (values.size() > 0) {
    kernels::scatter(dtype, values.data(), selection.groups, selection.group_stride,
                     selection.offsets(), selection.length,
                     combine != nullptr ? combine->elementwise->loop(dtype) : nullptr,
                     reduction_of(combine), out.data());
  }
  return out.as(call.dtype);
}

template <const Op& Read>
Tensor write_gradient(const Backward& b) {
  const auto read = [&](const Tensor& x) {
    return apply(Read, {&x, &b[1]}, {b.attributes.integer(0)});
  };
  const auto write = [&](const Tensor& x, const Tensor& values) {
    return apply(b.op, {&x, &b[1], &values}, b.attributes);
  };
  const Op* combine = combining_op(b.attributes);
  if (combine == &kAdd) return b.input == 0 ? b.cotangent : read(b.cotangent);
  if (combine != nullptr) fail(ErrorCode::unsupported, "only replacing and adding have a gradient");
  if (b.input == 0) return write(b.cotangent, Tensor::scalar(0, b.cotangent.dtype()));
  // Of the values that go to one place, only the last has any effect.
  const Tensor reached = read(b.cotangent);
  const Tensor numbers = reshape(arange(reached.size(), DType::int32), reached.shape());
  return where(eq(read(write(zeros(b.output.shape(), DType::int32), numbers)), numbers), reached,
               0);
}

template <const Indexing& How, const Op& Write>
consteval Op read_op(const char* name) {
  return {.name = name,
          .required_inputs = 2,
          .max_inputs = 2,
          .dtype = indexed_dtype,
          .shape = [](const Operands& operands) { return How.shape(operands); },
          .run = run_read<How>,
          .gradient = read_gradient<Write>,
          .rearranged_inputs = 1};
}

template <const Indexing& How, const Op& Read>
consteval Op write_op(const char* name) {
  return {.name = name,
          .required_inputs = 3,
          .max_inputs = 3,
          .dtype = indexed_dtype,
          .shape = written_shape<How>,
          .run = run_write<How>,
          .gradient = write_gradient<Read>};
}

Tensor one_hot_of(const Call& call) {
  Dims shape = call[0].shape();
  shape.push_back(call.attributes.integer(1));
  return scatter(zeros(shape, call.dtype), unsqueeze(call[0], {-1}), Tensor::scalar(1, call.dtype),
                 -1);
}

Shape nonzero_shape(const Operands& operands) {
  const Dim rank = operands.shape(0).size();
  if (operands.tensor(0) == nullptr) return {rank, Dim::unknown()};
  const Tensor flags = operands.tensor(0)->dense(DType::boolean);
  Index count = 0;
  for (const std::uint8_t flag : std::span(flags.data<std::uint8_t>(), flags.size())) count += flag;
  return {rank, count};
}

Tensor run_nonzero(const Call& call) {
  const Tensor flags = call[0].dense(DType::boolean);
  const auto* flag = flags.data<std::uint8_t>();
  const Dims& shape = flags.shape();
  const Index count = call.shape[1];
  Tensor out = call.output();
  if (out.size() == 0) return out;
  auto* coordinates = out.data<std::int64_t>();
  std::int64_t* columns = coordinates + (shape.size() - 1) * count;
  const Index width = shape.back();
  for (Index row = 0, found = 0; found < count; ++row, flag += width) {
    const Index first = found;
    for (Index column = 0; column < width && found < count; found += flag[column++])
      columns[found] = column;
    Index rest = row;
    for (int axis = shape.size() - 2; axis >= 0 && found > first; rest /= shape[axis--]) {
      std::fill(coordinates + axis * count + first, coordinates + axis * count + found,
                rest % shape[axis]);
    }
  }
  return out;
}

Tensor selected_by_mask(const Call& call) {
  if (call[1].dtype() != DType::boolean)
    fail(ErrorCode::dtype_mismatch, "the mask must be bool, not {}", {call[1].dtype()});
  const Tensor mask = expand(call[1], call[0].shape());
  const Tensor positions = reshape(nonzero(reshape(mask, {mask.size()})), {-1});
  return take(reshape(expand(call[0], mask.shape()), {mask.size()}), positions);
}

}  // namespace

constexpr Op kTake = read_op<kSlices, kPut>("take");
constexpr Op kGather = read_op<kElements, kScatter>("gather");
constexpr Op kGatherNd = read_op<kCoordinates, kScatterNd>("gatherND");
constexpr Op kPut = write_op<kSlices, kTake>("put");
constexpr Op kScatter = write_op<kElements, kGather>("scatter");
constexpr Op kScatterNd = write_op<kCoordinates, kGatherNd>("scatterND");
constexpr Op kOneHot = composite<one_hot_of>("oneHot", 1, 1, rules::named_dtype);
constexpr Op kMaskedSelect = composite<selected_by_mask>("maskedSelect", 2, 2, rules::first_dtype);
constexpr Op kNonzero{.name = "nonzero",
                      .required_inputs = 1,
                      .max_inputs = 1,
                      .dtype = rules::int64,
                      .shape = nonzero_shape,
                      .run = run_nonzero};

Family indexing_family() {
  static constexpr std::array kOps{&kTake,      &kGather, &kGatherNd, &kPut,         &kScatter,
                                   &kScatterNd, &kOneHot, &kNonzero,  &kMaskedSelect};
  return kOps;
}

}  // namespace fourlane::ops
