#pragma once

// The JSON that file headers need.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"

namespace fourlane {

/// Reads values in the order in which they come. Anything unexpected is an `invalid_model` error.
class JsonReader {
 public:
  explicit JsonReader(std::string_view text) : rest_(text), size_(text.size()) {}

  /// The callbacks must read or skip one value each time.
  void read_object(FunctionRef<void(const std::string& key)> read_member);
  void read_array(FunctionRef<void()> read_item);
  std::string read_string();
  /// A whole number from 0 to 2^53.
  std::int64_t read_count();
  /// Skips a null, if that comes next.
  bool skip_null();
  void skip_value(int depth = 0);
  void require_end();

 private:
  char peek();
  bool take(char wanted);
  void require(bool holds) const;
  void read_list(char open, char close, FunctionRef<void()> read_item);
  std::uint32_t read_code_unit();

  std::string_view rest_;
  std::size_t size_;
};

/// Appends `text` as a JSON string.
void append_json(std::string& json, std::string_view text);

template <class T>
void append_json(std::string& json, const std::vector<T>& list) {
  json += '[';
  for (const T& item : list) {
    if (&item != list.data()) json += ',';
    append_json(json, item);
  }
  json += ']';
}

}  // namespace fourlane
