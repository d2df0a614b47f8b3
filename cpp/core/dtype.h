#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

namespace fourlane {

/// Element types. JavaScript relies on this order.
enum class DType : std::uint8_t {
  boolean,
  uint8,
  uint16,
  uint32,
  uint64,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
};
inline constexpr int kDTypeCount = 13;

constexpr bool is_floating(DType dtype) { return dtype >= DType::float16; }
constexpr bool is_signed_integer(DType dtype) {
  return dtype >= DType::int8 && dtype <= DType::int64;
}
constexpr bool is_unsigned_integer(DType dtype) {
  return dtype >= DType::uint8 && dtype <= DType::uint64;
}
constexpr bool is_integer(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::int64; }

/// Bytes per element.
constexpr std::ptrdiff_t size_of(DType dtype) {
  constexpr std::array<std::int8_t, kDTypeCount> kSizes{1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8};
  return kSizes[static_cast<std::size_t>(dtype)];
}

/// The type in which arithmetic on `dtype` runs. It holds every value of `dtype` exactly.
constexpr DType compute_type(DType dtype) {
  if (size_of(dtype) == 8) return dtype;
  if (is_floating(dtype)) return DType::float32;
  return dtype == DType::uint32 ? DType::int64 : DType::int32;
}

/// Whole numbers from `lowest` up to `end`, which is not one of them.
struct IntegerRange {
  double lowest, end;
};

/// The values of an integer dtype or bool. `bits`, unless 0, narrows the type.
IntegerRange integer_range(DType dtype, int bits = 0);

/// The type of a result that mixes `a` and `b`, by NumPy's rules.
DType promote(DType a, DType b);

/// `dtype` if it is floating, or else the smallest of float32 and float64 that holds it.
DType promote_to_floating(DType dtype);

void append_text(std::string& text, DType dtype);

template <class T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else {
    auto dtype = static_cast<int>(std::is_signed_v<T> ? DType::int8 : DType::uint8);
    for (std::size_t size = sizeof(T); size > 1; size /= 2) ++dtype;
    return static_cast<DType>(dtype);
  }
}

/// Calls `visit(T{})` with the C++ type of `compute_type(dtype)`.
template <class Visitor>
decltype(auto) with_compute_type(DType dtype, const Visitor& visit) {
  switch (compute_type(dtype)) {
    case DType::float32: return visit(float{});
    case DType::float64: return visit(double{});
    case DType::int32: return visit(std::int32_t{});
    case DType::int64: return visit(std::int64_t{});
    default: return visit(std::uint64_t{});
  }
}

/// The same for a floating dtype.
template <class Visitor>
decltype(auto) with_floating_type(DType dtype, const Visitor& visit) {
  return dtype == DType::float64 ? visit(double{}) : visit(float{});
}

/// Calls `visit(T{})` with the unsigned integer type of `size` bytes, for code that only moves
/// data.
template <class Visitor>
decltype(auto) with_element_size(std::ptrdiff_t size, const Visitor& visit) {
  switch (size) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

}  // namespace fourlane
