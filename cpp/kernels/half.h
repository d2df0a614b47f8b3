#pragma once

// 16-bit floats. The conversions have no branches, so loops over them vectorise on every build.

#include <bit>
#include <cstdint>

#include "core/dims.h"

namespace fourlane::kernels {

struct Float16 {
  std::uint16_t bits;

  bool is_finite() const { return (bits & 0x7C00U) != 0x7C00U; }

  float widen() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t rest = (bits & 0x7FFFU) << 13;
    const std::uint32_t rebiased = rest + (rest >= (31U << 23) ? 224U << 23 : 112U << 23);
    // A subnormal is read as 2^-14 * (1 + fraction), and the extra 2^-14 is then taken off.
    const float subnormal = std::bit_cast<float>(rebiased + (1U << 23)) - 0x1p-14F;
    return std::bit_cast<float>(
        sign | (rest < (1U << 23) ? std::bit_cast<std::uint32_t>(subnormal) : rebiased));
  }

  /// Rounds to nearest, ties to even.
  static Float16 narrow(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rest = all & 0x7FFFFFFFU;
    const std::uint32_t normal = (rest - (112U << 23) + 0xFFFU + ((rest >> 13) & 1U)) >> 13;
    // The last place of 0.5 is 2^-24, so this addition rounds to a subnormal's precision.
    const std::uint32_t subnormal =
        std::bit_cast<std::uint32_t>(std::bit_cast<float>(rest) + 0.5F) & 0x7FFU;
    const std::uint32_t finite = rest < (113U << 23) ? subnormal : normal;
    const std::uint32_t special = rest > 0x7F800000U ? 0x7E00U : 0x7C00U;
    return {static_cast<std::uint16_t>(((all >> 16) & 0x8000U) |
                                       (rest < (143U << 23) ? finite : special))};
  }
};

inline bool are_finite(const Float16* values, Index count) {
  std::uint16_t largest = 0;
  for (Index i = 0; i < count; ++i)
    largest = std::max<std::uint16_t>(largest, values[i].bits & 0x7FFFU);
  return Float16{largest}.is_finite();
}

struct BFloat16 {
  std::uint16_t bits;

  float widen() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  /// Rounds to nearest, ties to even.
  static BFloat16 narrow(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t rounded = all + 0x7FFFU + ((all >> 16) & 1U);
    return {static_cast<std::uint16_t>((value != value ? all | 0x400000U : rounded) >> 16)};
  }
};

}  // namespace fourlane::kernels
