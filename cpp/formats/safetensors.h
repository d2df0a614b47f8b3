#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tensor/tensor.h"

namespace fourlane::safetensors {

struct Archive {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// Takes a file in chunks that may end anywhere, and puts each tensor straight in its own storage.
/// After an error it can only be destroyed.
class Reader {
 public:
  void push(std::span<const std::byte> chunk);
  /// Fails if the file was cut off.
  Archive finish();

 private:
  struct Entry {
    std::string name;
    DType dtype;
    Dims shape;
    std::int64_t begin, end;
  };

  void push_header(std::span<const std::byte>& chunk);
  void parse_header();

  std::string header_;
  bool has_header_ = false;
  /// In the order of their bytes.
  std::vector<Entry> entries_;
  std::size_t next_ = 0;
  Tensor current_;
  Index filled_ = 0;
  Archive archive_;
};

Archive decode(std::span<const std::byte> file);

/// The bytes of a file, as a uint8 vector.
Tensor encode(const Archive& archive);

}  // namespace fourlane::safetensors
