#include "kernels/patches.h"

#include <array>

#include "kernels/strided.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

/// Copies a run from each of `rows` patches that are `step` apart.
template <class T>
FOURLANE_INLINE void copy_runs(const T* from, Index step, Index rows, Index length, T* to,
                               Index to_stride) {
  const auto for_each_row = [&](const auto& copy) {
    for (; rows > 0; --rows, from += step, to += to_stride) copy();
  };
  constexpr Index kLanes = simd::kLanes<T>;
  // The last piece of a run overlaps the one before it, so that nothing past the run is touched.
  if (length > 2 * kLanes) {
    for_each_row([&] {
      for (Index i = 0; i < length - 2 * kLanes; i += 2 * kLanes)
        std::memcpy(to + i, from + i, 2 * simd::kVectorBytes);
      std::memcpy(to + length - 2 * kLanes, from + length - 2 * kLanes, 2 * simd::kVectorBytes);
    });
  } else if (length >= kLanes) {
    for_each_row([&] {
      simd::store(to, simd::load(from));
      simd::store(to + length - kLanes, simd::load(from + length - kLanes));
    });
  } else if (length >= 2 && length <= 4) {
    for_each_row([&] {
      std::memcpy(to, from, 2 * sizeof(T));
      std::memcpy(to + length - 2, from + length - 2, 2 * sizeof(T));
    });
  } else {
    for_each_row([&] {
#pragma GCC unroll 1
      for (Index i = 0; i < length; ++i) to[i] = from[i];
    });
  }
}

}  // namespace

template <class T>
void gather_patches(const Patches& patches, const T* x, Extent rows, Extent columns, T* out,
                    Index out_stride) {
  if (columns.count == 0) return;
  const Index width = patches.shape.back();
  const Index first_run = columns.first / patches.run_length;
  const Index first_skip = columns.first % patches.run_length;
  Cursor line(patches.shape.first(patches.shape.size() - 1), patches.strides, rows.first / width);
  for (Index position = rows.first % width; rows.count > 0; position = 0, line.advance()) {
    const Index count = std::min(width - position, rows.count);
    const T* patch = x + line.offset() + position * patches.strides.back();
    const Index* run = patches.runs.data() + first_run;
    for (Index done = 0, skip = first_skip; done < columns.count; ++run, skip = 0) {
      const Index length = std::min(patches.run_length - skip, columns.count - done);
      copy_runs(patch + *run + skip, patches.strides.back(), count, length, out + done, out_stride);
      done += length;
    }
    out += count * out_stride;
    rows.count -= count;
  }
}

template void gather_patches(const Patches&, const float*, Extent, Extent, float*, Index);
template void gather_patches(const Patches&, const std::int32_t*, Extent, Extent, std::int32_t*,
                             Index);
template void gather_patches(const Patches&, const double*, Extent, Extent, double*, Index);

}  // namespace fourlane::kernels
