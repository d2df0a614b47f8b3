#include "core/dtype.h"

#include <cmath>
#include <utility>

namespace fourlane {

IntegerRange integer_range(DType dtype, int bits) {
  if (bits == 0) bits = dtype == DType::boolean ? 1 : static_cast<int>(8 * size_of(dtype));
  const double span = std::ldexp(1.0, bits);
  return is_signed_integer(dtype) ? IntegerRange{-span / 2, span / 2} : IntegerRange{0, span};
}

DType promote(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == b || a == DType::boolean) return b;
  if (is_floating(a)) return b == DType::bfloat16 ? DType::float32 : b;
  if (size_of(a) < size_of(b)) return b;
  if (is_floating(b)) return size_of(a) == 2 ? DType::float32 : DType::float64;
  // `a` is unsigned and at least as wide as the signed `b`.
  if (a == DType::uint8) return DType::int16;
  if (a == DType::uint16) return DType::int32;
  return a == DType::uint32 ? DType::int64 : DType::float64;
}

DType promote_to_floating(DType dtype) {
  return is_floating(dtype) ? dtype : promote(dtype, DType::float32);
}

void append_text(std::string& text, DType dtype) {
  static constexpr std::array<const char*, kDTypeCount> kNames{
      "bool",  "uint8", "uint16",  "uint32",   "uint64",  "int8",   "int16",
      "int32", "int64", "float16", "bfloat16", "float32", "float64"};
  text += kNames[static_cast<std::size_t>(dtype)];
}

}  // namespace fourlane
