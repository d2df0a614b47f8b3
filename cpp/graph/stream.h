#pragma once

#include <optional>
#include <vector>

#include "graph/model.h"

namespace fourlane {

/// Runs a model again and again, with some outputs fed to the inputs of the next run.
/// Its state changes only in `advance` and `reset`, so a run that fails or is dropped leaves it be.
class Stream {
 public:
  /// Makes one output the next value of one input. Both are indices of ports.
  struct Feedback {
    std::size_t output, input;
    graph::Datum initial;
  };

  Stream(Model model, std::vector<Feedback> feedback);

  /// The ports that are not fed back, which the calls below take and give.
  const std::vector<graph::Port>& inputs() const { return inputs_; }
  const std::vector<graph::Port>& outputs() const { return outputs_; }

  /// `start`, `finish` and `advance` in one.
  std::vector<graph::Datum> run(std::vector<graph::Datum> inputs);

  graph::Execution start(std::vector<graph::Datum> inputs) const;
  /// Takes the outputs of a run that has ended, and sets its state aside for `advance`.
  std::vector<graph::Datum> finish(graph::Execution& execution);
  /// Moves on to the state that the last `finish` set aside.
  void advance();
  void reset();

 private:
  Model model_;
  std::vector<Feedback> feedback_;
  std::vector<graph::Port> inputs_, outputs_;
  /// One datum per feedback.
  std::vector<graph::Datum> state_;
  std::optional<std::vector<graph::Datum>> next_state_;
};

}  // namespace fourlane
