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

  /// A rewrite of the caller's own. It sees the ops fused, and the weights not yet packed.
  using Adapter = std::function<void(Program&)>;

  /// Only the full level runs the adapter.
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
