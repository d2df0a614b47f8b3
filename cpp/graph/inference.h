#pragma once

#include "graph/ir.h"

namespace fourlane::graph {

/// Works out the types of a node's outputs from those of its inputs. A dtype that does not fit is
/// an error. A shape that does not fit is left unknown, since the node may never run.
void infer(Program& program, Node& node);

/// Gives each unknown size in the value's shape a symbol of its own.
void name_unknown_sizes(Program& program, Value& value);

}  // namespace fourlane::graph
