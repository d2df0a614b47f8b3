#include <limits>

#include "graph/edit.h"
#include "graph/passes/folding.h"
#include "graph/passes/passes.h"
#include "graph/passes/product.h"
#include "ops/convolution.h"
#include "ops/convolve.h"
#include "ops/indexing.h"
#include "ops/integer_products.h"
#include "ops/matmul.h"
#include "ops/packing.h"
#include "ops/quantization.h"
#include "ops/take_stored.h"
#include "tensor/views.h"

namespace fourlane::graph {
namespace {

bool is_read_only_as_weight(const Value& value) {
  return std::ranges::all_of(value.readers, [&](const Node* reader) {
    return reader->op != nullptr && reader->op->packable_input >= 0 &&
           reader->inputs[reader->op->packable_input] == &value &&
           std::ranges::count(reader->inputs, &value) == 1 &&
           (compute_type(reader->output()->type.dtype) == DType::float32 ||
            reader->op == &ops::kIntegerLinear || reader->op == &ops::kIntegerConv);
  });
}

/// Whether anything needs the weight's bytes as they are. Packing would then store them twice.
bool is_needed_unpacked(const Program& program, const Value& weight) {
  if (weight.constant.storage().use_count() == 1) return !is_read_only_as_weight(weight);
  return std::ranges::any_of(program.values, [&](const Value& value) {
    return value.constant.storage() == weight.constant.storage() && !is_read_only_as_weight(value);
  });
}

bool is_matrix_weight(const Value& weight) {
  return is_read_only_as_weight(weight) &&
         std::ranges::all_of(weight.readers, [](const Node* reader) {
           return reader->op == &ops::kLinear || reader->op == &ops::kMatmul;
         });
}

/// The result of a dequantisation in a form that stays small, if it has one.
Tensor packed_quantization(const Node& node) {
  const std::array inputs{node.inputs[0]->constant, node.inputs[1]->constant,
                          node.inputs[2]->constant};
  if (!is_matrix_weight(*node.output())) return {};
  if (node.op == &ops::kDequantizeBlocks)
    return ops::pack_blocks(inputs[0], inputs[1], inputs[2], node.attributes);
  const Tensor& values = inputs[0];
  const auto is_per_column = [&](const Tensor& x) {
    return x.rank() <= 2 &&
           (x.size() == 1 || (x.size() == values.shape()[1] && x.size() == x.shape().back()));
  };
  const bool fits = values.rank() == 2 && is_integer(values.dtype()) &&
                    node.output()->type.dtype == DType::float32 && is_per_column(inputs[1]) &&
                    is_per_column(inputs[2]);
  return fits ? pack_quantized_weight(values, inputs[1], inputs[2]) : Tensor();
}

bool takes_packed_integers(const Node& node, const Tensor& weight) {
  if (node.op == &ops::kIntegerConv)
    return ops::suits_integer_kernel(weight.shape(), node.attributes.integer(ops::kConvGroups));
  const auto has_one_zero_point = [&](int input, Index columns) {
    const Value* zero = node.input(input);
    return zero == nullptr || (zero->type.shape && (product(*zero->type.shape) == 1 ||
                                                    product(*zero->type.shape) == columns));
  };
  return weight.rank() == 2 && has_one_zero_point(ops::kLeftZero, 1) &&
         has_one_zero_point(ops::kRightZero, weight.shape()[1]);
}

/// Whether the program takes tokens and caches. A step then lasts as long as reading the weights
/// does.
bool is_decoder(const Program& program) {
  const std::vector<Value*>& inputs = program.main.inputs;
  const auto is_cache = [](const Value* x) { return is_floating(x->type.dtype) && x->rank() == 4; };
  return std::ranges::count_if(inputs, is_cache) >= 2 &&
         std::ranges::any_of(inputs, [](const Value* x) { return is_integer(x->type.dtype); });
}

Tensor packed_for(const Program& program, const Node& node, const Tensor& weight) {
  // Narrower matrices are multiplied by dot products, which read them as they are.
  constexpr Index kMinColumns = 4;
  if (node.op == &ops::kIntegerLinear || node.op == &ops::kIntegerConv)
    return takes_packed_integers(node, weight) ? ops::pack_integer_weight(weight) : Tensor();
  if ((weight.dtype() != DType::float32 && weight.dtype() != DType::float16) ||
      compute_type(node.output()->type.dtype) != DType::float32)
    return {};
  if (node.op != &ops::kConv) {
    if (weight.rank() != 2 || weight.shape()[1] < kMinColumns) return {};
    return is_decoder(program) ? pack_weight_narrowly(weight) : pack_weight(weight);
  }
  const int groups = node.attributes.integer(ops::kConvGroups);
  if (weight.rank() < 3 || groups < 1 || weight.shape()[0] % groups != 0) return {};
  return ops::pack_filters(weight, ops::conv_window(node.attributes, to_shape(weight.shape())),
                           groups, std::numeric_limits<double>::infinity());
}

bool is_view(const Tensor& x, const Tensor& other) {
  return x.data() == other.data() && x.dtype() == other.dtype() && x.shape() == other.shape() &&
         x.strides() == other.strides();
}

bool is_embedding(const Value& table) {
  return std::ranges::all_of(table.readers, [&](const Node* reader) {
    return reader->op == &ops::kTake && reader->inputs[0] == &table &&
           reader->attributes.integer(0) == 0 && is_signed_integer(reader->inputs[1]->type.dtype);
  });
}

/// Packs a matrix whose transpose is also an embedding, which is then read back from the panels.
void pack_tied(Program& program, Node& node, const Value& weight) {
  if (weight.rank() != 2 || !is_matrix_weight(weight)) return;
  const Tensor matrix = weight.constant;
  std::vector<Value*> matrices;
  std::vector<Node*> lookups;
  for (Value& value : program.values) {
    if (value.constant.storage() != matrix.storage()) continue;
    if (is_view(value.constant, matrix) && is_matrix_weight(value)) {
      matrices.push_back(&value);
    } else if (is_view(value.constant, views::move_axis(matrix, 0, 1)) && is_embedding(value)) {
      lookups.insert(lookups.end(), value.readers.begin(), value.readers.end());
    } else {
      return;
    }
  }
  Tensor panels = packed_for(program, node, matrix);
  if (!panels) return;
  Value* packed = Builder(program, node).constant(std::move(panels));
  for (Value* value : matrices) replace(value, packed);
  for (Node* lookup : lookups) {
    replace(lookup->output(),
            Builder(program, *lookup).apply(ops::kTakeStored, {lookup->inputs[1], packed}));
  }
}

}  // namespace

void pack_weights(Program& program, Node& node) {
  if (node.op == nullptr) return;
  Builder builder(program, node);
  if (is_weight_dequantization(node)) {
    if (!may_fold(program)) return;
    Tensor packed = packed_quantization(node);
    replace(node.output(), packed ? add_folded(builder, std::move(packed), node.inputs)
                                  : apply_or_fold(builder, *node.op, node.inputs, node.attributes));
    return;
  }
  Value* weight = node.op->packable_input >= 0 ? node.inputs[node.op->packable_input] : nullptr;
  if (weight == nullptr || !weight->constant || weight->constant.layout() != Layout::strided ||
      weight->constant.size() == 0)
    return;
  if (is_needed_unpacked(program, *weight)) return pack_tied(program, node, *weight);
  const auto packs_alike = [&](const Node* reader) {
    if (node.op == &ops::kIntegerLinear)
      return reader->op == node.op && takes_packed_integers(*reader, weight->constant);
    return is_matrix_weight(*weight) ||
           (reader->op == node.op && reader->attributes == node.attributes);
  };
  if (!std::ranges::all_of(weight->readers, packs_alike)) return;
  if (Tensor packed = packed_for(program, node, weight->constant))
    replace(weight, builder.constant(std::move(packed)));
}

}  // namespace fourlane::graph
