#pragma once

#include <filesystem>

/// Runs the programs in a safetensors file, and writes their results to `<file>.out`.
/// Each entry of the metadata is a program, as recorder.cjs describes.
void replay(const std::filesystem::path& file);
