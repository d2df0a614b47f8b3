#include "kernels/block_products.h"

#include <utility>

#include "core/thread_pool.h"
#include "kernels/block_panels.h"
#include "kernels/integer.h"
#include "kernels/tile.h"

namespace fourlane::kernels {
namespace blocks {
namespace {

// An arithmetic multiplies words of levels by words of activations. A word may become several
// parts. A sum begins with `start`, which takes the format's zero level off.

/// Four bytes at a time.
struct ByteDots {
  [[maybe_unused]] static constexpr int kParts = 1;
  static I32 part(I32 levels, int /*index*/) { return levels; }
  static I32 begin(I32 start) { return start; }
  static I32 add(I32 levels, I32 left, I32 sum) { return simd::dot_bytes(levels, left, sum); }
  static I32 end(I32 sum, I32 /*start*/) { return sum; }
};

/// Sums in 16 bits, which holds a group of 4-bit levels. It saves a third of the instructions on a
/// processor that has no dot product of four bytes.
struct ShortSums : ByteDots {
  using Shorts = simd::Vector<std::int16_t>;
  static I32 begin(I32 /*start*/) { return I32{}; }
  static I32 add(I32 levels, I32 left, I32 sum) {
    return (I32)((Shorts)simd::dot_byte_pairs(levels, left) + (Shorts)sum);
  }
  static I32 end(I32 sum, I32 start) {
    return simd::dot_pairs(sum, simd::bit_pattern<0x00010001>(), start);
  }
};

/// The even bytes and the odd ones, each widened to 16 bits. Any host is exact on these.
struct PairDots : ByteDots {
  static constexpr int kParts = 2;
  static I32 part(I32 levels, int index) {
    return index == 0 ? levels & simd::bit_pattern<0x00FF00FF>() : shift_halves(levels, 8);
  }
  static I32 add(I32 levels, I32 left, I32 sum) { return simd::dot_pairs(levels, left, sum); }
};

/// A group of quantised activations.
template <class Arithmetic>
struct Activations {
  std::array<std::array<Word, Arithmetic::kParts>, kGroupWords> words;
  float scale;
  /// For each scale of the weights: the float32 sum of the activations if the format has minimums,
  /// and otherwise the integer that a sum starts with.
  std::array<Word, 2> terms;
};

/// Calls `visit` with the fastest arithmetic that is exact on this host. All give the same sums.
template <int LevelBits, class Visitor>
decltype(auto) with_arithmetic(const Visitor& visit) {
  if constexpr (!simd::kHasByteDot) {
    return visit(PairDots{});
  } else {
    using Otherwise = std::conditional_t<LevelBits <= 4, ShortSums,
                                         std::conditional_t<LevelBits <= 7, ByteDots, PairDots>>;
    return word_kind() != WordKind::pairs ? visit(ByteDots{}) : visit(Otherwise{});
  }
}

/// Where a host reads both operands of a dot product as signed, 8-bit levels are made so.
std::uint8_t level_flip(const Description& about) {
  return about.level_bits == 8 && word_kind() == WordKind::signed_bytes ? 128 : 0;
}

template <class Arithmetic>
void quantize_row(const Description& about, const float* x, Index groups, void* row) {
  constexpr int kVectors = kBlockGroup / kLanes;
  const int zero = about.zero - level_flip(about);
  auto* out = static_cast<Activations<Arithmetic>*>(row);
  for (; groups > 0; --groups, x += kBlockGroup, ++out) {
    // Magnitudes are compared as integers, among which NaN is the largest.
    const auto larger = [](I32 a, I32 b) { return simd::maximum(a, b); };
    I32 peaks{};
    unroll<kVectors>(
        [&](int v) { peaks = larger(peaks, (I32)simd::abs(simd::load(x + v * kLanes))); });
    const auto peak = std::bit_cast<float>(simd::fold_lanes(peaks, larger));
    out->scale = peak / 127;
    const F32 inverse = simd::splat(peak > 0x1p-120F ? 127 / peak : 0.0F);
    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
    const F32 rounder = simd::constant<12582912.0F>();
    std::array<I32, 2> sums{};
    const auto level = [&](int v) {
      const I32 levels = (I32)(simd::load(x + v * kLanes) * inverse + rounder) - (I32)rounder;
      sums[2 * v / kVectors] += levels;
      return levels;
    };
    std::array<std::int8_t, kBlockGroup> bytes;
    unroll<kVectors / 4>([&](int i) {
      simd::store(bytes.data() + i * simd::kVectorBytes,
                  simd::narrow_to_bytes(level(4 * i), level(4 * i + 1), level(4 * i + 2),
                                        level(4 * i + 3)));
    });
    if constexpr (Arithmetic::kParts == 1) {
      simd::store(&out->words, bytes);
    } else {
      unroll<kBlockGroup / 8>([&](int i) {
        const auto wide = __builtin_convertvector(simd::load<8>(bytes.data() + 8 * i),
                                                  simd::Vector<std::int16_t, 16>);
        simd::store(&out->words[2 * i],
                    __builtin_shufflevector(wide, wide, 0, 2, 1, 3, 4, 6, 5, 7));
      });
    }
    if (about.scales_per_group == 1) sums[0] += sums[1];
    for (int part = 0; part < about.scales_per_group; ++part) {
      const Word sum = simd::sum_lanes(sums[part]);
      out->terms[part] = about.has_minimum
                             ? std::bit_cast<Word>(out->scale * static_cast<float>(sum))
                             : -zero * sum;
    }
  }
}

/// Adds the exact sums of one step to `total`.
template <class Arithmetic, bool HasMinimum>
FOURLANE_INLINE F32 add_step(F32 total, I32 sums, F32 scale, F32 minimum, F32 left_scale,
                             I32 term) {
  const F32 product = simd::to_float(Arithmetic::end(sums, HasMinimum ? I32{} : term)) * scale;
  total = simd::multiply_add(product, left_scale, total);
  return HasMinimum ? simd::multiply_add(minimum, (F32)term, total) : total;
}

/// One row by two panels, which are decoded in registers. They lie far apart, since memory gives
/// more to two streams than to one, and they may be the same.
struct RowProduct {
  const float* a;
  const I32* panel;
  float* c;
  /// From the first panel to the second, in vectors, and likewise in `c`.
  Index spacing, c_spacing;
  Index blocks;
  std::uint8_t flip;
};

template <class F, class Arithmetic, int Panels>
FOURLANE_INLINE void multiply_row_by(const RowProduct& p, const I32* panel, float* c) {
  constexpr int kScales = F::kScalesPerGroup;
  const auto* left = reinterpret_cast<const Activations<Arithmetic>*>(p.a);
  const auto place = [&](int v) { return c + v / 2 * p.c_spacing + v % 2 * kLanes; };
  std::array<F32, 2 * Panels> totals;
  unroll<2 * Panels>([&](int v) { totals[v] = simd::load(place(v)); });
  GroupReader<F, Panels> reader(p.flip, p.spacing);
  reader.for_each(panel, p.blocks, [&] {
    std::array<std::array<I32, 2 * Panels>, kScales> sums;
    unroll<kScales>([&](int step) {
      sums[step].fill(Arithmetic::begin(F::kHasMinimum ? I32{} : simd::splat(left->terms[step])));
    });
    reader.for_each_word([&](int word, int step, int v, I32 levels) {
      unroll<Arithmetic::kParts>([&](int part) {
        sums[step][v] = Arithmetic::add(Arithmetic::part(levels, part),
                                        simd::splat(left->words[word][part]), sums[step][v]);
      });
    });
    unroll<kScales>([&](int step) {
      unroll<2 * Panels>([&](int v) {
        totals[v] = add_step<Arithmetic, F::kHasMinimum>(
            totals[v], sums[step][v], reader.scale(step, v),
            F::kHasMinimum ? reader.minimum(step, v) : F32{}, simd::splat(left->scale),
            simd::splat(left->terms[step]));
      });
    });
    ++left;
  });
  unroll<2 * Panels>([&](int v) { simd::store(place(v), totals[v]); });
}

template <class F, class Arithmetic>
void multiply_row(const RowProduct& p) {
  // Other formats have the registers for one panel at a time.
  if constexpr (F::kHighBits == 0 && F::kScalesPerGroup == 1 && Arithmetic::kParts == 1) {
    multiply_row_by<F, Arithmetic, 2>(p, p.panel, p.c);
  } else {
    const int panels = p.spacing != 0 ? 2 : 1;
#pragma GCC unroll 1
    for (int i = 0; i < panels; ++i)
      multiply_row_by<F, Arithmetic, 1>(p, p.panel + i * p.spacing, p.c + i * p.c_spacing);
  }
}

/// A few rows by the unpacked steps of one panel.
struct Tile {
  const std::byte* a;
  Index a_stride;
  const I32* steps;
  Index groups;
  int scales_per_group;
  float* c;
  Index c_stride;
};

template <class Arithmetic, bool HasMinimum, int Rows>
void multiply_tile(const Tile& tile) {
  using Left = Activations<Arithmetic>;
  const Index a_stride = tile.a_stride;
  const Index c_stride = tile.c_stride;
  const int scales = tile.scales_per_group;
  const Index step_bytes = sizeof(Left::words) / scales;
  float* const c = tile.c;
  const I32* b = tile.steps;
  for (const std::byte *group = tile.a, *end = group + tile.groups * sizeof(Left); group != end;
       group += sizeof(Left)) {
    const std::byte* a = group;
#pragma GCC unroll 1
    for (int step = 0; step < scales; ++step) {
      const auto left = [&](int row) {
        return reinterpret_cast<const Left*>(group + row * a_stride);
      };
      const auto* factors = reinterpret_cast<const F32*>(b);
      std::array<PanelRow<I32>, Rows> sums;
      unroll<Rows>([&](int row) {
        sums[row].fill(Arithmetic::begin(HasMinimum ? I32{} : simd::splat(left(row)->terms[step])));
      });
      b += 4;
      const std::byte* const step_end = a + step_bytes;
#pragma GCC unroll 1
      do {
        unroll<Arithmetic::kParts>([&](int part) {
          const PanelRow<I32> right{Arithmetic::part(b[0], part), Arithmetic::part(b[1], part)};
          unroll<Rows>([&](int row) {
            const I32 word = simd::splat(reinterpret_cast<const Word*>(a + row * a_stride)[part]);
            unroll<2>([&](int v) { sums[row][v] = Arithmetic::add(right[v], word, sums[row][v]); });
          });
        });
        a += Arithmetic::kParts * sizeof(Word);
        b += 2;
      } while (a != step_end);
      const PanelRow<F32> scale{factors[0], factors[1]};
      unroll<Rows>([&](int row) {
        const F32 left_scale = simd::splat(left(row)->scale);
        const I32 term = simd::splat(left(row)->terms[step]);
        unroll<2>([&](int v) {
          float* total = c + row * c_stride + v * kLanes;
          simd::store(total,
                      add_step<Arithmetic, HasMinimum>(simd::load(total), sums[row][v], scale[v],
                                                       factors[2 + v], left_scale, term));
        });
      });
    }
  }
}

constexpr int kTileRows = 4;
using TileKernels = std::array<void (*)(const Tile&), kTileRows>;

template <class Arithmetic, bool HasMinimum>
constexpr TileKernels kTileKernels = []<int... Row>(std::integer_sequence<int, Row...>) {
  return TileKernels{multiply_tile<Arithmetic, HasMinimum, Row + 1>...};
}(std::make_integer_sequence<int, kTileRows>());

/// The code for one format on this host.
struct Kernels {
  Index group_bytes;
  void (*quantize)(const Description&, const float*, Index, void*);
  void (*row)(const RowProduct&);
  const TileKernels* tiles;
};

Kernels kernels_for(Layout format) {
  return with_format(format, []<class F>(F) {
    return with_arithmetic<F::kIsIndexed ? 8 : F::kLowBits + F::kHighBits>([]<class A>(A) {
      return Kernels{sizeof(Activations<A>), quantize_row<A>, multiply_row<F, A>,
                     &kTileKernels<A, F::kHasMinimum>};
    });
  });
}

class PanelMultiplier {
 public:
  /// So many quantised rows stay in the L2 cache while the panels pass.
  static constexpr Index kMaxRows = 128;

  explicit PanelMultiplier(const Gemm<float>& p)
      : format_(p.b_layout),
        about_(describe(format_)),
        kernels_(kernels_for(format_)),
        flip_(level_flip(about_)),
        blocks_(p.depth / kBlockGroup / about_.groups),
        a_stride_(p.a_stride) {}

  /// Adds to a whole panel's width of `c`.
  void run(const float* a, Index rows, const I32* panel, float* c, Index c_stride) const {
    if (rows == 1) return kernels_.row({a, panel, c, 0, 0, blocks_, flip_});
    // The steps of a slab stay in the L1 cache.
    constexpr Index kSlabGroups = 32;
    std::array<I32, kSlabGroups * 2 * (4 + kGroupWords)> steps;
    for (Index first = 0; first < blocks_ * about_.groups; first += kSlabGroups) {
      Tile tile{.a = reinterpret_cast<const std::byte*>(a) + first * kernels_.group_bytes,
                .a_stride = a_stride_ * Index{sizeof(float)},
                .steps = steps.data(),
                .groups = std::min(kSlabGroups, blocks_ * about_.groups - first),
                .scales_per_group = about_.scales_per_group,
                .c = c,
                .c_stride = c_stride};
      panel = unpack_steps(format_, panel, tile.groups / about_.groups, flip_, steps.data());
      for (Index left = rows, height = 0; left > 0; left -= height) {
        height = next_strip_rows(left, kTileRows);
        (*kernels_.tiles)[height - 1](tile);
        tile.a += height * tile.a_stride;
        tile.c += height * c_stride;
      }
    }
  }

  /// Adds one row's product with the first `2 * pairs` panels.
  void run_pairs(const float* a, const I32* panels, Index panel_vectors, Index pairs,
                 float* c) const {
    RowProduct product{a, panels, c, pairs * panel_vectors, pairs * kWidth, blocks_, flip_};
    for (Index pair = 0; pair < pairs; ++pair, product.panel += panel_vectors, product.c += kWidth)
      kernels_.row(product);
  }

  void run_partial(const float* a, Index rows, const I32* panel, float* c, Index c_stride,
                   Index columns) const {
    std::array<float, kMaxRows * kWidth> whole{};
    for (Index row = 0; row < rows; ++row)
      std::copy_n(c + row * c_stride, columns, &whole[row * kWidth]);
    run(a, rows, panel, whole.data(), kWidth);
    for (Index row = 0; row < rows; ++row)
      std::copy_n(&whole[row * kWidth], columns, c + row * c_stride);
  }

 private:
  Layout format_;
  Description about_;
  Kernels kernels_;
  std::uint8_t flip_;
  Index blocks_, a_stride_;
};

}  // namespace
}  // namespace blocks

Index quantized_row_size(Layout format, Index depth) {
  return depth / kBlockGroup * (blocks::kernels_for(format).group_bytes / Index{sizeof(float)});
}

void quantize_left(const Gemm<float>& p, float* out) {
  const blocks::Description about = blocks::describe(p.b_layout);
  const auto quantize = blocks::kernels_for(p.b_layout).quantize;
  const Index size = quantized_row_size(p.b_layout, p.depth);
  parallel_ranges(p.rows, static_cast<double>(p.depth), [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row)
      quantize(about, p.a + row * p.a_stride, p.depth / kBlockGroup, out + row * size);
  });
}

void add_block_product(const Gemm<float>& p) {
  using blocks::kWidth;
  const blocks::PanelMultiplier multiplier(p);
  const auto* panels = static_cast<const simd::I32*>(p.b.data);
  const Index panel_vectors = p.b.column_stride / simd::kVectorBytes;
  const Index pairs = p.rows == 1 ? p.columns / kWidth / 2 : 0;
  multiplier.run_pairs(p.a, panels, panel_vectors, pairs, p.c);
  for (Index row = 0, rows = 0; row < p.rows; row += rows) {
    rows = next_strip_rows(p.rows - row, blocks::PanelMultiplier::kMaxRows);
    const float* a = p.a + row * p.a_stride;
    for (Index column = 2 * pairs * kWidth; column < p.columns; column += kWidth) {
      const simd::I32* panel = panels + column / kWidth * panel_vectors;
      float* c = p.c + row * p.c_stride + column;
      if (column + kWidth <= p.columns) {
        multiplier.run(a, rows, panel, c, p.c_stride);
      } else {
        multiplier.run_partial(a, rows, panel, c, p.c_stride, p.columns - column);
      }
    }
  }
}

}  // namespace fourlane::kernels
