#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "formats/onnx/message.h"

namespace fourlane::onnx {

/// A file that holds some of a model's tensors. It is read once, from its start, and each tensor's
/// bytes go straight to its own storage.
class ExternalFile {
 public:
  /// Groups the TensorProtos that are stored externally by file. The messages must outlive these.
  static std::vector<ExternalFile> of(std::span<Message* const> tensors);

  /// Names between slashes, none of which is "." or "..", so it cannot leave the model's folder
  /// except by a symbolic link.
  const std::string& location() const { return location_; }
  /// How many of its bytes are needed.
  std::uint64_t size() const { return size_; }
  bool is_complete() const { return position_ >= size_; }

  /// Takes the next bytes. Any past `size` are ignored.
  void push(std::span<const std::byte> chunk);

  /// Makes each tensor read as if its data had been in the model. Fails if bytes are missing.
  void finish();

 private:
  struct Part {
    Message* tensor;
    std::uint64_t begin, end;
    Storage bytes{};
  };

  std::string location_;
  /// In the order in which they begin. They may overlap.
  std::vector<Part> parts_;
  std::size_t first_open_ = 0;
  std::uint64_t position_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace fourlane::onnx
