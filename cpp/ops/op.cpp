#include "ops/op.h"

#include <cmath>
#include <utility>
#include "ops/creation.h"
#include "ops/observer.h"

namespace fourlane {
namespace {

bool holds(DType dtype, double whole_number) {
  if (!is_integer(dtype)) return false;
  const auto [lowest, end] = integer_range(dtype);
  return whole_number >= lowest && whole_number < end;
}

}  // namespace

Tensor Call::output_in_place(int candidates) const {
  for (int input = 0; input < candidates && (expiring >> input) != 0; ++input) {
    if (((expiring >> input) & 1U) == 0) continue;
    const Tensor& tensor = *inputs[input];
    if (tensor.dtype() == dtype && tensor.shape() == shape && tensor.is_dense()) return tensor;
  }
  return output();
}

Shape TensorOperands::integers(int input) const { return read_integers(*inputs_[input]); }
Shape Call::integers(int input) const { return read_integers(*inputs[input]); }
Shape Backward::integers(int index) const { return read_integers(inputs[index]); }

Tensor Call::floating(int input) const {
  const DType wide = compute_type(promote_to_floating(inputs[input]->dtype()));
  return wide == inputs[input]->dtype() ? *inputs[input] : cast(*inputs[input], wide);
}

Tensor Backward::add_to_total(const Op& adder, std::vector<Tensor> operands,
                              const Attributes& fields) const {
  operands.insert(operands.begin(), total ? std::exchange(total, {})
                                          : zeros(inputs[input].shape(), inputs[input].dtype()));
  return fourlane::apply(adder, as_inputs(operands), fields, operands[0].owns_storage() ? 1 : 0);
}

Tensor finish_composite(const Call& call, const Tensor& result) {
  if (result.dtype() != call.dtype) return cast(result, call.dtype);
  const auto is_viewed = [&](const Tensor* input) {
    return input != nullptr && input->storage() == result.storage();
  };
  return std::ranges::any_of(call.inputs, is_viewed) ? clone(result) : result;
}

DType result_dtype(const Op& op, const Operands& operands) {
  if (operands.count() > op.max_inputs) {
    fail(ErrorCode::invalid_argument, "takes at most {} inputs, not {}",
         {op.max_inputs, operands.count()});
  }
  const int required =
      op.max_inputs == kAnyNumber ? std::max(operands.count(), 1) : op.required_inputs;
  for (int input = 0; input < required; ++input) {
    if (!operands.has(input)) fail(ErrorCode::invalid_argument, "input {} is missing", {input});
  }
  return op.dtype(operands);
}

Tensor apply(const Op& op, Inputs inputs, const Attributes& attributes, std::uint32_t expiring) {
  try {
    const TensorOperands operands(inputs, attributes);
    for (int input = 0; input < operands.count(); ++input) {
      if (operands.has(input) && inputs[input]->layout() != Layout::strided &&
          input != op.packable_input) {
        fail(ErrorCode::invalid_argument, "input {} cannot be a packed weight", {input});
      }
    }
    const bool is_observed = Observer::is_any_active();
    const DType dtype = result_dtype(op, operands);
    const Call call{op,
                    inputs,
                    attributes,
                    dtype,
                    op.shape != nullptr ? to_dims(op.shape(operands)) : Dims{},
                    is_observed ? 0 : expiring};
    check_shape(call.shape, size_of(call.dtype));
    return is_observed ? Observer::run(call) : op.run(call);
  } catch (Error& error) {
    error.add_context(op.name);
    throw;
  }
}

Tensor apply_all(const Op& op, const std::vector<Tensor>& inputs, const Attributes& attributes) {
  return fourlane::apply(op, as_inputs(inputs), attributes);
}

Tensor apply_with_list(const Op& op, const Tensor& x, const Dims& list,
                       const Attributes& attributes) {
  const Tensor integers = Tensor::integers(list);
  return apply(op, {&x, &integers}, attributes);
}

Tensor apply_mixed(const Op& op, std::initializer_list<Operand> operands) {
  DType partner = DType::float32;
  for (const Operand& operand : operands) {
    if (operand.tensor != nullptr) partner = operand.tensor->dtype();
  }
  std::array<Tensor, 3> scalars;
  std::array<const Tensor*, 3> inputs{};
  std::size_t count = 0;
  for (const Operand& operand : operands) {
    if (operand.tensor == nullptr) scalars[count] = weak_scalar(operand.number, partner);
    inputs[count] = operand.tensor != nullptr ? operand.tensor : &scalars[count];
    ++count;
  }
  return apply(op, Inputs(inputs).first(count));
}

Shape read_integers(const Tensor& tensor) {
  if (!is_integer(tensor.dtype()) && tensor.dtype() != DType::boolean) {
    fail(ErrorCode::dtype_mismatch, "a shape, axis or index must be an integer, not {}",
         {tensor.dtype()});
  }
  if (tensor.size() > kMaxRank) fail_rank_limit();
  const Tensor values = tensor.dense(DType::int64);
  Shape list;
  for (const std::int64_t value : std::span(values.data<std::int64_t>(), values.size()))
    list.push_back(value);
  return list;
}

Tensor weak_scalar(double value, DType partner) {
  if (is_floating(partner)) return Tensor::scalar(value, partner);
  if (value != std::trunc(value)) return Tensor::scalar(value, DType::float64);
  if (holds(partner, value)) return Tensor::scalar(value, partner);
  return Tensor::scalar(value, holds(DType::int64, value) ? DType::int64 : DType::float64);
}

}  // namespace fourlane
