#include <array>

#include "graph/edit.h"
#include "graph/passes/folding.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/passes/product.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/integer_products.h"
#include "ops/registry.h"
#include "ops/shaping.h"

namespace fourlane::graph {
namespace {

using ops::kBias;
using ops::kLeft;
using ops::kResidual;
using ops::kRight;

/// The product that gives `value`, if `reader` alone uses it, and in the same floating dtype.
std::optional<Product> read_by(const Value* value, const Node& reader) {
  const bool fits = is_private_to(value, reader) && is_floating(value->type.dtype) &&
                    value->type.dtype == reader.output()->type.dtype;
  return fits ? Product::of(*value->producer) : std::nullopt;
}

bool absorb_addend(Program& program, Node& node, const Value* result, Value* addend) {
  std::optional product = read_by(result, node);
  if (!product || product->inputs[kResidual] != nullptr || !addend->type.shape ||
      addend->rank() == 0)
    return false;
  Builder builder(program, node);
  Value*& bias = product->inputs[kBias];
  if (product->is_per_column(*addend, *result) && product->activation == nullptr &&
      (bias == nullptr || (bias->constant && addend->constant))) {
    Value* vector = product->as_vector(builder, addend);
    bias = bias != nullptr ? apply_or_fold(builder, ops::kAdd, {bias, vector}) : vector;
  } else if (addend->rank() == result->rank()) {
    product->inputs[kResidual] = addend;
  } else {
    return false;
  }
  return commit(node, product->build(builder));
}

/// Scales the constant filters of a convolution, as after a batch norm.
bool absorb_factor(Program& program, Node& node, const Value* result, Value* factor) {
  std::optional product = read_by(result, node);
  if (!product || !product->is_convolution() || product->is_integer() ||
      product->activation != nullptr || product->inputs[kResidual] != nullptr)
    return false;
  Value*& filters = product->inputs[kRight];
  Value*& bias = product->inputs[kBias];
  if (!factor->constant || !product->is_per_column(*factor, *result) || !filters->constant ||
      filters->readers.size() != 1 || (bias != nullptr && !bias->constant))
    return false;
  // Scaled filters may leave the range of a 16-bit float although the result does not.
  if (compute_type(filters->type.dtype) != filters->type.dtype) return false;
  Builder builder(program, node);
  Dims shape = Dims::filled(filters->rank(), 1);
  shape[0] = -1;
  filters = builder.constant(filters->constant * reshape(factor->constant, shape));
  if (bias != nullptr) bias = builder.constant(bias->constant * reshape(factor->constant, {-1}));
  return commit(node, product->build(builder));
}

/// Matches float32(integer product) * scale.
bool absorb_scale(Program& program, Node& node, const Value* converted, Value* scale) {
  const Value* sums = operand_of(converted, ops::kCast);
  if (sums == nullptr || !is_private_to(converted, node) ||
      !is_private_to(sums, *converted->producer) || sums->type.dtype != DType::int32 ||
      converted->type.dtype != DType::float32 || scale->type.dtype != DType::float32 ||
      !scale->type.shape) {
    return false;
  }
  std::optional product = Product::of(*sums->producer);
  if (!product || !product->is_integer() ||
      (fourlane::product(*scale->type.shape) != 1 && !product->is_per_column(*scale, *sums)))
    return false;
  Builder builder(program, node);
  product->inputs[ops::kProductScale] = product->as_vector(builder, scale);
  return commit(node, product->build(builder));
}

void absorb_activation(Program& program, Node& node) {
  std::optional product = read_by(node.inputs[0], node);
  if (!product || product->activation != nullptr) return;
  product->activation = node.op;
  product->activates_residual = product->inputs[kResidual] != nullptr;
  Builder builder(program, node);
  commit(node, product->build(builder));
}

/// Gemm takes only matrices, so exporters flatten the rows before it and restore them after.
/// Restoring them before the product lets it meet the activation or residual that follows.
void hoist_reshape(Program& program, Node& node) {
  std::optional product = read_by(node.inputs[0], node);
  const std::optional<Shape>& shape = node.output()->type.shape;
  if (!product || product->is_convolution() || !shape || shape->size() < 3) return;
  const std::vector<Value*>& inputs = product->inputs;
  const std::optional<Shape>& weight = inputs[kRight]->type.shape;
  const std::optional<Shape>& left = inputs[kLeft]->type.shape;
  if (inputs[kRight]->rank() != 2 || !is_static(*weight) || inputs[kLeft]->rank() != 2 ||
      inputs[kResidual] != nullptr || (inputs[kBias] != nullptr && inputs[kBias]->rank() != 1))
    return;
  // A size of 0 in the target may copy a size of the operand, and its last is about to change.
  const std::optional<Shape>& target = node.inputs[1]->elements;
  const Dim depth = (*weight)[0];
  if (shape->back() != (*weight)[1] || left->back() != depth || depth == 0 || !target ||
      (*target)[1] == 0 || (*target)[1].is_unknown())
    return;
  if (const Value* zero = product->is_integer() ? inputs[ops::kLeftZero] : nullptr;
      zero != nullptr && zero->rank() != 0)
    return;
  Builder builder(program, node);
  Value* rows =
      builder.apply(ops::kSlice, {node.inputs[1], builder.integers({0}), builder.integers({-1})});
  Value* new_target = builder.apply(ops::kConcat, {rows, builder.integers({depth.value()})});
  product->inputs[kLeft] =
      builder.apply(ops::kReshape, {inputs[kLeft], new_target}, node.attributes);
  commit(node, product->build(builder));
}

}  // namespace

void fuse_linear(Program& program, Node& node) {
  if (node.op == &ops::kAdd) {
    either_order(&node, [&](Value* a, Value* b) { return absorb_addend(program, node, a, b); });
  } else if (node.op == &ops::kMul) {
    either_order(&node, [&](Value* a, Value* b) {
      return absorb_scale(program, node, a, b) || absorb_factor(program, node, a, b);
    });
  } else if (node.op == &ops::kReshape) {
    hoist_reshape(program, node);
  } else if (node.op != nullptr && node.op->elementwise != nullptr && node.inputs.size() == 1) {
    absorb_activation(program, node);
  }
}

}  // namespace fourlane::graph
