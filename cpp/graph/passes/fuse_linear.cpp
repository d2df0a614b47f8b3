#include "graph/edit.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "ops/arithmetic.h"
#include "ops/matmul.h"
#include "ops/registry.h"
#include "ops/shaping.h"

namespace fourlane::graph {
namespace {

/// The parts of a product that `reader` alone uses. Each may be added only before those after it.
struct Product {
  Value *left, *right, *bias;
  Attributes activation;
  Value* residual;

  static std::optional<Product> read_by(const Value* value, const Node& reader) {
    if (!is_private_to(value, reader) || !is_floating(value->type.dtype) ||
        value->type.dtype != reader.output()->type.dtype) {
      return std::nullopt;
    }
    const Node& node = *value->producer;
    if ((node.op != &ops::kMatmul && node.op != &ops::kLinear) || node.input(3) != nullptr)
      return std::nullopt;
    return Product{node.inputs[0], node.inputs[1], node.input(2), node.attributes, nullptr};
  }

  bool has_activation() const { return !activation.field(0).empty(); }

  bool replace(Program& program, Node& node) const {
    return commit(
        node,
        Builder(program, node).apply(ops::kLinear, {left, right, bias, residual}, activation));
  }
};

bool absorb_addend(Program& program, Node& node, const Value* result, Value* addend) {
  std::optional product = Product::read_by(result, node);
  if (!product || !addend->type.shape || addend->rank() == 0) return false;
  const Shape& shape = *addend->type.shape;
  if (fourlane::product(shape, 0, shape.size() - 1) == 1 && product->bias == nullptr &&
      !product->has_activation()) {
    product->bias = addend;
  } else if (addend->rank() == result->rank()) {
    product->residual = addend;
  } else {
    return false;
  }
  return product->replace(program, node);
}

void absorb_activation(Program& program, Node& node) {
  std::optional product = Product::read_by(node.inputs[0], node);
  if (!product || product->has_activation()) return;
  product->activation = {ops::op_id(node.op->name)};
  product->replace(program, node);
}

/// Gemm takes only matrices, so exporters flatten the rows before it and restore them after.
/// Restoring them before the product lets it meet the activation or residual that follows.
void hoist_reshape(Program& program, Node& node) {
  std::optional product = Product::read_by(node.inputs[0], node);
  const std::optional<Shape>& shape = node.output()->type.shape;
  if (!product || !product->right->constant || product->right->rank() != 2 ||
      product->left->rank() != 2 || (product->bias != nullptr && product->bias->rank() != 1) ||
      !shape || shape->size() < 3) {
    return;
  }
  const Dims weight = product->right->constant.shape();
  const std::optional<Shape>& left = product->left->type.shape;
  // A size of 0 in the target may copy a size of the operand, and its last is about to change.
  const std::optional<Shape>& target = node.inputs[1]->elements;
  if (shape->back() != weight[1] || !left || left->back() != weight[0] || weight[0] == 0 ||
      !target || (*target)[1] == 0 || (*target)[1].is_unknown()) {
    return;
  }
  Builder builder(program, node);
  Value* rows =
      builder.apply(ops::kSlice, {node.inputs[1], builder.integers({0}), builder.integers({-1})});
  Value* new_target = builder.apply(ops::kConcat, {rows, builder.integers({weight[0]})});
  product->left = builder.apply(ops::kReshape, {product->left, new_target}, node.attributes);
  product->replace(program, node);
}

}  // namespace

void fuse_linear(Program& program, Node& node) {
  if (node.op == &ops::kAdd) {
    either_order(&node, [&](Value* a, Value* b) { return absorb_addend(program, node, a, b); });
  } else if (node.op == &ops::kReshape) {
    hoist_reshape(program, node);
  } else if (node.op != nullptr && node.op->elementwise != nullptr && node.inputs.size() == 1) {
    absorb_activation(program, node);
  }
}

}  // namespace fourlane::graph
