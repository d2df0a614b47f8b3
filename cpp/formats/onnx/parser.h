#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/onnx/message.h"
#include "formats/onnx/schema.h"

namespace fourlane::onnx {

/// A push parser for a model file. Chunks may end anywhere. Weights go straight to their own
/// storage, so the file is never held whole. No length in the file is trusted.
class Parser {
 public:
  /// With the file's size, a length that reaches past its end fails before anything is allocated.
  explicit Parser(std::optional<std::uint64_t> file_size);

  void push(std::span<const std::byte> chunk);

  /// Fails if the file ended early.
  std::unique_ptr<Message> finish();

  /// Every TensorProto in the file, at any depth.
  std::span<Message* const> tensors() const { return tensors_; }

 private:
  enum class State : std::uint8_t { tag, varint, fixed, length, payload };

  struct Level {
    Message* message;
    Content type;
    std::uint64_t end;
  };

  void check_head();
  void parse(std::span<const std::byte> chunk);
  void read_byte(std::uint8_t byte);
  void begin_field(std::uint64_t tag);
  void begin_payload(std::uint64_t length);
  void read_payload(std::span<const std::byte> bytes);
  void end_field();
  [[noreturn]] void fail_corrupt(const char* what) const;
  [[noreturn]] void fail_cut_off(std::uint64_t size) const;

  std::unique_ptr<Message> root_ = std::make_unique<Message>();
  std::optional<std::uint64_t> file_size_;
  /// The file's first bytes, held back until there are enough to tell what else it might be.
  std::string head_;
  bool head_is_checked_ = false;
  std::vector<Level> levels_;
  std::vector<Message*> tensors_;
  std::uint64_t position_ = 0;
  int field_count_ = 0;

  State state_ = State::tag;
  Varint varint_;
  Message::Field* field_ = nullptr;
  Content content_ = Content::ignored;
  std::uint64_t field_size_ = 0;
  std::uint64_t field_done_ = 0;
};

}  // namespace fourlane::onnx
