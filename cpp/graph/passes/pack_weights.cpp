#include "graph/edit.h"
#include "graph/passes/passes.h"
#include "ops/matmul.h"

namespace fourlane::graph {
namespace {

bool is_read_only_as_weight(const Value& value) {
  return std::ranges::all_of(value.readers, [&](const Node* reader) {
    return reader->op != nullptr && reader->op->packable_input >= 0 &&
           reader->inputs[reader->op->packable_input] == &value &&
           std::ranges::count(reader->inputs, &value) == 1 &&
           compute_type(reader->output()->type.dtype) == DType::float32;
  });
}

/// Whether anything needs the weight's bytes as they are, as a tied embedding does. Packing would
/// then store them twice.
bool is_needed_unpacked(const Program& program, const Value& weight) {
  if (weight.constant.storage().use_count() == 1) return !is_read_only_as_weight(weight);
  return std::ranges::any_of(program.values, [&](const Value& value) {
    return value.constant.storage() == weight.constant.storage() && !is_read_only_as_weight(value);
  });
}

Tensor packed_form(const Program& program, const Value& weight) {
  // Narrower matrices are multiplied by dot products, which read them as they are.
  constexpr Index kMinColumns = 4;
  if (const Node* source = weight.producer;
      source != nullptr && is_packable_dequantization(*source)) {
    return pack_quantized_weight(source->inputs[0]->constant, source->inputs[1]->constant,
                                 source->inputs[2]->constant);
  }
  const Tensor& matrix = weight.constant;
  const bool fits = matrix && matrix.layout() == Layout::strided && matrix.rank() == 2 &&
                    matrix.shape()[1] >= kMinColumns &&
                    (matrix.dtype() == DType::float32 || matrix.dtype() == DType::float16);
  return fits && !is_needed_unpacked(program, weight) ? pack_weight(matrix) : Tensor();
}

}  // namespace

bool is_packable_dequantization(const Node& node) {
  if (node.op != &ops::kDequantize || node.output()->type.dtype != DType::float32) return false;
  const Tensor& values = node.inputs[0]->constant;
  if (!values || values.rank() != 2 || !is_integer(values.dtype()) || size_of(values.dtype()) != 1)
    return false;
  const auto is_per_column = [&](const Tensor& x) {
    return x && x.rank() <= 2 &&
           (x.size() == 1 || (x.size() == values.shape()[1] && x.size() == x.shape().back()));
  };
  return is_per_column(node.inputs[1]->constant) && is_per_column(node.inputs[2]->constant) &&
         is_read_only_as_weight(*node.output());
}

void pack_weights(Program& program, Node& node) {
  if (node.op == nullptr || node.op->packable_input < 0) return;
  Value* weight = node.inputs[node.op->packable_input];
  if (Tensor packed = packed_form(program, *weight))
    replace(weight, Builder(program, node).constant(std::move(packed)));
}

}  // namespace fourlane::graph
