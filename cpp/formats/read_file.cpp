#include "formats/read_file.h"

#include <cstdio>
#include <memory>
#include <vector>

#include "core/error.h"

namespace fourlane {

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

}  // namespace fourlane
