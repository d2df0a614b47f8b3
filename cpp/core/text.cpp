#include "core/text.h"

#include <array>
#include <charconv>

namespace fourlane {

void append_integer(std::string& text, std::int64_t value) {
  std::array<char, 24> digits{};
  text.append(digits.data(),
              std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

std::string format_text(const char* pattern, std::initializer_list<TextArgument> arguments) {
  std::string text;
  std::string_view rest = pattern;
  for (const TextArgument& argument : arguments) {
    const std::size_t slot = rest.find("{}");
    if (slot == std::string_view::npos) break;
    text += rest.substr(0, slot);
    argument.append_to(text);
    rest.remove_prefix(slot + 2);
  }
  text += rest;
  return text;
}

}  // namespace fourlane
