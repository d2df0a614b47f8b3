#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/execution.h"
#include "graph/ir.h"

namespace fourlane {

/// What a node runs. A product also lists what it has absorbed, as in "linear+bias+gelu+packed".
std::string kernel_name(const graph::Node& node);

/// A loaded program. Copies share it, and it is safe to run from several threads at once.
class Model {
 public:
  explicit Model(std::shared_ptr<const graph::Program> program) : program_(std::move(program)) {}

  const std::vector<graph::Port>& inputs() const { return program_->inputs; }
  const std::vector<graph::Port>& outputs() const { return program_->outputs; }

  /// The names of the operations that remain after optimisation, in running order.
  std::vector<std::string> operations() const;

  /// Begins a run that the caller advances. Tensors come and go in the order of the ports.
  /// No tensor stands for an optional that is absent.
  graph::Execution start(std::vector<Tensor> inputs) const;
  /// The same for inputs that may be sequences.
  graph::Execution start_with(std::vector<graph::Datum> inputs) const {
    return {program_, std::move(inputs)};
  }

  std::vector<Tensor> run(std::vector<Tensor> inputs) const;

 private:
  std::shared_ptr<const graph::Program> program_;
};

}  // namespace fourlane
