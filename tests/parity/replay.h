#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "formats/safetensors.h"

/// Runs one program, which loads its tensors from the archive.
std::vector<fourlane::Tensor> run_program(const std::string& text,
                                          const fourlane::safetensors::Archive& archive);

/// Runs the programs in a safetensors file, and writes their results to `<file>.out`.
/// Each entry of the metadata is a program, as recorder.cjs describes.
void replay(const std::filesystem::path& file);
