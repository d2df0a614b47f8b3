#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "graph/compiled.h"
#include "ops/observer.h"

namespace fourlane {

/// Records the ops of one real run on this thread, to compile them.
///
/// A tensor that comes from neither the inputs nor an op is captured. If anything else still holds
/// it at `compile`, each run reads what it holds then; otherwise it is a constant.
class Trace final : public Observer {
 public:
  /// Replaces each input with the view of it that the function must use.
  explicit Trace(std::vector<Tensor>& inputs);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() = default;

  /// Ends the recording, and gives copies of the outputs.
  std::vector<Tensor> finish(const std::vector<Tensor>& outputs);

  Compiled compile() const;

  bool needs_parts(const Call& /*call*/) const override { return false; }
  void check_write(const Call& /*call*/) const override {}
  void record(const Call& call, const Tensor& result) override;

 private:
  friend class TraceCompiler;

  /// Inputs and outputs are numbers of values, with -1 for an input that is left out.
  struct Step {
    const Op* op;
    Attributes attributes;
    std::vector<int> inputs;
    int output;
  };

  int add_value(const Tensor& x);
  int number_of(const Tensor& x);

  std::vector<Tensor> values_;
  std::size_t input_count_;
  std::map<std::uint64_t, int> numbers_by_id_;
  std::multimap<const Storage::Block*, int> captured_;
  std::vector<Step> steps_;
  std::vector<int> outputs_;
};

/// Traces `function(inputs)`, which takes and gives a vector of tensors. That runs it once.
template <class Function>
Compiled compile(const Function& function, std::vector<Tensor> inputs) {
  Trace trace(inputs);
  trace.finish(function(inputs));
  return trace.compile();
}

}  // namespace fourlane
