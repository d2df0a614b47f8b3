#pragma once

// Watchers that look inside a run.

#include <cstdint>
#include <string>
#include <vector>

#include "graph/execution.h"

namespace fourlane::graph {

/// Records every node that runs, once for each time. It must not outlive the program.
class Profiler final : public Watcher {
 public:
  struct Event {
    const Node* node;
    /// In milliseconds.
    double start, end;
    std::vector<Dims> input_shapes;
    Dims output_shape;
    /// Multiplications and additions, for products, convolutions and attention; otherwise 0.
    double operations;
  };

  void before_node() override { start_ = now_milliseconds(); }
  void after_node(const Node& node, Inputs inputs, const Tensor& result) override;

  const std::vector<Event>& events() const { return events_; }

 private:
  double start_ = 0;
  std::vector<Event> events_;
};

/// Fails the run at the first node whose result holds NaN.
class NanCheck final : public Watcher {
 public:
  void after_node(const Node& node, Inputs inputs, const Tensor& result) override;
};

}  // namespace fourlane::graph
