#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include "core/dims.h"

namespace fourlane {

/// An op's fixed parameters: positional fields, each a number or a list of numbers.
/// A field that is left off reads as zero, or as an empty list.
class Attributes {
 public:
  struct Field {
    template <class T>
      requires std::is_arithmetic_v<T> || std::is_enum_v<T>
    Field(T value) : values{static_cast<double>(value)} {}
    Field(const Dims& list) : values(list.begin(), list.end()) {}

    std::vector<double> values;
  };

  Attributes() = default;
  Attributes(std::initializer_list<Field> fields) {
    for (const Field& field : fields) append(field.values);
  }

  void append(std::span<const double> field);
  void clear() { encoded_.clear(); }

  std::span<const double> field(int index) const;
  double real(int index) const;
  bool flag(int index) const { return real(index) != 0; }
  /// Fails unless the field is a whole number that fits in 32 bits.
  int integer(int index) const;
  Dims list(int index) const;

  bool operator==(const Attributes&) const = default;

 private:
  /// Each field's length, then its values.
  std::vector<double> encoded_;
};

}  // namespace fourlane
