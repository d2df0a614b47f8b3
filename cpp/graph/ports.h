#pragma once

#include <string>
#include <vector>

#include "graph/ir.h"

namespace fourlane::graph {

/// Fails unless each input has its port's dtype, rank and fixed sizes.
void check_inputs(const std::vector<Port>& ports, const std::vector<Tensor>& inputs);
/// The same for inputs that may be sequences or absent.
void check_inputs(const std::vector<Port>& ports, const std::vector<Datum>& inputs);

/// Describes a named axis to which two inputs give different sizes, or is empty. That is not an
/// error in itself, as published models reuse one name for sizes that differ.
std::string find_size_conflict(const std::vector<Port>& ports, const std::vector<Datum>& inputs);

}  // namespace fourlane::graph
