#pragma once

#include "core/budget.h"

namespace fourlane::graph {

/// The float32 operations a second that the tile kernel reaches on cached data, on all threads.
double measure_operation_limit(const Budget& budget);

}  // namespace fourlane::graph
