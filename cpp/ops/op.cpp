#include "ops/op.h"

#include <cmath>

namespace fourlane {
namespace {

class TensorOperands final : public Operands {
 public:
  TensorOperands(Inputs inputs, const Attributes& fields) : Operands(fields), inputs_(inputs) {}

  int count() const override { return static_cast<int>(inputs_.size()); }
  bool has(int input) const override { return input < count() && inputs_[input] != nullptr; }
  DType dtype(int input) const override { return inputs_[input]->dtype(); }
  bool has_shape(int /*input*/) const override { return true; }
  Shape shape(int input) const override { return to_shape(inputs_[input]->shape()); }
  Shape integers(int input) const override { return read_integers(*inputs_[input]); }
  const Tensor* tensor(int input) const override { return inputs_[input]; }

 private:
  Inputs inputs_;
};

bool holds(DType dtype, double whole_number) {
  if (!is_integer(dtype)) return false;
  const double span = std::ldexp(1.0, static_cast<int>(8 * size_of(dtype)));
  const double lowest = is_signed_integer(dtype) ? -span / 2 : 0;
  return whole_number >= lowest && whole_number < lowest + span;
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

Shape Call::integers(int input) const { return read_integers(*inputs[input]); }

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
    const Call call{
        op, inputs, attributes, result_dtype(op, operands), to_dims(op.shape(operands)), expiring};
    check_shape(call.shape, size_of(call.dtype));
    return op.run(call);
  } catch (Error& error) {
    error.add_context(op.name);
    throw;
  }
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
