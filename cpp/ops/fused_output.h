#pragma once

// What products and convolutions can absorb. They take (x, weight, bias?, residual?, ...) and give
// activation(product + bias) + residual. Two attributes in a row say how: a list with the registry
// id of the activation, a unary op, or empty for none; and whether the residual comes before it.

#include <cstdint>

#include "kernels/epilogue.h"
#include "ops/op.h"

namespace fourlane::ops {

enum ProductInput : std::uint8_t { kLeft, kRight, kBias, kResidual };

class FusedOutput {
 public:
  explicit FusedOutput(Tensor bias = {}) : bias_(std::move(bias)) {}

  /// `field` is the first of the two attributes.
  FusedOutput(const Call& call, int field);

  /// Null for none.
  static const Op* activation_in(const Attributes& attributes, int field);

  /// Whether kernels can apply it to a product of this shape, with its columns along `axis`.
  bool fits(const Dims& shape, int axis) const;

  /// For a result that is dense once `axis` is moved last. It is valid while this lives.
  template <class T>
  kernels::Epilogue<T> epilogue(int axis) {
    prepare(dtype_of<T>(), axis);
    return {bias_ ? bias_.data<T>() : nullptr,
            activation_ != nullptr ? activation_->elementwise->loop(dtype_of<T>()) : nullptr,
            residual_ ? residual_.data<T>() : nullptr, activates_residual_,
            std::is_same_v<T, float> ? ceiling() : 0};
  }

  /// The same by ops, for a product whose columns run along `axis`.
  Tensor apply_to(Tensor product, int axis) const;

 private:
  void prepare(DType dtype, int axis);
  float ceiling() const;

  const Op* activation_ = nullptr;
  bool activates_residual_ = false;
  Tensor bias_, residual_;
};

/// `shape` broadcast with the residual, if there is one.
Shape with_residual(const Operands& operands, const Shape& shape);

}  // namespace fourlane::ops
