#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/storage.h"

namespace fourlane::onnx {

/// A decoded protocol buffer message. A field that is absent reads as zero or empty.
class Message {
 public:
  struct Field {
    int number = 0;
    /// The bits of a varint or a fixed-width number; absent for a field with a length.
    std::uint64_t bits = 0;
    bool has_length = false;
    std::string text;
    /// Bulk data, already in the storage that its tensor will use.
    Storage blob;
    std::unique_ptr<Message> message;
  };

  Field& append(int number);

  bool has(int number) const { return find(number) != nullptr; }
  std::int64_t integer(int number) const;
  float real(int number) const;
  std::string_view text(int number) const;
  Storage blob(int number) const;
  const Message& message(int number) const;

  // Repeated fields. Numbers may be packed or not.
  std::vector<std::int64_t> integers(int number) const;
  std::vector<std::string_view> texts(int number) const;
  std::vector<const Message*> messages(int number) const;
  /// The bytes of floats or doubles that are `size` wide.
  Storage fixed_width(int number, Index size) const;

  /// About how many bytes it takes in memory, with all that it holds.
  std::uint64_t footprint() const;

 private:
  /// The last occurrence, which is the one that counts.
  const Field* find(int number) const;

  std::vector<Field> fields_;
};

/// Decodes a base-128 integer a byte at a time.
class Varint {
 public:
  /// Returns true when `byte` completes the number. Fails if it is too long.
  bool push(std::uint8_t byte);
  /// The number. The decoder starts afresh.
  std::uint64_t take();
  bool is_empty() const { return shift_ == 0; }

 private:
  std::uint64_t bits_ = 0;
  int shift_ = 0;
};

}  // namespace fourlane::onnx
