#include "graph/passes/folding.h"

namespace fourlane::graph {
namespace {

/// A view counts in full, since a later pass may copy it.
double bytes_of(const Tensor& tensor) {
  if (!tensor) return 0;
  if (tensor.layout() != Layout::strided) return static_cast<double>(tensor.storage().size());
  return static_cast<double>(tensor.size()) * static_cast<double>(size_of(tensor.dtype()));
}

}  // namespace

void allow_folding(Program& program) {
  constexpr double kBaseBytes = 64 << 20;
  // From 2 bits to float32.
  constexpr double kMaxGrowth = 16;
  program.folding_allowance = kBaseBytes;
  for (const Value& value : program.values)
    program.folding_allowance += kMaxGrowth * bytes_of(value.constant);
}

Value* add_folded(Builder& builder, Tensor result, const std::vector<Value*>& inputs) {
  double& allowance = builder.program().folding_allowance;
  allowance -= bytes_of(result);
  for (const Value* input : inputs) {
    if (input != nullptr && input->readers.size() <= 1) allowance += bytes_of(input->constant);
  }
  return builder.constant(std::move(result));
}

Value* apply_or_fold(Builder& builder, const Op& op, const std::vector<Value*>& inputs,
                     const Attributes& attributes) {
  std::vector<Tensor> constants;
  for (const Value* input : inputs) {
    if (!input->constant || !may_fold(builder.program()))
      return builder.apply(op, inputs, attributes);
    constants.push_back(input->constant);
  }
  return add_folded(builder, apply_all(op, constants, attributes), inputs);
}

}  // namespace fourlane::graph
