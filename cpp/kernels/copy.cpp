#include "kernels/copy.h"

#include <array>
#include <cstring>

#include "core/dtype.h"
#include "core/thread_pool.h"
#include "kernels/shuffles.h"
#include "kernels/strided.h"

namespace fourlane::kernels {
namespace {

constexpr double kCyclesPerByte = 0.1;

template <class T>
FOURLANE_INLINE void copy_dense(const T* source, T* target, Index count) {
  constexpr Index kLanes = kLineLanes<T>;
  // In wasm, memcpy is a call into the host, which only pays for long runs.
  constexpr Index kMemcpyFrom = 512 / sizeof(T);
  if (count >= kMemcpyFrom) {
    std::memcpy(target, source, count * sizeof(T));
  } else if (count >= kLanes) {
    const Line<T> last = simd::load<16>(source + count - kLanes);
    for (Index i = 0; i < count - kLanes; i += kLanes)
      simd::store(target + i, simd::load<16>(source + i));
    simd::store(target + count - kLanes, last);
  } else {
#pragma GCC unroll 1
    for (Index i = 0; i < count; ++i) target[i] = source[i];
  }
}

template <int Lanes>
constexpr int every_other(int lane) {
  return 2 * lane + (2 * lane < Lanes ? 0 : 1);
}

template <class T>
struct Matrix {
  T* data;
  Index row_stride, stride;
};

template <class T>
void copy_elements(Matrix<const T> from, Matrix<T> to, Index rows, Index count) {
  for (Index row = 0; row < rows; ++row) {
    const T* source = from.data + row * from.row_stride;
    T* target = to.data + row * to.row_stride;
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) target[i * to.stride] = source[i * from.stride];
  }
}

template <class T>
void copy_matrix(Matrix<const T> from, Matrix<T> to, Index rows, Index count) {
  constexpr int kLanes = kLineLanes<T>;
  // The last vector of a row may overlap the one before it.
  const auto by_vectors = [=](const auto& read) {
    for (Index row = 0; row < rows; ++row) {
      const T* source = from.data + row * from.row_stride;
      T* target = to.data + row * to.row_stride;
      for (Index i = 0; i < count - kLanes; i += kLanes) simd::store(target + i, read(source, i));
      simd::store(target + count - kLanes, read(source, count - kLanes));
    }
  };
  if (to.stride == 1 && count >= kLanes) {
    switch (from.stride) {
      case 1:
        for (Index row = 0; row < rows; ++row)
          copy_dense(from.data + row * from.row_stride, to.data + row * to.row_stride, count);
        return;
      case 0: return by_vectors([](const T* x, Index) -> Line<T> { return *x - Line<T>{}; });
      case -1:
        return by_vectors([](const T* x, Index i) {
          const Line<T> line = simd::load<16>(x - i - (kLanes - 1));
          return shuffle<stepping<kLanes - 1, -1>>(line, line);
        });
      case 2:
        // The second load starts one early, so that it ends on an element that is wanted.
        return by_vectors([](const T* x, Index i) {
          return shuffle<every_other<kLanes>>(simd::load<16>(x + 2 * i),
                                              simd::load<16>(x + 2 * i + kLanes - 1));
        });
      default: break;
    }
  }
  if (count >= std::min<Index>(rows, 8)) return copy_elements(from, to, rows, count);
  // Short rows go column by column, a cached block at a time.
  constexpr Index kBlock = 128;
  for (Index row = 0; row < rows; row += kBlock) {
    copy_elements<T>({from.data + row * from.row_stride, from.stride, from.row_stride},
                     {to.data + row * to.row_stride, to.stride, to.row_stride}, count,
                     std::min(kBlock, rows - row));
  }
}

/// Copies elements `[first, first + count)`. `target` lies `target_offset` into its array.
template <class T>
void copy_range(const Dims& shape, const T* source, const Dims& source_strides, T* target,
                const Dims& target_strides, Index target_offset, Index first, Index count) {
  const bool has_rows = shape.size() > 1;
  const Index width = shape.back();
  const Index height = has_rows ? shape.back(1) : 1;
  const Index source_row = has_rows ? source_strides.back(1) : 0;
  const Index target_row = has_rows ? target_strides.back(1) : 0;
  Cursor from(shape.first(shape.size() - 2), source_strides, first / width / height);
  Cursor to(shape.first(shape.size() - 2), target_strides, first / width / height);
  for (Index row = first / width % height, column = first % width; count > 0; column = 0) {
    const Index length = std::min(width - column, count);
    const Index rows = length < width ? 1 : std::min(height - row, count / width);
    const Index start = from.offset() + row * source_row + column * source_strides.back();
    const Index place = to.offset() + row * target_row + column * target_strides.back();
    copy_matrix<T>({source + start, source_row, source_strides.back()},
                   {target + (place - target_offset), target_row, target_strides.back()}, rows,
                   length);
    count -= rows * length;
    row += rows;
    if (row < height) continue;
    row = 0;
    from.advance();
    to.advance();
  }
}

/// Calls `run(column, length)` for each piece of a row within elements `[first, first + count)`.
template <class Run>
FOURLANE_INLINE void for_each_run(Index width, Index first, Index count, const Run& run) {
  for (Index column = first % width; count > 0; column = 0) {
    const Index length = std::min(width - column, count);
    run(column, length);
    count -= length;
  }
}

/// Splits `count` pixels of `Channels` values into planes. The last step may overlap.
template <int Channels, class T>
void split_channels(const T* pixels, Index count, T* planes, Index plane_stride) {
  constexpr int kLanes = kLineLanes<T>;
  for (Index done = 0; done < count; done += 2 * kLanes) {
    const Index first = std::min(done, count - 2 * kLanes);
    std::array<Line<T>, 2 * Channels> lines;
    simd::unroll<2 * Channels>(
        [&](int i) { lines[i] = simd::load<16>(pixels + first * Channels + i * kLanes); });
    transpose_rows<2 * kLanes>(lines);
    simd::unroll<2 * Channels>([&](int i) {
      simd::store(planes + i / 2 * plane_stride + first + i % 2 * kLanes, lines[i]);
    });
  }
}

template <int Channels, class T>
void join_channels(const T* planes, Index plane_stride, Index count, T* pixels) {
  constexpr int kLanes = kLineLanes<T>;
  for (Index done = 0; done < count; done += 2 * kLanes) {
    const Index first = std::min(done, count - 2 * kLanes);
    std::array<Line<T>, 2 * Channels> lines;
    simd::unroll<2 * Channels>([&](int i) {
      lines[i] = simd::load<16>(planes + i / 2 * plane_stride + first + i % 2 * kLanes);
    });
    if constexpr (Channels == 3) transpose_columns<2 * kLanes>(lines);
    if constexpr (Channels != 3) transpose_rows<Channels>(lines);
    simd::unroll<2 * Channels>(
        [&](int i) { simd::store(pixels + first * Channels + i * kLanes, lines[i]); });
  }
}

template <class T>
void transpose_typed(Index rows, Index columns, const T* source, Index source_stride, T* target,
                     Index target_stride) {
  constexpr int kLanes = kLineLanes<T>;
  if (rows >= kLanes && columns >= kLanes) {
    // The last squares may overlap those before them.
    for (Index left = 0; left < columns; left += kLanes) {
      const Index column = std::min(left, columns - kLanes);
      for (Index top = 0; top < rows; top += kLanes) {
        const Index row = std::min(top, rows - kLanes);
        std::array<Line<T>, kLanes> square;
        simd::unroll<kLanes>([&](int i) {
          square[i] = simd::load<16>(source + (row + i) * source_stride + column);
        });
        transpose_rows<kLanes>(square);
        simd::unroll<kLanes>(
            [&](int i) { simd::store(target + (column + i) * target_stride + row, square[i]); });
      }
    }
    return;
  }
  // Pairs and colours, of bytes or of floats.
  if constexpr (sizeof(T) == 1 || sizeof(T) == 4) {
    if (rows >= 2 * kLanes && source_stride == columns) {
      if (columns == 2) return split_channels<2>(source, rows, target, target_stride);
      if (columns == 3) return split_channels<3>(source, rows, target, target_stride);
    }
    if (columns >= 2 * kLanes && target_stride == rows) {
      if (rows == 2) return join_channels<2>(source, source_stride, columns, target);
      if (rows == 3) return join_channels<3>(source, source_stride, columns, target);
    }
  }
  copy_matrix<T>({source, 1, source_stride}, {target, target_stride, 1}, columns, rows);
}

/// The source is dense along `axis` and the target along the last axis: moves cache-sized tiles.
void copy_transposed(Index element_size, Dims shape, int axis, const std::byte* source,
                     Dims source_strides, std::byte* target, Dims target_strides) {
  constexpr Index kTileSize = 2048;
  const Index rows = shape.back();
  const Index columns = shape[axis];
  const Index tile_rows = std::min(rows, kTileSize / std::min<Index>(columns, 32));
  const Index tile_columns = std::min(columns, round_up(kTileSize / tile_rows, 16));
  const Index source_stride = source_strides.back();
  const Index target_stride = target_strides[axis];
  shape.back() = divide_up(rows, tile_rows);
  shape[axis] = divide_up(columns, tile_columns);
  source_strides.back() *= tile_rows;
  target_strides.back() = tile_rows;
  source_strides[axis] = tile_columns;
  target_strides[axis] *= tile_columns;
  const Index tiles_within_axis = product(shape, axis + 1);
  const auto tile_cycles = static_cast<double>(tile_rows * tile_columns);
  parallel_ranges(product(shape), tile_cycles, [&](Index begin, Index end) {
    Cursor from(shape, source_strides, begin);
    Cursor to(shape, target_strides, begin);
    for (Index tile = begin; tile < end; ++tile, from.advance(), to.advance()) {
      const Index row = tile % shape.back() * tile_rows;
      const Index column = tile / tiles_within_axis % shape[axis] * tile_columns;
      transpose(element_size, std::min(tile_rows, rows - row),
                std::min(tile_columns, columns - column), source + from.offset() * element_size,
                source_stride, target + to.offset() * element_size, target_stride);
    }
  });
}

}  // namespace

void copy(Index element_size, Dims shape, const void* source, const Dims& source_strides,
          void* target, const Dims& target_strides) {
  if (product(shape) == 0) return;
  std::array strides{source_strides, target_strides};
  coalesce(shape, strides);
  // The target's dense axis goes last.
  for (int axis = shape.size() - 2; axis >= 0 && strides[1].back() != 1; --axis) {
    if (strides[1][axis] != 1) continue;
    for (Dims* list : {&shape, &strides.front(), &strides.back()})
      std::rotate(list->begin() + axis, list->begin() + axis + 1, list->end());
    coalesce(shape, strides);
    break;
  }
  const auto& [from, to] = strides;
  const auto dense_axis = static_cast<int>(std::ranges::find(from, 1) - from.begin());
  if (to.back() == 1 && from.back() != 0 && from.back() != 1 && dense_axis < from.size()) {
    copy_transposed(element_size, shape, dense_axis, static_cast<const std::byte*>(source), from,
                    static_cast<std::byte*>(target), to);
    return;
  }
  const double cycles = from.back() == 1 ? kCyclesPerByte * static_cast<double>(element_size) : 1;
  parallel_ranges(product(shape), cycles, [&](Index begin, Index end) {
    with_element_size(element_size, [&]<class T>(T) {
      copy_range(shape, static_cast<const T*>(source), strides[0], static_cast<T*>(target),
                 strides[1], 0, begin, end - begin);
    });
  });
}

void read_range(Index element_size, const Dims& shape, const void* source, const Dims& strides,
                Index first, Index count, void* target) {
  with_element_size(element_size, [&]<class T>(T) {
    copy_range(shape, static_cast<const T*>(source), strides, static_cast<T*>(target),
               dense_strides(shape), first, first, count);
  });
}

void transpose(Index element_size, Index rows, Index columns, const void* source,
               Index source_stride, void* target, Index target_stride) {
  with_element_size(element_size, [&]<class T>(T) {
    transpose_typed(rows, columns, static_cast<const T*>(source), source_stride,
                    static_cast<T*>(target), target_stride);
  });
}

void gather(Index element_size, const void* source, Index groups, Index group_stride,
            std::span<const Index> offsets, Index length, void* target) {
  const Index per_group = std::ssize(offsets);
  const double cycles = 2 + kCyclesPerByte * static_cast<double>(length * element_size);
  with_element_size(element_size, [&]<class T>(T) {
    parallel_ranges(groups * per_group, cycles, [&](Index begin, Index end) {
      const T* group = static_cast<const T*>(source) + begin / per_group * group_stride;
      T* to = static_cast<T*>(target) + begin * length;
      for_each_run(per_group, begin, end - begin, [&](Index first, Index count) {
        const Index* offset = offsets.data() + first;
        if (length == 1) {
          const T* __restrict from = group;
          T* __restrict next = to;
#pragma GCC unroll 4
          for (Index i = 0; i < count; ++i) next[i] = from[offset[i]];
        } else {
          for (Index i = 0; i < count; ++i) copy_dense(group + offset[i], to + i * length, length);
        }
        group += group_stride;
        to += count * length;
      });
    });
  });
}

void look_up(Index element_size, const void* table, const std::uint8_t* indices, Index count,
             void* target) {
  with_element_size(element_size, [&]<class T>(T) {
    parallel_ranges(count, 1, [&](Index begin, Index end) {
      const T* entries = static_cast<const T*>(table);
      const std::uint8_t* index = indices + begin;
      T* to = static_cast<T*>(target) + begin;
      constexpr int kStep = 8;
      for (; end - begin >= kStep; begin += kStep, index += kStep, to += kStep)
        simd::unroll<kStep>([&](int i) { to[i] = entries[index[i]]; });
      for (Index i = 0; i < end - begin; ++i) to[i] = entries[index[i]];
    });
  });
}

}  // namespace fourlane::kernels
