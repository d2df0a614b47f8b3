#include "kernels/nibbles.h"

#include <array>
#include <cstring>

#include "core/thread_pool.h"
#include "kernels/panel_sinks.h"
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

template <class Sink>
FOURLANE_INLINE void decode_panel(const void* panel, Index rows, Sink& sink) {
  // An odd row is converted where it lies in its byte, and a smaller scale makes up for that.
  const std::array masks{(I32)simd::constant<0xFp-149F>(), (I32)simd::constant<0xF0p-149F>()};
  const auto* group = static_cast<const Group*>(panel);
  for (Index first = 0; first < rows; ++group, first += kNibbleGroup) {
    const Index words = divide_up(std::min(rows - first, kNibbleGroup), kPerWord);
    simd::unroll<2>([&](int v) {
      const F32 scale = simd::load(group->scales.data() + v * kLanes);
      const std::array scales{scale, scale * simd::constant<0x1p-4F>()};
      const F32 offset =
          -scale * simd::to_float(__builtin_convertvector(
                       simd::load<kLanes>(group->zero_points.data() + v * kLanes), I32));
#pragma GCC unroll 1
      for (Index word = 0; word < words; ++word) {
        const simd::U32 bits = simd::load(group->words[word].data() + v * kLanes);
        simd::unroll<kPerWord>([&](int i) {
          const F32 level = simd::to_float((I32)(bits >> (i / 2 * 8)) & masks[i % 2]);
          sink(first + word * kPerWord + i, i % 2, v,
               simd::multiply_add(level, scales[i % 2], offset));
        });
      }
    });
  }
}

}  // namespace

Index nibble_panel_bytes(Index rows) {
  return divide_up(rows, kNibbleGroup) * Index{sizeof(Group)};
}

void pack_nibbles(const BlockQuantization& weight, Index depth, Index columns, void* panels) {
  const WeightGeometry geometry = weight_geometry(Layout::nibble_panels, depth, columns);
  const Index blocks = divide_up(depth, weight.block);
  const Index slab = slab_depth(depth, Layout::nibble_panels);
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
  PanelWriter writer{out};
  decode_panel(panel, rows, writer);
}

void multiply_row_by_nibbles(const void* panel, Index rows, const float* left, float* out) {
  RowMultiplier multiplier{left};
  decode_panel(panel, rows, multiplier);
  multiplier.store(out);
}

}  // namespace fourlane::kernels
