#include "formats/json.h"

#include <algorithm>
#include <charconv>

#include "core/error.h"

namespace fourlane {
namespace {

void append_utf8(std::string& text, std::uint32_t code) {
  const int following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text +=
      static_cast<char>(following == 0 ? code : (0xFF80U >> following) | (code >> (6 * following)));
  for (int i = following - 1; i >= 0; --i)
    text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

}  // namespace

void JsonReader::require(bool holds) const {
  if (!holds)
    fail(ErrorCode::invalid_model, "the header is not the JSON that was expected, at byte {}",
         {size_ - rest_.size()});
}

char JsonReader::peek() {
  rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  return rest_.empty() ? '\0' : rest_[0];
}

bool JsonReader::take(char wanted) {
  if (peek() != wanted) return false;
  rest_.remove_prefix(1);
  return true;
}

void JsonReader::read_list(char open, char close, FunctionRef<void()> read_item) {
  require(take(open));
  if (take(close)) return;
  do {
    read_item();
  } while (take(','));
  require(take(close));
}

void JsonReader::read_object(FunctionRef<void(const std::string&)> read_member) {
  read_list('{', '}', [&] {
    const std::string key = read_string();
    require(take(':'));
    read_member(key);
  });
}

void JsonReader::read_array(FunctionRef<void()> read_item) { read_list('[', ']', read_item); }

std::uint32_t JsonReader::read_code_unit() {
  std::uint32_t unit = 0;
  require(rest_.size() >= 6 && rest_.starts_with("\\u") &&
          std::from_chars(&rest_[2], &rest_[5] + 1, unit, 16).ptr == &rest_[5] + 1);
  rest_.remove_prefix(6);
  return unit;
}

std::string JsonReader::read_string() {
  constexpr std::string_view kEscapes = "\"\\/bfnrt";
  require(take('"'));
  std::string text;
  while (!rest_.starts_with('"')) {
    require(rest_.size() >= 2);
    if (rest_[0] != '\\') {
      text += rest_[0];
      rest_.remove_prefix(1);
    } else if (const std::size_t escape = kEscapes.find(rest_[1]);
               escape != std::string_view::npos) {
      text += "\"\\/\b\f\n\r\t"[escape];
      rest_.remove_prefix(2);
    } else if (const std::uint32_t unit = read_code_unit(); (unit & 0xF800U) != 0xD800U) {
      append_utf8(text, unit);
    } else {
      const std::uint32_t low = read_code_unit();
      require(unit < 0xDC00U && (low & 0xFC00U) == 0xDC00U);
      append_utf8(text, 0x10000U + ((unit & 0x3FFU) << 10) + (low & 0x3FFU));
    }
  }
  rest_.remove_prefix(1);
  return text;
}

std::int64_t JsonReader::read_count() {
  peek();
  std::int64_t count = -1;
  const char* end = std::from_chars(rest_.data(), rest_.data() + rest_.size(), count).ptr;
  require(count >= 0 && count <= std::int64_t{1} << 53);
  rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
  return count;
}

bool JsonReader::skip_null() {
  if (peek() != 'n') return false;
  skip_value();
  return true;
}

void JsonReader::skip_value(int depth) {
  constexpr int kMaxDepth = 32;
  require(depth < kMaxDepth);
  switch (peek()) {
    case '{': return read_object([&](const std::string& /*key*/) { skip_value(depth + 1); });
    case '[': return read_array([&] { skip_value(depth + 1); });
    case '"': read_string(); return;
    default: break;
  }
  const std::size_t length = rest_.find_first_of(",]}");
  require(length > 0 && length != std::string_view::npos);
  rest_.remove_prefix(length);
}

void JsonReader::require_end() {
  peek();
  require(rest_.empty());
}

void append_json(std::string& json, std::string_view text) {
  json += '"';
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < ' ' || c == '"' || c == '\\') {
      json += "\\u00";
      json += "0123456789abcdef"[code / 16];
      json += "0123456789abcdef"[code % 16];
    } else {
      json += c;
    }
  }
  json += '"';
}

}  // namespace fourlane
