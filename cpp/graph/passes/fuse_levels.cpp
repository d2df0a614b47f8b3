// What a statically quantised model does between its products.

#include <numeric>

#include "graph/edit.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "ops/quantization.h"

namespace fourlane::graph {
namespace {

bool is_byte(const Value* value) {
  return value->type.dtype == DType::uint8 || value->type.dtype == DType::int8;
}

bool is_number(const Value* value) { return value->rank() == 0 && value->constant; }

/// A value as a function of one tensor of bytes.
struct ByteFunction {
  Value* source = nullptr;
  /// Per element, of the ops that a table would replace.
  double cycles = 0;
  int steps = 0;

  /// Extends the function back through `value`. Returns false if that depends on anything else.
  bool follow(Value* value) {
    constexpr int kMaxSteps = 24;
    constexpr double kQuantizeCycles = 0.8;
    if (is_number(value) || value == source) return true;
    const ByteFunction before = *this;
    const Op* op = value->producer != nullptr ? value->producer->op : nullptr;
    const bool is_pointwise =
        op == &ops::kQuantize ||
        (op != nullptr && op->elementwise != nullptr && value->type.dtype == DType::float32);
    if (is_pointwise && ++steps <= kMaxSteps &&
        std::ranges::all_of(value->producer->inputs, [&](Value* input) { return follow(input); })) {
      cycles += op->elementwise != nullptr ? op->elementwise->cycles_per_element : kQuantizeCycles;
      return true;
    }
    if (!is_byte(value) || before.source != nullptr) return false;
    source = value;
    cycles = before.cycles;
    return true;
  }

  /// `value` for each pattern of bits in the source.
  Tensor tabulate(const Value* value) const {
    if (is_number(value)) return value->constant;
    if (value == source) {
      Tensor all = Tensor::empty(source->type.dtype, {ops::kByteLevels});
      std::iota(all.data<std::uint8_t>(), all.data<std::uint8_t>() + all.size(), 0);
      return all;
    }
    std::vector<Tensor> inputs;
    inputs.reserve(value->producer->inputs.size());
    for (const Value* input : value->producer->inputs) inputs.push_back(tabulate(input));
    return apply_all(*value->producer->op, inputs, value->producer->attributes);
  }
};

}  // namespace

void fuse_lookups(Program& program, Node& node) {
  constexpr double kLookupCycles = 1.9;
  // A table of bytes also saves writing and reading the floats between them.
  constexpr double kFromBytesToBytes = 0.8;
  if (node.op == nullptr ||
      (node.output()->type.dtype != DType::float32 && !is_byte(node.output())))
    return;
  ByteFunction function;
  if (!function.follow(node.output()) || function.source == nullptr ||
      function.cycles < (node.op == &ops::kQuantize ? kFromBytesToBytes : kLookupCycles))
    return;
  Builder builder(program, node);
  commit(node, builder.apply(ops::kLookUp, {function.source,
                                            builder.constant(function.tabulate(node.output()))}));
}

void fuse_roundings(Program& program, Node& node) {
  const Node* quantize =
      node.op == &ops::kDequantize ? produced_by(node.inputs[0], ops::kQuantize) : nullptr;
  if (quantize == nullptr || !is_private_to(node.inputs[0], node) ||
      quantize->inputs[0]->type.dtype != DType::float32 ||
      quantize->attributes.real(1) - quantize->attributes.real(0) != ops::kByteLevels - 1)
    return;
  for (const int input : {1, 2}) {
    if (!is_number(node.inputs[input]) ||
        scalar_of(node.inputs[input]) != scalar_of(quantize->inputs[input]))
      return;
  }
  Builder builder(program, node);
  const double lowest = quantize->attributes.real(0) - node.inputs[2]->constant.item<double>();
  commit(node, builder.apply(ops::kRoundToLevels,
                             {quantize->inputs[0], node.inputs[1],
                              builder.constant(Tensor::scalar(lowest, DType::float32))}));
}

}  // namespace fourlane::graph
