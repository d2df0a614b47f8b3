#include "kernels/scatter.h"

#include <cstring>

#include "core/thread_pool.h"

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

}  // namespace fourlane::kernels
