// The part of the loader that reads from a file system.

#include <filesystem>

#include "formats/onnx/loader.h"
#include "formats/read_file.h"

namespace fourlane::onnx {
namespace {

namespace fs = std::filesystem;

/// Follows symbolic links, and fails if they lead out of the model's folder.
std::string find_beside(const std::string& model_path, const std::string& location) {
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(model_path, error).parent_path(), error);
  const fs::path file = error ? fs::path() : fs::canonical(folder / location, error);
  if (error || !fs::is_regular_file(file, error))
    fail(ErrorCode::invalid_argument, "cannot open {} beside {}", {location, model_path});
  if (*file.lexically_relative(folder).begin() == "..") {
    fail(ErrorCode::invalid_model, "the external data \"{}\" is a link out of the model's folder",
         {location});
  }
  return file.string();
}

}  // namespace

Model load_file(const std::string& path, LoadOptions options) {
  Loader loader(std::move(options));
  read_chunks(path, [&](std::span<const std::byte> chunk) {
    loader.push(chunk);
    return true;
  });
  for (ExternalFile& file : loader.external_files()) {
    read_chunks(find_beside(path, file.location()), [&](std::span<const std::byte> chunk) {
      file.push(chunk);
      return !file.is_complete();
    });
  }
  loader.step(Budget::unlimited());
  return loader.model();
}

}  // namespace fourlane::onnx
