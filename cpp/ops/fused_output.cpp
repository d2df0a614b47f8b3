#include "ops/fused_output.h"

#include <limits>

#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane::ops {

FusedOutput::FusedOutput(const Call& call, int field)
    : activation_(activation_in(call.attributes, field)),
      activates_residual_(call.attributes.flag(field + 1)),
      bias_(call.has(kBias) ? call[kBias] : Tensor()),
      residual_(call.has(kResidual) ? call[kResidual] : Tensor()) {}

const Op* FusedOutput::activation_in(const Attributes& attributes, int field) {
  if (attributes.field(field).empty()) return nullptr;
  const Op& op = op_by_id(attributes.integer(field));
  if (op.elementwise == nullptr || op.max_inputs != 1 || op.dtype == rules::boolean ||
      op.elementwise->loop(DType::float32) == nullptr) {
    fail(ErrorCode::invalid_argument, "{} is not an activation", {op.name});
  }
  return &op;
}

bool FusedOutput::fits(const Dims& shape, int axis) const {
  const bool bias_fits =
      !bias_ || (bias_.rank() > 0 && bias_.rank() <= shape.size() &&
                 bias_.shape().back() == bias_.size() && bias_.size() == shape[axis]);
  return bias_fits && (!residual_ || residual_.shape() == shape);
}

void FusedOutput::prepare(DType dtype, int axis) {
  if (bias_) bias_ = bias_.dense(dtype);
  if (residual_)
    residual_ =
        (axis + 1 < residual_.rank() ? views::move_axis(residual_, axis, residual_.rank() - 1)
                                     : residual_)
            .dense(dtype);
}

float FusedOutput::ceiling() const {
  if (activation_ == &kRelu) return std::numeric_limits<float>::infinity();
  return activation_ == &kRelu6 ? 6 : 0;
}

Tensor FusedOutput::apply_to(Tensor product, int axis) const {
  if (bias_) {
    Dims shape = bias_.shape();
    for (int later = axis + 1; later < product.rank(); ++later) shape.push_back(1);
    product = product + reshape(bias_, shape);
  }
  if (residual_ && activates_residual_) product = product + residual_;
  if (activation_ != nullptr) product = apply(*activation_, {&product});
  return residual_ && !activates_residual_ ? product + residual_ : product;
}

Shape with_residual(const Operands& operands, const Shape& shape) {
  return operands.has(kResidual) ? rules::broadcast_shapes(shape, operands.shape(kResidual))
                                 : shape;
}

}  // namespace fourlane::ops
