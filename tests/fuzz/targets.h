#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace fourlane::fuzz {

/// Loads a file of the format "onnx", "gguf", "safetensors" or "npy" in uneven chunks, and uses
/// what it holds. Gives whether it loaded. Aborts if storage is leaked, and lets through any
/// exception but those that the engine promises.
bool try_file(std::string_view format, std::span<const std::byte> file);

}  // namespace fourlane::fuzz
