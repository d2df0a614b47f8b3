#include "graph/passes/product.h"

#include "graph/passes/folding.h"
#include "ops/convolution.h"
#include "ops/integer_products.h"
#include "ops/matmul.h"
#include "ops/registry.h"
#include "ops/shaping.h"

namespace fourlane::graph {

std::optional<Product> Product::of(const Node& node) {
  Product product{node.op == &ops::kMatmul ? &ops::kLinear : node.op, node.inputs, {}};
  if (product.op != &ops::kLinear && !product.is_convolution() && !product.is_integer())
    return std::nullopt;
  product.inputs.resize(product.op->max_inputs);
  const int field = product.is_convolution() ? ops::kConvActivation : 0;
  for (int kept = 0; kept < field; ++kept) product.attributes.append(node.attributes.field(kept));
  product.activation = ops::FusedOutput::activation_in(node.attributes, field);
  product.activates_residual = node.attributes.flag(field + 1);
  return product;
}

bool Product::is_convolution() const { return op == &ops::kConv || op == &ops::kIntegerConv; }
bool Product::is_integer() const { return op == &ops::kIntegerLinear || op == &ops::kIntegerConv; }

bool Product::is_per_column(const Value& x, const Value& result) const {
  if (!x.type.shape || !result.type.shape || x.rank() > result.rank() ||
      inputs[ops::kRight]->rank() < 2)
    return false;
  const int skip = is_convolution() ? result.rank() - 2 : 0;
  const Shape& shape = *x.type.shape;
  return skip < x.rank() && shape.back(skip) == result.type.shape->back(skip) &&
         product(shape) == shape.back(skip);
}

Value* Product::as_vector(Builder& builder, Value* x) {
  return x->rank() == 1 ? x : apply_or_fold(builder, ops::kReshape, {x, builder.integers({-1})});
}

Value* Product::build(Builder& builder) const {
  Attributes all = attributes;
  all.append(activation != nullptr ? std::vector{static_cast<double>(ops::op_id(activation->name))}
                                   : std::vector<double>{});
  all.append(std::array{activates_residual ? 1.0 : 0.0});
  return builder.apply(*op, inputs, all);
}

}  // namespace fourlane::graph
