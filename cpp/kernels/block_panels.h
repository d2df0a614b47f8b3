#pragma once

// How a panel holds blocks, and its vector decoding. A lane is a column, and a lane of levels holds
// four neighbouring inputs, which is what a dot product of bytes takes.

#include <array>

#include "kernels/block_formats.h"
#include "kernels/half_vectors.h"
#include "simd/simd.h"

namespace fourlane::kernels::blocks {

using simd::F32;
using simd::I32;
using simd::unroll;

inline constexpr Index kLanes = simd::kLanes<float>;
inline constexpr Index kWidth = 2 * kLanes;
inline constexpr int kGroupWords = kBlockGroup / 4;

/// A value for each column of a panel.
template <class V>
using PanelRow = std::array<V, 2>;

/// A block is a head and then its groups. Offsets count vectors.
template <class F>
struct Packed {
  /// With several groups, the block's scale and any minimum, each a `PanelRow` of float32.
  static constexpr int kHead = F::kGroups == 1 ? 0 : F::kHasMinimum ? 4 : 2;
  /// A group begins with 16 bits a column, those of the first vector high in their lanes: its
  /// factors, or its float16 scale and then any minimum.
  static constexpr int kLowPlane = F::kScaling == Scaling::half_and_minimum ? 2 : 1;
  /// A plane of n bits is n `PanelRow`s. In the low one, word w is field w / n of each byte of row
  /// w % n. In the high one, words fill the bytes of one row and then those of the next.
  static constexpr int kHighPlane = kLowPlane + 2 * F::kLowBits;
  static constexpr int kGroup = kHighPlane + 2 * F::kHighBits;
  static constexpr int kBlock = kHead + F::kGroups * kGroup;
};

/// Shifts each 16 bits, to the left if `bits` is negative.
FOURLANE_INLINE I32 shift_halves(I32 x, int bits) {
  const auto halves = (simd::Vector<std::uint16_t>)x;
  return (I32)(bits >= 0 ? halves >> bits : halves << -bits);
}

/// Reads the groups of one panel, or of two that are `spacing` vectors apart, in turn. `v` counts
/// the vectors of their rows.
template <class F, int Panels = 1>
class GroupReader {
 public:
  /// `flip` is what the levels of an 8-bit format are xored with.
  FOURLANE_INLINE explicit GroupReader(std::uint8_t flip, Index spacing = 0)
      : spacing_(spacing), flip_((I32)simd::splat(flip)) {
    if constexpr (F::kIsIndexed) {
      const auto unsigned_levels = simd::load(kRepeatedTable.data());
      flip_ ^= (I32)unsigned_levels;
    }
  }

  /// Calls `visit()` on each group of `count` blocks, and gives the end of the last.
  template <class Visitor>
  FOURLANE_INLINE const I32* for_each(const I32* block, Index count, const Visitor& visit) {
#pragma GCC unroll 1
    for (const I32* end = block + count * P::kBlock; block != end; block += P::kBlock) {
      block_ = block;
#pragma GCC unroll 1
      for (group_ = block + P::kHead; group_ != block + P::kBlock; group_ += P::kGroup) visit();
    }
    return block;
  }

  /// Calls `visit(word, step, v, levels)` on all the group's levels. `step` and `v` are constants.
  template <class Visitor>
  FOURLANE_INLINE void for_each_word(const Visitor& visit) const {
    constexpr int kRows = std::min(F::kLowBits, 4);
    static_assert(Panels == 1 || F::kHighBits == 0);
    std::array<I32, 4> high;
    unroll<2 * F::kHighBits>([&](int i) { high[i] = group_[P::kHighPlane + i]; });
    // Unrolled, this loop has all its loads moved to the top, and they spill.
#pragma GCC unroll 1
    for (int row = 0; row < kRows; ++row) {
      unroll<2 * Panels>([&](int v) {
        const I32* low = of(group_, v) + P::kLowPlane + 2 * row + v % 2;
        unroll<kGroupWords / kRows>([&](int i) {
          I32 bytes = F::kLowBits == 8 ? low[2 * kRows * i] ^ flip_
                                       : shift_halves(*low, i * kRows) & low_mask_;
          if constexpr (F::kHighBits > 0) {
            const int bit = i * kRows * F::kHighBits;
            bytes |= shift_halves(high[bit / 8 * 2 + v], bit % 8 - F::kLowBits) & high_mask_;
          }
          visit(row + i * kRows, i * kRows * F::kScalesPerGroup / kGroupWords, v,
                F::kIsIndexed ? simd::look_up_bytes(flip_, bytes) : bytes);
        });
      });
      unroll<2 * F::kHighBits>([&](int i) { high[i] = shift_halves(high[i], F::kHighBits); });
    }
  }

  /// `step` counts the scales of the group.
  FOURLANE_INLINE F32 scale(int step, int v) const {
    if constexpr (F::kGroups == 1) return half(0, v);
    if constexpr (F::kScaling == Scaling::two_nibble_pairs) return head(0, v) * nibble(2 * step, v);
    return head(0, v) * signed_byte(step, v);
  }

  FOURLANE_INLINE F32 minimum(int step, int v) const {
    if constexpr (F::kGroups == 1) return half(1, v);
    if constexpr (F::kScaling == Scaling::two_nibble_pairs)
      return head(1, v) * nibble(2 * step + 1, v);
    return head(1, v) * signed_byte(1, v);
  }

 private:
  using P = Packed<F>;

  static constexpr auto kRepeatedTable = [] {
    std::array<std::uint8_t, simd::kVectorBytes> table{};
    for (std::size_t i = 0; i < table.size(); ++i) table[i] = kLevelTable[i % 16] + 128;
    return table;
  }();

  FOURLANE_INLINE const I32* of(const I32* place, int v) const {
    return v < 2 ? place : place + spacing_;
  }
  FOURLANE_INLINE F32 head(int index, int v) const { return (F32)of(block_, v)[2 * index + v % 2]; }
  FOURLANE_INLINE F32 half(int index, int v) const {
    return widen_finite(of(group_, v)[index] << (v % 2 * 16));
  }
  FOURLANE_INLINE F32 signed_byte(int index, int v) const {
    return simd::to_float((*of(group_, v) << (v % 2 * 16 + 8 - 8 * index)) >> 24);
  }
  FOURLANE_INLINE F32 nibble(int index, int v) const {
    return simd::to_float(
        (I32)((simd::U32)(*of(group_, v) << (v % 2 * 16 + 12 - 4 * index)) >> 28));
  }

  Index spacing_;
  const I32* block_ = nullptr;
  const I32* group_ = nullptr;
  /// For an indexed format, the table with the flip applied.
  I32 flip_;
  I32 low_mask_ = simd::bit_pattern<byte_mask(F::kLowBits % 8)>();
  I32 high_mask_ = simd::bit_pattern<(byte_mask(F::kHighBits) << F::kLowBits)>();
};

/// What code that serves all formats needs to know of one.
struct Description {
  int groups, block_vectors, scales_per_group, zero, level_bits;
  bool has_minimum;

  /// A step is the inputs that share a scale. Unpacked, it is a `PanelRow` of scales, one of
  /// minimums, and one for each word of levels.
  int step_words() const { return kGroupWords / scales_per_group; }
};

Description describe(Layout format);

/// Writes the steps of `count` blocks, and gives the end of the last block.
const I32* unpack_steps(Layout format, const I32* block, Index count, std::uint8_t flip,
                        I32* steps);

}  // namespace fourlane::kernels::blocks
