#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "core/budget.h"
#include "graph/ir.h"

namespace fourlane::graph {

/// Makes a finished program ready to run: runs the passes, one node at a time, and plans lifetimes.
class Optimizer {
 public:
  enum class Level : std::uint8_t { none, full };

  /// Rewrites of the caller's own, which only the full level runs. Either may be empty.
  struct Adapter {
    std::function<void(Program&)> before_passes;
    /// It sees the ops fused, and the weights as they came.
    std::function<void(Program&)> before_packing;
  };

  Optimizer(Program& program, Level level, Adapter adapt = {});

  /// Returns true when the program is ready.
  bool step(const Budget& budget);

 private:
  Program& program_;
  Adapter adapt_;
  std::size_t next_pass_;
  /// What the current pass has yet to visit, last first.
  std::vector<Node*> pending_;
};

}  // namespace fourlane::graph
