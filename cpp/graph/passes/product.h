#pragma once

#include <optional>
#include <vector>

#include "graph/edit.h"

namespace fourlane::graph {

/// A matrix product or convolution, float or integer, taken apart so that a pass can add to it.
struct Product {
  const Op* op;
  /// With room for all that the op can take.
  std::vector<Value*> inputs;
  /// Those before the activation.
  Attributes attributes;
  const Op* activation = nullptr;
  bool activates_residual = false;

  static std::optional<Product> of(const Node& node);

  bool is_convolution() const;
  bool is_integer() const;

  /// Whether `x`, broadcast with the product's `result`, has a value for each column and no more.
  bool is_per_column(const Value& x, const Value& result) const;
  static Value* as_vector(Builder& builder, Value* x);

  Value* build(Builder& builder) const;
};

}  // namespace fourlane::graph
