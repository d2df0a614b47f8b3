#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <utility>

#include "core/text.h"

namespace fourlane {

enum class ErrorCode : std::uint8_t {
  invalid_argument,
  shape_mismatch,
  dtype_mismatch,
  index_out_of_range,
  out_of_memory,
  invalid_model,
  unsupported,
};

/// The one exception that the engine throws, besides `std::bad_alloc`.
class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}

  ErrorCode code() const { return code_; }
  const char* what() const noexcept override { return message_.c_str(); }

  /// Says where the error happened: the message becomes "context: message".
  void add_context(std::string_view context);

 private:
  ErrorCode code_;
  std::string message_;
};

/// Throws an `Error` whose message is `format_text(pattern, arguments)`.
[[noreturn]] void fail(ErrorCode code, const char* pattern,
                       std::initializer_list<TextArgument> arguments = {});

}  // namespace fourlane
