// The part of the loader that reads from a file system.

#include <cstdio>
#include <filesystem>

#include "core/function_ref.h"
#include "formats/onnx/loader.h"

namespace fourlane::onnx {
namespace {

namespace fs = std::filesystem;

/// Reads until the file ends or `take` gives false.
void read_chunks(const std::string& path, FunctionRef<bool(std::span<const std::byte>)> take) {
  const auto close = [](std::FILE* open) { (void)std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  if (!file) fail(ErrorCode::invalid_argument, "cannot open {}", {path});
  std::vector<std::byte> chunk(std::size_t{1} << 20);
  while (std::feof(file.get()) == 0) {
    const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get());
    if (std::ferror(file.get()) != 0) fail(ErrorCode::invalid_argument, "cannot read {}", {path});
    if (!take(std::span(chunk).first(count))) return;
  }
}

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
