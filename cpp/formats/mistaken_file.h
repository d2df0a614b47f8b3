#pragma once

#include <string_view>

namespace fourlane {

/// Fails, naming it, if `head` begins one of the files that people get by mistake where they
/// expected `wanted`, such as "an ONNX model".
void refuse_mistaken_file(std::string_view head, const char* wanted);

}  // namespace fourlane
