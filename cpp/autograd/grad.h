#pragma once

#include <vector>

#include "autograd/tape.h"

namespace fourlane {

struct ValueAndGradients {
  Tensor value;
  std::vector<Tensor> gradients;
};

/// Differentiates `function(parameters)`, which takes a vector of tensors and gives one value.
template <class Function>
ValueAndGradients value_and_grad(const Function& function, std::vector<Tensor> parameters) {
  Tape tape;
  for (Tensor& parameter : parameters) parameter = tape.watch(parameter);
  const Tensor value = function(parameters);
  return {value, tape.gradients(value)};
}

/// Runs `body`, but keeps nothing that it computes for the gradient, which computes it again.
template <class Body>
auto checkpoint(const Body& body) {
  const std::uint64_t mark = Observer::last_id();
  auto result = body();
  Tape::forget_since(mark);
  return result;
}

}  // namespace fourlane
