#pragma once

#include <string_view>
#include <vector>

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (operands...). Attribute: the characters of an equation in NumPy's notation.
extern const Op kEinsum;

Attributes einsum_attributes(std::string_view equation);

}  // namespace ops

inline Tensor einsum(std::string_view equation, const std::vector<Tensor>& operands) {
  return apply_all(ops::kEinsum, operands, ops::einsum_attributes(equation));
}

}  // namespace fourlane
