#pragma once

#include <string>
#include <string_view>

namespace fourlane::fuzz {

/// Changes one field of a model and corrects the lengths around it, so that the change gets past
/// the parser.
std::string mutate_onnx(std::string_view file, unsigned seed);

}  // namespace fourlane::fuzz
