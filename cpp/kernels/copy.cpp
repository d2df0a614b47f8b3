#include "kernels/copy.h"

#include <array>
#include <cstring>

#include "core/dtype.h"
#include "core/thread_pool.h"
#include "kernels/strided.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

constexpr double kCyclesPerByte = 0.1;

template <class T>
FOURLANE_INLINE void copy_run(const T* source, Index source_stride, T* target, Index target_stride,
                              Index count) {
  constexpr Index kLanes = simd::kLanes<T>;
  // In wasm, memcpy is a call into the host, which only pays for long runs.
  constexpr Index kMemcpyFrom = 512 / sizeof(T);
  if (target_stride != 1 || count < kLanes || (source_stride != 0 && source_stride != 1)) {
#pragma GCC unroll 2
    for (Index i = 0; i < count; ++i) target[i * target_stride] = source[i * source_stride];
  } else if (source_stride == 0) {
    const auto value = simd::splat(*source);
    for (Index i = 0; i < count - kLanes; i += kLanes) simd::store(target + i, value);
    simd::store(target + count - kLanes, value);
  } else if (count >= kMemcpyFrom) {
    std::memcpy(target, source, count * sizeof(T));
  } else {
    for (Index i = 0; i < count - kLanes; i += kLanes)
      simd::store(target + i, simd::load(source + i));
    simd::store(target + count - kLanes, simd::load(source + count - kLanes));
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

Cursor row_cursor(const Dims& shape, const Dims& strides, Index first_element) {
  return {shape.first(shape.size() - 1), strides, first_element / shape.back()};
}

template <class T>
void transpose_typed(Index rows, Index columns, const T* source, Index source_stride, T* target,
                     Index target_stride) {
  Index square_rows = 0;
  Index square_columns = 0;
  if constexpr (sizeof(T) == 4) {
    square_rows = rows / 4 * 4;
    square_columns = columns / 4 * 4;
    for (Index column = 0; column < square_columns; column += 4) {
      for (Index row = 0; row < square_rows; row += 4) {
        std::array<simd::Vector<T, 16>, 4> square;
        simd::unroll<4>([&](int i) {
          square[i] = simd::load<16>(source + (row + i) * source_stride + column);
        });
        simd::transpose_4x4(square[0], square[1], square[2], square[3]);
        simd::unroll<4>(
            [&](int i) { simd::store(target + (column + i) * target_stride + row, square[i]); });
      }
    }
  }
  // What is left is thin, and is copied along its long side.
  const bool is_tall = rows > columns && square_columns == 0;
  const Index whole_rows = is_tall ? rows : square_rows;
  for (Index column = square_columns; whole_rows > 0 && column < columns; ++column)
    copy_run(source + column, source_stride, target + column * target_stride, 1, whole_rows);
  for (Index row = whole_rows; row < rows; ++row)
    copy_run(source + row * source_stride, 1, target + row, target_stride, columns);
}

/// The source is dense along `axis` and the target along the last axis: moves cache-sized tiles.
void copy_transposed(Index element_size, Dims shape, int axis, const std::byte* source,
                     Dims source_strides, std::byte* target, Dims target_strides) {
  constexpr Index kThin = 8;
  const Index rows = shape.back();
  const Index columns = shape[axis];
  const Index tile_rows = columns <= kThin ? 512 : 64;
  const Index tile_columns = rows <= kThin ? 512 : 32;
  const Index source_stride = source_strides.back();
  const Index target_stride = target_strides[axis];
  shape.back() = divide_up(rows, tile_rows);
  shape[axis] = divide_up(columns, tile_columns);
  source_strides.back() *= tile_rows;
  target_strides.back() = tile_rows;
  source_strides[axis] = tile_columns;
  target_strides[axis] *= tile_columns;
  const Index tiles_within_axis = product(shape, axis + 1);
  const auto tile_cycles =
      static_cast<double>(std::min(rows, tile_rows) * std::min(columns, tile_columns));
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

template <class T>
void copy_rows(const Dims& shape, const T* source, const Dims& source_strides, T* target,
               const Dims& target_strides) {
  const Index source_stride = source_strides.back();
  const Index target_stride = target_strides.back();
  const double cycles = source_stride == 1 ? kCyclesPerByte * sizeof(T) : 1;
  // For short rows, a cursor's step would cost more than the copy. It then steps by planes.
  constexpr Index kShortRow = 64;
  if (const Index width = shape.back(); width <= kShortRow && shape.size() > 1) {
    const Dims rows = shape.first(shape.size() - 1);
    const Index source_step = source_strides.back(1);
    const Index target_step = target_strides.back(1);
    parallel_ranges(product(rows), 1 + cycles * static_cast<double>(width),
                    [&](Index begin, Index end) {
                      Cursor from = row_cursor(rows, source_strides, begin);
                      Cursor to = row_cursor(rows, target_strides, begin);
                      for_each_run(rows.back(), begin, end - begin, [&](Index first, Index count) {
                        const T* row = source + from.offset() + first * source_step;
                        T* copied = target + to.offset() + first * target_step;
                        for (; count > 0; --count, row += source_step, copied += target_step)
                          copy_run(row, source_stride, copied, target_stride, width);
                        from.advance();
                        to.advance();
                      });
                    });
    return;
  }
  parallel_ranges(product(shape), cycles, [&](Index begin, Index end) {
    Cursor from = row_cursor(shape, source_strides, begin);
    Cursor to = row_cursor(shape, target_strides, begin);
    for_each_run(shape.back(), begin, end - begin, [&](Index column, Index length) {
      copy_run(source + from.offset() + column * source_stride, source_stride,
               target + to.offset() + column * target_stride, target_stride, length);
      from.advance();
      to.advance();
    });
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
  with_element_size(element_size, [&]<class T>(T) {
    copy_rows(shape, static_cast<const T*>(source), strides[0], static_cast<T*>(target),
              strides[1]);
  });
}

void read_range(Index element_size, const Dims& shape, const void* source, const Dims& strides,
                Index first, Index count, void* target) {
  with_element_size(element_size, [&]<class T>(T) {
    Cursor from = row_cursor(shape, strides, first);
    T* to = static_cast<T*>(target);
    const Index stride = strides.back();
    for_each_run(shape.back(), first, count, [&](Index column, Index length) {
      copy_run(static_cast<const T*>(source) + from.offset() + column * stride, stride, to, 1,
               length);
      from.advance();
      to += length;
    });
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
          for (Index i = 0; i < count; ++i) to[i] = group[offset[i]];
        } else {
          for (Index i = 0; i < count; ++i)
            copy_run(group + offset[i], 1, to + i * length, 1, length);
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
