#include "kernels/reduce.h"

#include <limits>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "kernels/copy.h"
#include "kernels/row_fold.h"

namespace fourlane::kernels {
namespace {

template <class T, Reduction Kind, bool Squares = false>
struct Reducer {
  using V = simd::Vector<T>;
  using Limits = std::numeric_limits<T>;

  static constexpr T identity() {
    if (Kind == Reduction::sum) return 0;
    if (Kind == Reduction::product) return 1;
    if constexpr (Limits::has_infinity) {
      return Kind == Reduction::max ? -Limits::infinity() : Limits::infinity();
    }
    return Kind == Reduction::max ? Limits::lowest() : Limits::max();
  }

  V operator()(V a, V b) const {
    if constexpr (Kind == Reduction::sum) return a + b;
    if constexpr (Kind == Reduction::product) return a * b;
    if constexpr (Kind == Reduction::max) return simd::maximum(a, b);
    if constexpr (Kind == Reduction::min) return simd::minimum(a, b);
  }

  static V term(V x) { return Squares ? x * x : x; }

  /// `out[0, width)` = the reduction of `length` rows that are `stride` apart.
  static void block(const void* source, Index length, Index stride, Index width, void* target) {
    const T* x = static_cast<const T*>(source);
    T* out = static_cast<T*>(target);
    const Reducer combine;
    if (stride == 1) {
      *out = fold_row(x, length, identity(), [](V v) { return term(v); }, combine);
      return;
    }
    std::fill_n(out, width, identity());
    const auto combine_four = [&](V total, V a, V b, V c, V d) {
      return combine(total, combine(combine(term(a), term(b)), combine(term(c), term(d))));
    };
    for (; length >= 4; length -= 4, x += 4 * stride) {
      simd::transform(out, width, combine_four, out, x, x + stride, x + 2 * stride, x + 3 * stride);
    }
    for (; length > 0; --length, x += stride)
      simd::transform(out, width, [&](V total, V a) { return combine(total, term(a)); }, out, x);
  }
};

using BlockReducer = void (*)(const void*, Index, Index, Index, void*);

BlockReducer block_reducer(Reduction reduction, DType dtype) {
  return with_compute_type(dtype, [&]<class T>(T) -> BlockReducer {
    if constexpr (std::is_floating_point_v<T>) {
      if (reduction == Reduction::sum_of_squares) return Reducer<T, Reduction::sum, true>::block;
    }
    switch (reduction) {
      case Reduction::sum: return Reducer<T, Reduction::sum>::block;
      case Reduction::product: return Reducer<T, Reduction::product>::block;
      case Reduction::max: return Reducer<T, Reduction::max>::block;
      default: return Reducer<T, Reduction::min>::block;
    }
  });
}

template <class T>
Index scan_for_extreme(const T* row, Index length, bool largest) {
  Index position = 0;
  T best = row[0];
  for (Index i = 1; i < length; ++i) {
    const T value = row[i];
    const bool wins = best == best && ((largest ? value > best : value < best) || value != value);
    position = wins ? i : position;
    best = row[position];
  }
  return position;
}

template <class T>
Index find_first(const T* row, Index length, T wanted) {
  const bool wants_nan = wanted != wanted;
  Index i = 0;
  for (; i + simd::kLanes<T> <= length; i += simd::kLanes<T>) {
    const auto values = simd::load(row + i);
    if (simd::any((simd::I32)(wants_nan ? values != values : values == wanted))) break;
  }
  while (wants_nan ? row[i] == row[i] : row[i] != wanted) ++i;
  return i;
}

/// Rows this short would spend all their time on the tail and on folding lanes.
constexpr Index kMaxShortRow = 12;

/// Transposes blocks of short rows, so that each lane reduces a row of its own.
void reduce_short_rows(BlockReducer reduce_block, Index size, const std::byte* x, AxisSplit split,
                       std::byte* out) {
  constexpr Index kRows = 256;
  parallel_ranges(split.outer, static_cast<double>(split.length), [&](Index begin, Index end) {
    std::array<double, kMaxShortRow * kRows> columns;
    for (Index row = begin; row < end; row += kRows) {
      const Index rows = std::min(kRows, end - row);
      transpose(size, rows, split.length, x + row * split.length * size, split.length,
                columns.data(), kRows);
      reduce_block(columns.data(), split.length, kRows, rows, out + row * size);
    }
  });
}

}  // namespace

void reduce(Reduction reduction, DType dtype, const void* x, AxisSplit split, void* out) {
  constexpr Index kRowsPerBlock = 256;
  constexpr Index kColumnsPerBlock = 1024;
  const BlockReducer reduce_block = block_reducer(reduction, dtype);
  const Index size = size_of(dtype);
  if (split.inner == 1 && split.length <= kMaxShortRow) {
    reduce_short_rows(reduce_block, size, static_cast<const std::byte*>(x), split,
                      static_cast<std::byte*>(out));
    return;
  }
  const Index block = split.inner == 1 ? kSumBlock : kRowsPerBlock;
  const Index blocks = std::max<Index>(divide_up(split.length, block), 1);
  const Index strips = divide_up(split.inner, kColumnsPerBlock);
  const Storage partials =
      blocks > 1 ? allocate({split.outer, blocks, split.inner}, size) : Storage();
  auto* target = blocks > 1 ? partials.data() : static_cast<std::byte*>(out);

  const auto values = std::min(block, split.length) * std::min(kColumnsPerBlock, split.inner);
  const double cycles = 20 + 0.25 * static_cast<double>(values);
  parallel_ranges(split.outer * blocks * strips, cycles, [&](Index begin, Index end) {
    Index group = begin / strips;
    Index column = begin % strips * kColumnsPerBlock;
    Index outer = group / blocks;
    Index start = group % blocks * block;
    for (Index task = begin; task < end; ++task) {
      const Index offset = (outer * split.length + start) * split.inner + column;
      reduce_block(static_cast<const std::byte*>(x) + offset * size,
                   std::min(block, split.length - start), split.inner,
                   std::min(kColumnsPerBlock, split.inner - column),
                   target + (group * split.inner + column) * size);
      column += kColumnsPerBlock;
      if (column < split.inner) continue;
      column = 0;
      ++group;
      start += block;
      if (start < split.length) continue;
      start = 0;
      ++outer;
    }
  });
  if (blocks > 1)
    reduce(of_partials(reduction), dtype, target, {split.outer, blocks, split.inner}, out);
}

void arg_reduce(Reduction reduction, DType dtype, const void* x, Index rows, Index length,
                std::int64_t* out) {
  const BlockReducer reduce_block = block_reducer(reduction, dtype);
  with_compute_type(dtype, [&]<class T>(T) {
    parallel_ranges(rows, 30 + 0.5 * static_cast<double>(length), [&](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        const T* values = static_cast<const T*>(x) + row * length;
        if (length <= kMaxShortRow) {
          out[row] = scan_for_extreme(values, length, reduction == Reduction::max);
          continue;
        }
        T extreme;
        reduce_block(values, length, 1, 1, &extreme);
        out[row] = find_first(values, length, extreme);
      }
    });
  });
}

}  // namespace fourlane::kernels
