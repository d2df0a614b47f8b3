#include "kernels/max_pool.h"

#include <array>
#include <span>
#include <utility>

#include "core/thread_pool.h"
#include "kernels/strided.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

using simd::kLanes;

/// Every other element from `x` on, without reading past the last.
template <class T, int... Lane>
FOURLANE_INLINE simd::Vector<T> load_alternate(const T* x,
                                               std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(simd::load(x), simd::load(x + kLanes<T> - 1),
                                 (2 * Lane + (2 * Lane < kLanes<T> ? 0 : 1))...);
}

/// A `Step` of 0 stands for any other, and for runs that are shorter than a vector.
template <class T, int Step>
void pool_patches(const Patches& patches, Index step, const T* x, Extent extent, T* out) {
  const Index length = patches.run_length;
  const Index* const first_tap = patches.runs.data();
  const Index* const end_tap = first_tap + patches.runs.size();
  const auto read = [&](const T* from, Index count) {
    if constexpr (Step == 1) return simd::load(from);
    if constexpr (Step == 2)
      return load_alternate(from, std::make_integer_sequence<int, kLanes<T>>());
    simd::Vector<T> values{};
    simd::unroll<kLanes<T>>(
        [&](int lane) { values[lane] = from[std::min<Index>(lane, count - 1) * step]; });
    return values;
  };
  const Index width = patches.shape.back();
  const Index spacing = patches.strides[patches.shape.size() - 1];
  Cursor line(patches.shape.first(patches.shape.size() - 1), patches.strides, extent.first / width);
  for (Index position = extent.first % width; extent.count > 0; position = 0, line.advance()) {
    const T* patch = x + line.offset() + position * spacing;
    for (; position < width && extent.count > 0;
         ++position, --extent.count, patch += spacing, out += length) {
      const auto pool = [&]<int Vectors>(Index first) {
        const T* from = patch + first * step;
        std::array<simd::Vector<T>, Vectors> totals;
        simd::unroll<Vectors>(
            [&](int v) { totals[v] = read(from + *first_tap + v * kLanes<T> * Step, length); });
#pragma GCC unroll 1
        for (const Index* tap = first_tap + 1; tap != end_tap; ++tap) {
          simd::unroll<Vectors>([&](int v) {
            totals[v] = simd::maximum(totals[v], read(from + *tap + v * kLanes<T> * Step, length));
          });
        }
        if (Step == 0 && length < kLanes<T>) return simd::store_tail(out, totals[0], length);
        simd::unroll<Vectors>([&](int v) { simd::store(out + first + v * kLanes<T>, totals[v]); });
      };
      Index done = 0;
      if constexpr (Step > 0) {
        for (; done + 4 * kLanes<T> <= length; done += 4 * kLanes<T>)
          pool.template operator()<4>(done);
        if (done + 3 * kLanes<T> <= length)
          pool.template operator()<3>(std::exchange(done, done + 3 * kLanes<T>));
        if (done + 2 * kLanes<T> <= length)
          pool.template operator()<2>(std::exchange(done, done + 2 * kLanes<T>));
      }
      // The last vector may overlap the one before it.
      for (; done < length; done += kLanes<T>)
        pool.template operator()<1>(std::max<Index>(std::min(done, length - kLanes<T>), 0));
    }
  }
}

}  // namespace

template <class T>
void max_pool(const Patches& patches, Index step, const T* x, T* out) {
  const Index length = patches.run_length;
  auto pool = pool_patches<T, 0>;
  if constexpr (std::is_same_v<T, float>) {
    if (length >= kLanes<T> && (step == 1 || step == 2))
      pool = step == 1 ? pool_patches<T, 1> : pool_patches<T, 2>;
  }
  parallel_ranges(product(patches.shape),
                  static_cast<double>((length + 8) * std::ssize(patches.runs)) / 3,
                  [&](Index begin, Index end) {
                    pool(patches, step, x, {begin, end - begin}, out + begin * length);
                  });
}

template <class T>
void max_pool_gradient(const Patches& patches, const T* x, const T* maxima, const T* cotangent,
                       T* out) {
  const Index channels = patches.run_length;
  const Index per_image = product(patches.shape, 1);
  if (per_image == 0) return;
  const auto cycles = static_cast<double>(per_image * channels * std::ssize(patches.runs)) / 2;
  parallel_ranges(patches.shape[0], cycles, [&](Index begin, Index end) {
    const std::span<const Index> taps = patches.runs;
    Cursor patch(patches.shape, patches.strides, begin * per_image);
    for (Index i = begin * per_image; i < end * per_image; ++i, patch.advance()) {
      const Index start = patch.offset();
      simd::for_each_vector<T>(channels, [&](auto load, auto store) {
        const auto maximum = load(maxima + i * channels);
        auto unclaimed = load(cotangent + i * channels);
        for (const Index tap : taps) {
          const auto value = load(x + start + tap);
          const auto is_maximum = (value == maximum) | (value != value);
          store(out + start + tap,
                load(out + start + tap) + (is_maximum ? unclaimed : simd::Vector<T>{}));
          unclaimed = is_maximum ? simd::Vector<T>{} : unclaimed;
        }
      });
    }
  });
}

template void max_pool(const Patches&, Index, const float*, float*);
template void max_pool(const Patches&, Index, const double*, double*);
template void max_pool_gradient(const Patches&, const float*, const float*, const float*, float*);
template void max_pool_gradient(const Patches&, const double*, const double*, const double*,
                                double*);

}  // namespace fourlane::kernels
