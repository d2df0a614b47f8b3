#pragma once

// A small formatter for messages. <format> and <iostream> would double the size of the wasm.

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace fourlane {

void append_integer(std::string& text, std::int64_t value);

inline void append_text(std::string& text, std::string_view value) { text += value; }

template <std::integral T>
void append_text(std::string& text, T value) {
  append_integer(text, static_cast<std::int64_t>(value));
}

/// A borrowed value of any type that has an `append_text` overload.
class TextArgument {
 public:
  template <class T>
  TextArgument(const T& value)
      : value_(static_cast<const void*>(&value)),
        append_([](std::string& text, const void* erased) {
          append_text(text, *static_cast<const T*>(erased));
        }) {}

  void append_to(std::string& text) const { append_(text, value_); }

 private:
  const void* value_;
  void (*append_)(std::string&, const void*);
};

/// Replaces each `{}` in `pattern` with the next argument.
std::string format_text(const char* pattern, std::initializer_list<TextArgument> arguments);

}  // namespace fourlane
