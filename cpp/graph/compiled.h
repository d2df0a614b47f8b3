#pragma once

#include <memory>
#include <vector>

#include "graph/ir.h"

namespace fourlane {

/// A traced function, for inputs of the dtypes and shapes that it was traced with.
class Compiled {
 public:
  /// Its numbers are those of values: the inputs first, then all that the trace has met.
  struct Stage {
    std::shared_ptr<const graph::Program> program;
    std::vector<int> inputs, outputs;
  };

  /// `captured` has an entry per value: the tensor, for one that no input or stage gives.
  Compiled(std::vector<graph::Port> inputs, std::vector<Tensor> captured, std::vector<Stage> stages,
           std::vector<int> outputs);

  /// Each result has storage of its own.
  std::vector<Tensor> run(std::vector<Tensor> inputs) const;

  /// The names of the operations that remain after optimisation, in running order.
  std::vector<std::string> operations() const;

 private:
  std::vector<graph::Port> inputs_;
  std::vector<Tensor> captured_;
  std::vector<Stage> stages_;
  std::vector<int> outputs_;
  /// For each value, the last stage that reads it.
  std::vector<std::size_t> last_readers_;
};

}  // namespace fourlane
