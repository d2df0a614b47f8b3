#include "kernels/nibbles.h"

#include <array>
#include <cstring>

#include "core/thread_pool.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

using simd::F32;
using simd::I32;
constexpr Index kLanes = simd::kLanes<float>;
constexpr Index kWidth = 2 * kLanes;
constexpr Index kPerWord = 8;

struct Group {
  std::array<float, kWidth> scales;
  std::array<std::uint8_t, kWidth> zero_points;
  /// A word holds eight rows of one column, the first in its lowest bits.
  std::array<std::array<std::uint32_t, kWidth>, kNibbleGroup / kPerWord> words;
};

}  // namespace

Index nibble_panel_bytes(Index rows) {
  return divide_up(rows, kNibbleGroup) * Index{sizeof(Group)};
}

void pack_nibbles(const BlockQuantization& weight, Index depth, Index columns, void* panels) {
  const WeightGeometry geometry = weight_geometry(Layout::nibble_panels, depth, columns);
  const Index blocks = divide_up(depth, weight.block);
  const Index slab = slab_depth(depth);
  parallel_ranges(
      divide_up(columns, kWidth), static_cast<double>(depth * kWidth), [&](Index begin, Index end) {
        for (Index panel = begin; panel < end; ++panel) {
          for (Index row = 0; row < depth; row += kNibbleGroup) {
            Group group{};
            for (Index lane = 0; lane < std::min(kWidth, columns - panel * kWidth); ++lane) {
              const Index first_block = (panel * kWidth + lane) * blocks;
              group.scales[lane] = weight.scales[first_block + row / weight.block];
              group.zero_points[lane] = weight.zero_points[first_block + row / weight.block];
              const std::uint8_t* values = weight.values + first_block * weight.block + row;
              for (Index i = 0; i < kNibbleGroup; ++i)
                group.words[i / kPerWord][lane] |= std::uint32_t{values[i]} << (4 * (i % kPerWord));
            }
            std::memcpy(static_cast<std::byte*>(panels) + row / slab * geometry.slab_bytes +
                            panel * geometry.panel_bytes + nibble_panel_bytes(row % slab),
                        &group, sizeof group);
          }
        }
      });
}

void unpack_nibble_panel(const void* panel, Index rows, float* out) {
  // A nibble is converted where it lies, and a smaller scale makes up for its place.
  const std::array masks{(I32)simd::constant<0xFp-149F>(), (I32)simd::constant<0xF0p-149F>(),
                         (I32)simd::constant<0xF00p-149F>(), (I32)simd::constant<0xF000p-149F>()};
  for (const auto* group = static_cast<const Group*>(panel); rows > 0;
       ++group, rows -= kNibbleGroup, out += kNibbleGroup * kWidth) {
    const Index words = divide_up(std::min(rows, kNibbleGroup), kPerWord);
#pragma GCC unroll 1
    for (Index lane = 0; lane < kWidth; lane += kLanes) {
      const F32 scale = simd::load(group->scales.data() + lane);
      const std::array scales{scale, scale * simd::constant<0x1p-4F>(),
                              scale * simd::constant<0x1p-8F>(),
                              scale * simd::constant<0x1p-12F>()};
      const F32 offset =
          -scale *
          __builtin_convertvector(
              __builtin_convertvector(simd::load<kLanes>(group->zero_points.data() + lane), I32),
              F32);
#pragma GCC unroll 1
      for (Index word = 0; word < words; ++word) {
        const simd::U32 bits = simd::load(group->words[word].data() + lane);
        simd::unroll<kPerWord>([&](int i) {
          const F32 level =
              __builtin_convertvector((I32)(i < 4 ? bits : bits >> 16) & masks[i % 4], F32);
          simd::store(out + (word * kPerWord + i) * kWidth + lane,
                      simd::multiply_add(level, scales[i % 4], offset));
        });
      }
    }
  }
}

}  // namespace fourlane::kernels
