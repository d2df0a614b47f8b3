#include "graph/edit.h"
#include "graph/inference.h"
#include "graph/passes/folding.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "graph/shape_arithmetic.h"
#include "ops/creation.h"
#include "ops/shaping.h"

namespace fourlane::graph {
namespace {

/// Folding must not turn a few small constants into a huge one.
bool is_worth_folding(const Node& node) {
  constexpr double kAlwaysFoldedBytes = 1 << 20;
  constexpr double kMaxGrowth = 4;
  if (node.op->written_inputs != 0) return false;
  const Type& type = node.output()->type;
  if (!type.shape || !product(*type.shape).is_number() || is_weight_dequantization(node))
    return false;
  double input_bytes = 0;
  for (const Value* input : node.inputs) {
    if (input == nullptr) continue;
    if (!input->constant) return false;
    input_bytes += static_cast<double>(input->constant.storage().size());
  }
  const double bytes =
      static_cast<double>(product(*type.shape).value()) * static_cast<double>(size_of(type.dtype));
  return bytes <= std::max(kAlwaysFoldedBytes, kMaxGrowth * input_bytes);
}

Value* fold_constants(Builder& builder, const Node& node) {
  if (!may_fold(builder.program()) || !is_worth_folding(node)) return nullptr;
  std::vector<const Tensor*> inputs;
  inputs.reserve(node.inputs.size());
  for (const Value* input : node.inputs)
    inputs.push_back(input != nullptr ? &input->constant : nullptr);
  try {
    return add_folded(builder, apply(*node.op, inputs, node.attributes), node.inputs);
  } catch (const Error& error) {
    // What is folded decides what is fused, and results must not depend on the free memory.
    if (error.code() == ErrorCode::out_of_memory) throw;
    return nullptr;  // The node may never run; if it does, it reports the error then.
  }
}

/// Computes the result straight from the tensors that define its symbols, mostly the model's
/// inputs. That also frees the values in between from their readers, so that they can be fused.
Value* fold_shape_arithmetic(Builder& builder, const Node& node) {
  const Value& output = *node.output();
  if (!output.elements || !output.type.shape ||
      std::ranges::any_of(*output.elements, &Dim::is_unknown))
    return nullptr;
  const Dims shape = to_dims(*output.type.shape);
  if (is_static(*output.elements))
    return builder.constant(to_tensor(*output.elements, shape).as(output.type.dtype));

  Node sizes;
  sizes.kind = NodeKind::sizes;
  sizes.sizes = std::make_unique<SizeExpressions>(SizeExpressions{shape, *output.elements, {}});
  std::vector<SizeExpressions::Source>& sources = sizes.sizes->sources;
  std::vector<Value*> inputs;
  for (const Dim element : *output.elements) {
    element.evaluate([&](int symbol) {
      if (std::ranges::find(sources, symbol, &SizeExpressions::Source::symbol) == sources.end()) {
        sources.push_back({symbol, builder.program().symbols[symbol].axis});
        inputs.push_back(builder.program().symbols[symbol].value);
      }
      return Dim(1);
    });
  }
  return builder.add(std::move(sizes), inputs, 1).output();
}

/// The input that the node passes on unchanged, if any.
Value* skip_identity(const Node& node) {
  const Type& type = node.output()->type;
  Value* input = node.inputs[0];
  if (node.op == &ops::kCast) return input->type.dtype == type.dtype ? input : nullptr;
  // An expansion to a size that may vary can fail, and dropping it would hide that.
  const bool keeps_order =
      node.op == &ops::kReshape || (node.op == &ops::kExpand && node.inputs[1]->constant);
  return keeps_order && type.shape && type.shape == input->type.shape ? input : nullptr;
}

Value* merge_transposes(Builder& builder, const Node& node) {
  const Node* inner = produced_by(node.inputs[0], ops::kTranspose);
  if (node.op != &ops::kTranspose || inner == nullptr || !node.output()->type.shape) return nullptr;
  const Dims first = ops::transpose_order(inner->attributes, node.output()->rank());
  Dims order = ops::transpose_order(node.attributes, first.size());
  for (Index& axis : order) axis = first[static_cast<int>(axis)];
  return std::ranges::is_sorted(order) ? inner->inputs[0]
                                       : builder.apply(ops::kTranspose, inner->inputs, {order});
}

void inline_decided_branch(Node& node) {
  const std::optional condition = scalar_of(node.inputs[0]);
  if (!condition) return;
  Graph& body = *node.bodies[*condition != 0 ? 0 : 1];
  for (Node& inner : body.nodes) inner.graph = node.graph;
  node.graph->nodes.splice(node.position, body.nodes);
  const std::vector<Value*> results = body.result.inputs;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!node.outputs[i]->readers.empty()) replace(node.outputs[i], results[i]);
  }
}

}  // namespace

void simplify(Program& program, Node& node) {
  infer(program, node);
  if (node.kind == NodeKind::branch) inline_decided_branch(node);
  if (node.kind != NodeKind::op) return;
  Builder builder(program, node);
  Value* simpler = fold_shape_arithmetic(builder, node);
  if (simpler == nullptr) simpler = fold_constants(builder, node);
  if (simpler == nullptr) simpler = skip_identity(node);
  if (simpler == nullptr) simpler = merge_transposes(builder, node);
  if (simpler != nullptr) replace(node.output(), simpler);
}

}  // namespace fourlane::graph
