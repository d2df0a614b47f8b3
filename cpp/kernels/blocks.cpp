#include "kernels/blocks.h"

#include <atomic>
#include <cmath>

#include "core/thread_pool.h"
#include "kernels/block_panels.h"
#include "kernels/half.h"

namespace fourlane::kernels {
namespace blocks {
namespace {

/// Writes `Bits` bits of each level, from bit `From` on, to one column of a plane.
template <int Bits, int From>
FOURLANE_INLINE void pack_plane(const std::array<std::uint32_t, kGroupWords>& levels,
                                std::uint32_t* plane) {
  if constexpr (Bits > 0) {
    unroll<Bits>([&](int row) {
      std::uint32_t bits = 0;
      unroll<kGroupWords / Bits>([&](int i) {
        const int word = From == 0 ? i * Bits + row : row * kGroupWords / Bits + i;
        bits |= ((levels[word] >> From) & byte_mask(Bits)) << (i * Bits);
      });
      plane[row * kWidth] = bits;
    });
  }
}

/// Packs one column of a panel that began as zeros. Gives false if a scale is not finite.
template <class F>
bool pack_column(Bytes block, Index count, Index column, std::uint32_t* out) {
  using P = Packed<F>;
  const int factor_shift = column < kLanes ? 16 : 0;
  bool is_finite = true;
  for (; count > 0; --count, block += F::kBytes) {
    for (int i = 0; i < (F::kHasMinimum ? 2 : 1); ++i) {
      const auto half = read<Float16>(block + F::kScaleAt + 2 * i);
      is_finite &= half.is_finite();
      if constexpr (F::kGroups == 1) {
        out[i * kLanes + column % kLanes] |= std::uint32_t{half.bits} << factor_shift;
      } else {
        out[i * kWidth + column] =
            std::bit_cast<std::uint32_t>(i == 0 ? half.widen() : -half.widen());
      }
    }
    out += P::kHead * kLanes;
#pragma GCC unroll 1
    for (int group = 0; group < F::kGroups; ++group, out += P::kGroup * kLanes) {
      if constexpr (F::kGroups > 1)
        out[column % kLanes] |= F::factors(block, group) << factor_shift;
      std::array<std::uint32_t, kGroupWords> levels;
      unroll<kGroupWords>([&](int word) { levels[word] = F::levels(block, group, word); });
      pack_plane<F::kLowBits, 0>(levels, out + P::kLowPlane * kLanes + column);
      pack_plane<F::kHighBits, F::kLowBits>(levels, out + P::kHighPlane * kLanes + column);
    }
  }
  return is_finite;
}

template <class F>
const I32* unpack(const I32* block, Index count, std::uint8_t flip, I32* out) {
  constexpr int kWords = kGroupWords / F::kScalesPerGroup;
  GroupReader<F> reader(flip);
  return reader.for_each(block, count, [&] {
    constexpr int kStep = 4 + 2 * kWords;
    unroll<F::kScalesPerGroup>([&](int step) {
      unroll<2>([&](int v) {
        out[step * kStep + v] = (I32)reader.scale(step, v);
        if constexpr (F::kHasMinimum) out[step * kStep + 2 + v] = (I32)reader.minimum(step, v);
      });
    });
    reader.for_each_word([&](int word, int step, int v, I32 levels) {
      out[4 * (step + 1) + 2 * word + v] = levels;
    });
    out += F::kScalesPerGroup * kStep;
  });
}

void quantize_block(Layout format, const float* x, std::uint8_t* out) {
  const float extreme = *std::max_element(
      x, x + kBlockGroup, [](float a, float b) { return std::abs(a) < std::abs(b) || b != b; });
  const float scale = format == Layout::q4_0 ? extreme / -8 : std::abs(extreme) / 127;
  const float inverse = std::isfinite(scale) && std::isfinite(1 / scale) ? 1 / scale : 0;
  const Float16 half = Float16::narrow(scale);
  std::memcpy(out, &half, sizeof half);
  std::array<std::int32_t, kBlockGroup> levels;
  for (Index i = 0; i < kBlockGroup; i += kLanes) {
    const F32 scaled = simd::load(x + i) * inverse;
    const I32 whole = simd::truncate(scaled);
    simd::store(levels.data() + i,
                format == Layout::q4_0
                    ? simd::minimum(simd::truncate(scaled + 8.5F), simd::splat(15))
                    : whole + simd::truncate(2 * (scaled - simd::to_float(whole))));
  }
  if (format == Layout::q8_0) std::ranges::copy(levels, out + 2);
  for (int i = 0; format == Layout::q4_0 && i < 16; ++i)
    out[2 + i] = levels[i] | levels[16 + i] << 4;
}

}  // namespace

Description describe(Layout format) {
  return with_format(format, []<class F>(F) {
    return Description{F::kGroups,
                       Packed<F>::kBlock,
                       F::kScalesPerGroup,
                       F::kZero,
                       F::kIsIndexed ? 8 : F::kLowBits + F::kHighBits,
                       F::kHasMinimum};
  });
}

const I32* unpack_steps(Layout format, const I32* block, Index count, std::uint8_t flip,
                        I32* steps) {
  return with_format(format, []<class F>(F) { return &unpack<F>; })(block, count, flip, steps);
}

}  // namespace blocks

using blocks::kWidth;

BlockSize block_size(Layout format) {
  return blocks::with_format(
      format, []<class F>(F) { return BlockSize{F::kGroups * kBlockGroup, F::kBytes}; });
}

Index block_panel_bytes(Layout format, Index depth) {
  const Dims counts{depth / block_size(format).elements, blocks::describe(format).block_vectors};
  check_shape(counts, simd::kVectorBytes);
  return product(counts) * simd::kVectorBytes;
}

bool pack_blocks(Layout format, const std::byte* blocks, Index depth, Index columns, void* panels) {
  const auto pack = blocks::with_format(format, []<class F>(F) { return &blocks::pack_column<F>; });
  const BlockSize size = block_size(format);
  const Index count = depth / size.elements;
  const Index panel_bytes = block_panel_bytes(format, depth);
  std::atomic<bool> is_finite = true;
  parallel_ranges(
      divide_up(columns, kWidth), static_cast<double>(panel_bytes), [&](Index begin, Index end) {
        for (Index column = begin * kWidth; column < std::min(end * kWidth, columns); ++column) {
          void* panel = static_cast<std::byte*>(panels) + column / kWidth * panel_bytes;
          if (column % kWidth == 0) std::memset(panel, 0, panel_bytes);
          if (!pack(reinterpret_cast<blocks::Bytes>(blocks) + column * count * size.bytes, count,
                    column % kWidth, static_cast<std::uint32_t*>(panel)))
            is_finite = false;
        }
      });
  return is_finite;
}

void decode_block_column(Layout format, const void* panels, Index depth, Index column, float* out) {
  const blocks::Description about = blocks::describe(format);
  const auto* block = static_cast<const simd::I32*>(panels) +
                      column / kWidth * (block_panel_bytes(format, depth) / simd::kVectorBytes);
  const Index v = column % kWidth / blocks::kLanes;
  const Index lane = column % blocks::kLanes;
  std::array<simd::I32, Index{8} * 2 * (4 + blocks::kGroupWords)> steps;
  for (const float* end = out + depth; out != end;) {
    block = blocks::unpack_steps(format, block, 1, 0, steps.data());
    const simd::I32* step = steps.data();
    for (int i = 0; i < about.groups * about.scales_per_group;
         ++i, step += 4 + 2 * about.step_words()) {
      const auto scale = std::bit_cast<float>(+step[v][lane]);
      for (int input = 0; input < 4 * about.step_words(); ++input, ++out) {
        const int level = (step[4 + input / 4 * 2 + v][lane] >> (input % 4 * 8)) & 255;
        *out = scale * static_cast<float>(level - about.zero);
        if (about.has_minimum) *out += std::bit_cast<float>(+step[2 + v][lane]);
      }
    }
  }
}

void quantize_blocks(Layout format, const float* x, Index count, std::byte* blocks) {
  const Index bytes = block_size(format).bytes;
  parallel_ranges(count / kBlockGroup, 4 * kBlockGroup, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i)
      blocks::quantize_block(format, x + i * kBlockGroup,
                             reinterpret_cast<std::uint8_t*>(blocks + i * bytes));
  });
}

}  // namespace fourlane::kernels
