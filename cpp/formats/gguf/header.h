#pragma once

// The part of a GGUF file that comes before its weights.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/dims.h"
#include "core/layout.h"

namespace fourlane::gguf {

/// For the headers of all of a model's shards together.
inline constexpr std::int64_t kMaxHeaderBytes = std::int64_t{128} << 20;

struct TensorEntry {
  std::string name;
  /// Outermost axis first, the reverse of the file's order.
  Dims shape;
  std::uint32_t type;
  /// From the start of the file.
  std::int64_t offset;

  /// What the tensor is packed to. Fails, naming it, on a type that is not supported.
  Layout layout() const;
  std::int64_t bytes() const;
};

class Metadata {
 public:
  /// These fail if the key holds another kind of value.
  std::optional<double> number(const std::string& key) const;
  std::optional<std::string> text(const std::string& key) const;

 private:
  friend class HeaderParser;

  /// An array is neither.
  struct Value {
    std::optional<double> number;
    std::optional<std::string> text;
  };

  std::map<std::string, Value> values_;
};

/// Takes chunks that may end anywhere. After an error it can only be destroyed.
class HeaderParser {
 public:
  /// Gives how many bytes belong to the header.
  Index push(std::span<const std::byte> chunk);
  bool is_whole() const { return stage_ == Stage::whole; }
  /// Fails, with the likely cause, unless the header is whole.
  void require_whole() const;

  std::int64_t size() const { return size_; }
  const Metadata& metadata() const { return metadata_; }
  /// All keys, arrays too, as one object.
  const std::string& json() const { return json_; }
  /// In the order of their bytes.
  const std::vector<TensorEntry>& tensors() const { return tensors_; }

 private:
  enum class Stage : std::uint8_t { preamble, entries, whole };
  class Cursor;

  /// Each of these reads one item, and changes nothing unless all of it is there.
  void read_item(Cursor& cursor);
  void read_preamble(Cursor& cursor);
  void read_key(Cursor& cursor);
  void read_tensor(Cursor& cursor);
  void append_value(const Metadata::Value& value, std::uint32_t type);
  void place_tensors();

  Stage stage_ = Stage::preamble;
  std::string pending_;
  std::int64_t size_ = 0;
  std::uint64_t keys_left_ = 0, tensors_left_ = 0, elements_left_ = 0;
  /// In all the arrays so far.
  std::uint64_t element_count_ = 0;
  std::uint32_t element_type_ = 0;
  Metadata metadata_;
  std::string json_ = "{";
  std::vector<TensorEntry> tensors_;
};

}  // namespace fourlane::gguf
