#pragma once

#include "graph/ir.h"

namespace fourlane::graph {

/// Gives each value a slot and notes its last use. The plan holds for all input sizes: buffers
/// come from the storage pool, and go back to it, or are overwritten, at their last use.
void plan_lifetimes(Program& program);

}  // namespace fourlane::graph
