#include "kernels/tile.h"

#include <array>
#include <cstdint>
#include <utility>

#include "kernels/half_vectors.h"
#include "kernels/integer.h"
#include "kernels/rectify.h"
#include "kernels/row_fold.h"
#include "simd/order.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

using simd::kLanes;
using simd::unroll;

template <class T>
constexpr Index kWidth = 2 * kLanes<T>;

// An arithmetic says how a tile reads a row of a panel, and what it does with it.

template <class T>
struct Plain {
  static constexpr int kRows = simd::kTileRows;
  static constexpr Index kVectorSize = kLanes<T>;
  static Index row_step(Index stride) { return stride; }
  static simd::Vector<T> load(const T* b) { return simd::load(b); }
  static simd::Vector<T> multiply_add(simd::Vector<T> a, simd::Vector<T> b, simd::Vector<T> c) {
    return simd::multiply_add(a, b, c);
  }
};

/// Widening bfloat16 takes no register, so a tile can do it.
struct Widening : Plain<float> {
  static constexpr Index kVectorSize = kLanes<float> / 2;
  static Index row_step(Index /*stride*/) { return 2 * kVectorSize; }
  static simd::F32 load(const float* b) {
    return (simd::F32)load_high_halves(reinterpret_cast<const std::uint16_t*>(b));
  }
};

template <bool Bytes>
struct Dots {
  static constexpr int kRows = kWordTileRows;
  static constexpr Index kVectorSize = kLanes<Word> / (Bytes ? 1 : 2);
  static Index row_step(Index /*stride*/) { return 2 * kVectorSize; }
  static simd::I32 load(const Word* b) { return Bytes ? simd::load(b) : simd::load_widened(b); }
  static simd::I32 multiply_add(simd::I32 a, simd::I32 b, simd::I32 c) {
    if constexpr (Bytes) return simd::dot_bytes(a, b, c);
    return simd::dot_pairs(a, b, c);
  }
};

/// Computes `count` tiles of `Rows` x `Panels` panels, from panel `first` on, in registers.
template <class T, class Arithmetic, int Rows, int Panels>
void multiply_tiles(const Strip<T>& strip, Index first, Index count) {
  constexpr int kVectors = 2 * Panels;
  const Index a_stride = strip.a_stride;
  const Index b_stride = strip.b_stride;
  // Packed panels of one tile are taken far apart, so that each is part of a long stream.
  const Index spacing = b_stride == kWidth<T> ? count : 1;
  const Index b_spacing = spacing * strip.panel_stride;
  const auto column_of = [&](int v) { return v / 2 * spacing * kWidth<T> + v % 2 * kLanes<T>; };
  for (Index panel = first; count > 0; --count, panel += spacing == 1 ? Panels : 1) {
    std::array<std::array<simd::Vector<T>, kVectors>, Rows> sums{};
    const T* a = strip.a;
    const T* const a_end = a + strip.depth;
    const T* b = strip.b + panel * strip.panel_stride;
    // Unrolled, this loop has all its loads moved to the top, and the sums spill.
#pragma GCC unroll 1
    for (; a != a_end; ++a, b += Arithmetic::row_step(b_stride)) {
      std::array<simd::Vector<T>, kVectors> right;
      unroll<kVectors>([&](int v) {
        right[v] = Arithmetic::load(b + v / 2 * b_spacing + v % 2 * Arithmetic::kVectorSize);
      });
      unroll<Rows>([&](int row) {
        const auto left = simd::splat(a[row * a_stride]);
        unroll<kVectors>([&](int v) {
          sums[row][v] = Arithmetic::multiply_add(left, right[v], sums[row][v]);
          if constexpr (Panels > 1) simd::keep_in_order(sums[row][v]);
        });
      });
    }
    if (strip.addend != nullptr) {
      const T* addend = strip.addend + panel * kWidth<T>;
      unroll<Rows>([&](int row) {
        unroll<kVectors>([&](int v) { sums[row][v] += simd::load(addend + column_of(v)); });
        addend += strip.addend_stride;
      });
    }
    if (strip.ceiling != 0) unroll<Rows>([&](int row) { rectify(sums[row], strip.ceiling); });
    T* c = strip.c + panel * kWidth<T>;
    const Index c_stride = strip.c_stride;
    unroll<Rows>([&](int row) {
      unroll<kVectors>([&](int v) { simd::store(c + column_of(v), sums[row][v]); });
      c += c_stride;
    });
  }
}

template <class T>
using TileKernel = void (*)(const Strip<T>&, Index, Index);

/// Only float32 has the whole family. Other types go wide where one or two rows would keep too few
/// sums in flight.
template <class T>
constexpr int widest_tile(Index rows) {
  return std::is_same_v<T, float> || rows <= 2 ? max_tile_panels(rows) : 1;
}

template <class T, class Arithmetic, int Rows, int Panels>
constexpr TileKernel<T> kTileKernel =
    multiply_tiles<T, Arithmetic, Rows, std::min(Panels, widest_tile<T>(Rows))>;

/// The kernels by rows and by panels, each less one. Being called through a table also keeps each a
/// small function of its own, which V8 optimises after a few calls.
template <class T, class Arithmetic>
constexpr auto kTileKernels = []<int... Row>(std::integer_sequence<int, Row...>) {
  return std::array{std::array{kTileKernel<T, Arithmetic, Row + 1, 1>,
                               kTileKernel<T, Arithmetic, Row + 1, 2>,
                               kTileKernel<T, Arithmetic, Row + 1, 3>}...};
}(std::make_integer_sequence<int, Arithmetic::kRows>());

template <class T>
void multiply_partial_panel(const Strip<T>& strip, Index panel, TileKernel<T> kernel) {
  std::array<T, simd::kTileRows * kWidth<T>> tile{};
  const Index first = panel * kWidth<T>;
  const auto copy_rows = [&](const T* from, Index from_stride, T* to, Index to_stride) {
#pragma GCC unroll 1
    for (Index row = 0; row < strip.rows; ++row, from += from_stride, to += to_stride)
      simd::transform(to, strip.columns - first, [](auto x) { return x; }, from);
  };
  if (strip.addend != nullptr)
    copy_rows(strip.addend + first, strip.addend_stride, tile.data(), kWidth<T>);
  Strip<T> whole = strip;
  whole.b += panel * strip.panel_stride;
  whole.addend = whole.c = tile.data();
  whole.addend_stride = whole.c_stride = kWidth<T>;
  kernel(whole, 0, 1);
  copy_rows(tile.data(), kWidth<T>, strip.c + first, strip.c_stride);
}

template <class T, class Arithmetic>
void multiply_with(const Strip<T>& strip) {
  const Index whole_panels = strip.columns / kWidth<T>;
  const auto& kernels = kTileKernels<T, Arithmetic>[strip.rows - 1];
  int width = widest_tile<T>(strip.rows);
  if (std::is_same_v<T, float>)
    width = std::min(width, strip.tile_panels != 0 ? strip.tile_panels : tile_panels(strip.rows));
  const Index wide_tiles = width == 1 ? 0 : width == 2 ? whole_panels / 2 : whole_panels / 3;
  const Index done = wide_tiles * width;
  if (done > 0) kernels[width - 1](strip, 0, wide_tiles);
  if (done < whole_panels) kernels[0](strip, done, whole_panels - done);
  if (whole_panels * kWidth<T> < strip.columns)
    multiply_partial_panel(strip, whole_panels, kernels[0]);
}

template <class T, int Count>
FOURLANE_INLINE void dot_group(const T* x, const T* rows, Index row_stride, Index depth, T* out,
                               Index out_stride) {
  std::array<T, Count> totals{};
  for (Index i = 0; i < depth;) {
    const Index end = i + std::min(kSumBlock, depth - i);
    std::array<std::array<simd::Vector<T>, Count>, 2> sums{};
    const auto accumulate = [&](int chain, const auto& load) {
      const auto left = load(x);
      unroll<Count>([&](int row) {
        sums[chain][row] =
            simd::multiply_add(left, load(rows + row * row_stride), sums[chain][row]);
      });
    };
#pragma GCC unroll 1
    for (; i + 2 * kLanes<T> <= end; i += 2 * kLanes<T>) {
      unroll<2>([&](int chain) {
        accumulate(chain, [&](const T* row) { return simd::load(row + i + chain * kLanes<T>); });
      });
    }
    if (i + kLanes<T> <= end) {
      accumulate(0, [&](const T* row) { return simd::load(row + i); });
      i += kLanes<T>;
    }
    if (i < end) accumulate(1, [&](const T* row) { return simd::load_tail(row + i, end - i); });
    unroll<Count>([&](int row) { totals[row] += simd::sum_lanes(sums[0][row] + sums[1][row]); });
    i = end;
  }
  unroll<Count>([&](int row) { out[row * out_stride] = totals[row]; });
}

template <int Count>
void add_rows(const float* factors, const float* rows, Index row_stride, Index step, Index width,
              float* out) {
  std::array<simd::F32, Count> scales;
  unroll<Count>([&](int i) { scales[i] = simd::splat(factors[i * step]); });
  simd::for_each_vector<float>(width, [&](auto load, auto store) {
    simd::F32 sum = load(out);
    unroll<Count>([&](int i) {
      sum = simd::multiply_add(scales[i], load(rows + i * step * row_stride), sum);
    });
    store(out, sum);
  });
}

}  // namespace

void add_scaled_rows(const float* factors, const float* rows, Index row_stride, Index count,
                     Index step, Index width, float* out) {
  (count == 1 ? add_rows<1> : add_rows<kScaledRows>)(factors, rows, row_stride, step, width, out);
}

template <class T>
void multiply_strip(const Strip<T>& strip) {
  if constexpr (std::is_same_v<T, Word>) {
    (word_kind() == WordKind::pairs ? multiply_with<T, Dots<false>>
                                    : multiply_with<T, Dots<simd::kHasByteDot>>)(strip);
  } else if constexpr (std::is_same_v<T, float>) {
    (strip.b_is_bfloat16 ? multiply_with<T, Widening> : multiply_with<T, Plain<T>>)(strip);
  } else {
    multiply_with<T, Plain<T>>(strip);
  }
}

template <class T>
void dot_rows(const T* x, const T* rows, Index row_stride, Index count, Index depth, T* out,
              Index out_stride) {
  // The four rows of a group are far apart, so that each is part of a long stream.
  const Index groups = count / 4;
  for (Index i = 0; i < groups; ++i) {
    dot_group<T, 4>(x, rows + i * row_stride, groups * row_stride, depth, out + i * out_stride,
                    groups * out_stride);
  }
  for (Index i = 4 * groups; i < count; ++i)
    dot_group<T, 1>(x, rows + i * row_stride, 0, depth, out + i * out_stride, 0);
}

template void multiply_strip(const Strip<float>&);
template void multiply_strip(const Strip<double>&);
template void multiply_strip(const Strip<Word>&);
template void multiply_strip(const Strip<std::int64_t>&);
template void dot_rows(const float*, const float*, Index, Index, Index, float*, Index);
template void dot_rows(const double*, const double*, Index, Index, Index, double*, Index);
template void dot_rows(const std::int64_t*, const std::int64_t*, Index, Index, Index, std::int64_t*,
                       Index);

}  // namespace fourlane::kernels
