#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "core/function_ref.h"

namespace fourlane {

/// Reads until the file ends or `take` gives false.
void read_chunks(const std::string& path, FunctionRef<bool(std::span<const std::byte>)> take);

}  // namespace fourlane
