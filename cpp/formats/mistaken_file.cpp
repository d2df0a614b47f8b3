#include "formats/mistaken_file.h"

#include "core/error.h"

namespace fourlane {

void refuse_mistaken_file(std::string_view head, const char* wanted) {
  if (head.empty()) fail(ErrorCode::invalid_model, "the file is empty, and is not {}", {wanted});
  const auto refuse = [&](const char* what) {
    fail(ErrorCode::invalid_model, "this is {}, not {}", {what, wanted});
  };
  if (head.starts_with("version ")) refuse("a Git LFS pointer");
  if (head.starts_with("GGUF")) refuse("a GGUF file");
  if (head.starts_with("PK\x03\x04")) refuse("a ZIP archive (as .npz and PyTorch files are)");
  if (head.starts_with("\x1f\x8b")) refuse("a gzip archive");
  const std::size_t first = head.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  if (first != std::string_view::npos && head[first] == '<') refuse("an HTML or XML page");
  if (first != std::string_view::npos && head[first] == '{') refuse("JSON text");
}

}  // namespace fourlane
