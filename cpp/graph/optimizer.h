#pragma once

#include <cstdint>
#include <vector>

#include "core/budget.h"
#include "graph/ir.h"

namespace fourlane::graph {

/// Makes a finished program ready to run: runs the passes, one node at a time, and plans lifetimes.
class Optimizer {
 public:
  enum class Level : std::uint8_t { none, full };

  Optimizer(Program& program, Level level);

  /// Returns true when the program is ready.
  bool step(const Budget& budget);

 private:
  Program& program_;
  std::size_t next_pass_;
  /// What the current pass has yet to visit, last first.
  std::vector<Node*> pending_;
};

}  // namespace fourlane::graph
