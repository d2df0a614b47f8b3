#include "graph/compiled.h"

#include <utility>

#include "graph/model.h"
#include "graph/ports.h"

namespace fourlane {

Compiled::Compiled(std::vector<graph::Port> inputs, std::vector<Tensor> captured,
                   std::vector<Stage> stages, std::vector<int> outputs)
    : inputs_(std::move(inputs)),
      captured_(std::move(captured)),
      stages_(std::move(stages)),
      outputs_(std::move(outputs)),
      last_readers_(captured_.size()) {
  for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
    for (const int value : stages_[stage].inputs) last_readers_[value] = stage;
  }
  for (const int value : outputs_) last_readers_[value] = stages_.size();
}

std::vector<Tensor> Compiled::run(std::vector<Tensor> inputs) const {
  graph::check_inputs(inputs_, inputs);
  std::vector<Tensor> values = captured_;
  std::ranges::move(inputs, values.begin());
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const Stage& stage = stages_[index];
    std::vector<Tensor> operands;
    operands.reserve(stage.inputs.size());
    for (const int value : stage.inputs)
      operands.push_back(last_readers_[value] == index ? std::move(values[value]) : values[value]);
    std::vector<Tensor> results = Model(stage.program).run(std::move(operands));
    for (std::size_t i = 0; i < results.size(); ++i)
      values[stage.outputs[i]] = std::move(results[i]);
  }
  std::vector<Tensor> outputs;
  outputs.reserve(outputs_.size());
  for (const int value : outputs_) outputs.push_back(values[value]);
  values.clear();
  for (Tensor& output : outputs) {
    if (!output.owns_storage()) output = output.copy();
  }
  return outputs;
}

std::vector<std::string> Compiled::operations() const {
  std::vector<std::string> names;
  for (const Stage& stage : stages_) {
    for (std::string& name : Model(stage.program).operations()) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace fourlane
