#include "kernels/scatter.h"

#include <cstring>

#include "core/thread_pool.h"
#include "simd/simd.h"

namespace fourlane::kernels {

void scatter(DType dtype, const void* source, Index groups, Index group_stride,
             std::span<const Index> offsets, Index length, BlockFunction combine, Reduction kind,
             void* target) {
  const Index size = size_of(dtype);
  const Index count = std::ssize(offsets);
  parallel_ranges(
      groups, static_cast<double>(count * (length + 4)) / 2, [&](Index begin, Index end) {
        for (Index group = begin; group < end; ++group) {
          const auto* from = static_cast<const std::byte*>(source) + group * count * length * size;
          auto* to = static_cast<std::byte*>(target) + group * group_stride * size;
          const auto for_each_element = [&]<class T>(T, const auto& write) {
            const T* next = reinterpret_cast<const T*>(from);
#pragma GCC unroll 1
            for (const Index offset : offsets) write(reinterpret_cast<T*>(to)[offset], *next++);
          };
          if (length == 1 && combine == nullptr) {
            with_element_size(size, [&](auto type) {
              for_each_element(type, [](auto& old, auto value) { old = value; });
            });
          } else if (length == 1) {
            with_compute_type(dtype, [&]<class T>(T type) {
              const auto update = [&](const auto& function) {
                for_each_element(type, [&](T& old, T value) { old = function(old, value); });
              };
              // NaN wins.
              switch (kind) {
                case Reduction::sum: return update([](T a, T b) { return a + b; });
                case Reduction::product: return update([](T a, T b) { return a * b; });
                case Reduction::max:
                  return update([](T a, T b) { return b != b ? b : std::max(a, b); });
                default: return update([](T a, T b) { return b != b ? b : std::min(a, b); });
              }
            });
          } else {
            for (const Index offset : offsets) {
              std::byte* slice = to + offset * size;
              if (combine != nullptr) combine(slice, length, slice, from, from, 0);
              if (combine == nullptr) std::memcpy(slice, from, length * size);
              from += length * size;
            }
          }
        }
      });
}

void add_runs(DType dtype, std::span<const Run> runs, Index step, Index groups, const void* source,
              Index source_stride, void* target, Index target_stride) {
  parallel_ranges(groups, static_cast<double>(source_stride), [&](Index begin, Index end) {
    with_compute_type(dtype, [&]<class T>(T) {
      for (Index group = begin; group < end; ++group) {
        for (const Run run : runs) {
          const T* from = static_cast<const T*>(source) + group * source_stride + run.source;
          T* to = static_cast<T*>(target) + group * target_stride + run.target;
          const Index whole = step == 1 ? run.length / simd::kLanes<T> * simd::kLanes<T> : 0;
#pragma GCC unroll 1
          for (Index i = 0; i < whole; i += simd::kLanes<T>)
            simd::store(to + i, simd::load(to + i) + simd::load(from + i));
#pragma GCC unroll 1
          for (Index i = whole; i < run.length; ++i) to[i * step] += from[i];
        }
      }
    });
  });
}

}  // namespace fourlane::kernels
