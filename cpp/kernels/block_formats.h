#pragma once

// One traits type per block format, which reads a block as a file stores it:
//
//   levels(block, group, word)   inputs 4 * word to 4 * word + 3 of a group of 32, a byte each
//   factors(block, group)        16 bits that give the group's scale, as `Scaling` says
//   kScaleAt                     where the block's float16 scale is; any minimum follows it

#include <cstdint>
#include <cstring>

#include "kernels/blocks.h"

namespace fourlane::kernels::blocks {

using Bytes = const std::uint8_t*;

enum class Scaling : std::uint8_t {
  /// A block is one group, with a float16 scale.
  half,
  /// The same, and a float16 minimum.
  half_and_minimum,
  // In the others a block is 8 groups. Small integers multiply its scale and its negated minimum.
  /// A signed byte.
  byte,
  /// A signed byte for each 16 inputs.
  two_bytes,
  /// A byte for the scale, and one for the minimum.
  byte_and_minimum,
  /// The same in two nibbles, for each 16 inputs.
  two_nibble_pairs,
};

template <Index Size, int ScaleAt, Scaling Kind, int LowBits, int HighBits, int Zero>
struct Format {
  static constexpr Index kBytes = Size;
  static constexpr int kScaleAt = ScaleAt;
  static constexpr Scaling kScaling = Kind;
  /// A level is kept in two planes of bits.
  static constexpr int kLowBits = LowBits, kHighBits = HighBits;
  /// The level that stands for zero.
  static constexpr int kZero = Zero;
  /// Whether what is stored is an index into `kLevelTable`.
  static constexpr bool kIsIndexed = false;

  static constexpr int kGroups = Kind <= Scaling::half_and_minimum ? 1 : 8;
  static constexpr int kScalesPerGroup =
      Kind == Scaling::two_bytes || Kind == Scaling::two_nibble_pairs ? 2 : 1;
  static constexpr bool kHasMinimum = Zero == 0;
};

template <class T = std::uint32_t>
T read(Bytes bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

constexpr std::uint32_t byte_mask(int bits) { return 0x01010101U * ((1U << bits) - 1); }

/// Bits `[shift, shift + count)` of each of four bytes.
inline std::uint32_t fields(Bytes bytes, int word, int shift, int count) {
  return (read(bytes + 4 * word) >> shift) & byte_mask(count);
}

/// From 16 bytes, whose low nibbles are the first half of a group.
inline std::uint32_t nibbles(Bytes bytes, int word) {
  return fields(bytes, word % 4, word / 4 * 4, 4);
}

/// From 32 bits, which are the fifth of each level, and then 16 such bytes.
inline std::uint32_t five_bits(Bytes bytes, int word) {
  const std::uint32_t spread = ((read(bytes) >> (4 * word)) & 15) * 0x00204081U;
  return nibbles(bytes + 4, word) | (spread & byte_mask(1)) << 4;
}

/// From 64 bytes, each half of which holds four groups.
inline std::uint32_t bit_pairs(Bytes bytes, int group, int word) {
  return fields(bytes + group / 4 * 32, word, group % 4 * 2, 2);
}

struct Q40 : Format<18, 0, Scaling::half, 4, 0, 8> {
  static std::uint32_t levels(Bytes b, int /*group*/, int word) { return nibbles(b + 2, word); }
};

struct Q41 : Format<20, 0, Scaling::half_and_minimum, 4, 0, 0> {
  static std::uint32_t levels(Bytes b, int /*group*/, int word) { return nibbles(b + 4, word); }
};

struct Q50 : Format<22, 0, Scaling::half, 4, 1, 16> {
  static std::uint32_t levels(Bytes b, int /*group*/, int word) { return five_bits(b + 2, word); }
};

struct Q51 : Format<24, 0, Scaling::half_and_minimum, 4, 1, 0> {
  static std::uint32_t levels(Bytes b, int /*group*/, int word) { return five_bits(b + 4, word); }
};

struct Q80 : Format<34, 0, Scaling::half, 8, 0, 128> {
  static std::uint32_t levels(Bytes b, int /*group*/, int word) {
    return read(b + 2 + 4 * word) ^ 0x80808080U;
  }
};

struct Q2K : Format<84, 80, Scaling::two_nibble_pairs, 2, 0, 0> {
  static std::uint32_t levels(Bytes b, int group, int word) {
    return bit_pairs(b + 16, group, word);
  }
  static std::uint32_t factors(Bytes b, int group) { return read<std::uint16_t>(b + 2 * group); }
};

struct Q3K : Format<110, 108, Scaling::two_bytes, 2, 1, 4> {
  static std::uint32_t levels(Bytes b, int group, int word) {
    return bit_pairs(b + 32, group, word) | fields(b, word, group, 1) << 2;
  }
  static std::uint32_t factors(Bytes b, int group) {
    const auto scale = [&](int i) -> std::uint8_t {
      return (((b[96 + i % 8] >> (i / 8 * 4)) & 15) | ((b[104 + i % 4] >> (i / 4 * 2)) & 3) << 4) -
             32;
    };
    return scale(2 * group) | scale(2 * group + 1) << 8;
  }
};

/// From 12 bytes that hold eight scales and eight minimums of 6 bits.
inline std::uint32_t six_bit_factors(Bytes b, int group) {
  if (group < 4) return (b[group] & 63) | (b[group + 4] & 63) << 8;
  return (b[group + 4] & 15) | (b[group - 4] >> 6) << 4 | (b[group + 4] >> 4) << 8 |
         (b[group] >> 6) << 12;
}

/// From 128 bytes, each quarter of which holds two groups.
inline std::uint32_t wide_nibbles(Bytes bytes, int group, int word) {
  return fields(bytes + group / 2 * 32, word, group % 2 * 4, 4);
}

struct Q4K : Format<144, 0, Scaling::byte_and_minimum, 4, 0, 0> {
  static std::uint32_t levels(Bytes b, int group, int word) {
    return wide_nibbles(b + 16, group, word);
  }
  static std::uint32_t factors(Bytes b, int group) { return six_bit_factors(b + 4, group); }
};

struct Q5K : Format<176, 0, Scaling::byte_and_minimum, 4, 1, 0> {
  static std::uint32_t levels(Bytes b, int group, int word) {
    return wide_nibbles(b + 48, group, word) | fields(b + 16, word, group, 1) << 4;
  }
  static std::uint32_t factors(Bytes b, int group) { return six_bit_factors(b + 4, group); }
};

struct Q6K : Format<210, 208, Scaling::two_bytes, 4, 2, 32> {
  static std::uint32_t levels(Bytes b, int group, int word) {
    return fields(b + group / 4 * 64 + group % 2 * 32, word, group % 4 / 2 * 4, 4) |
           bit_pairs(b + 128, group, word) << 4;
  }
  static std::uint32_t factors(Bytes b, int group) {
    return read<std::uint16_t>(b + 192 + 2 * group);
  }
};

/// The values of IQ4_NL and IQ4_XS.
inline constexpr std::array<std::int8_t, 16> kLevelTable{-127, -104, -83, -65, -49, -35, -22, -10,
                                                         1,    13,   25,  38,  53,  69,  89,  113};

struct Iq4Nl : Format<18, 0, Scaling::half, 4, 0, 128> {
  static constexpr bool kIsIndexed = true;
  static std::uint32_t levels(Bytes b, int /*group*/, int word) { return nibbles(b + 2, word); }
};

struct Iq4Xs : Format<136, 0, Scaling::byte, 4, 0, 128> {
  static constexpr bool kIsIndexed = true;
  static std::uint32_t levels(Bytes b, int group, int word) {
    return nibbles(b + 8 + 16 * group, word);
  }
  static std::uint32_t factors(Bytes b, int group) {
    const int low = (b[4 + group / 2] >> (group % 2 * 4)) & 15;
    const int high = (read<std::uint16_t>(b + 2) >> (2 * group)) & 3;
    return static_cast<std::uint8_t>((low | high << 4) - 32);
  }
};

template <class Visitor>
decltype(auto) with_format(Layout layout, const Visitor& visit) {
  switch (layout) {
    case Layout::q4_0: return visit(Q40{});
    case Layout::q4_1: return visit(Q41{});
    case Layout::q5_0: return visit(Q50{});
    case Layout::q5_1: return visit(Q51{});
    case Layout::q8_0: return visit(Q80{});
    case Layout::q2_k: return visit(Q2K{});
    case Layout::q3_k: return visit(Q3K{});
    case Layout::q4_k: return visit(Q4K{});
    case Layout::q5_k: return visit(Q5K{});
    case Layout::q6_k: return visit(Q6K{});
    case Layout::iq4_nl: return visit(Iq4Nl{});
    default: return visit(Iq4Xs{});
  }
}

}  // namespace fourlane::kernels::blocks
