#include "kernels/scan.h"

#include "core/thread_pool.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

/// `step(previous, x, factor)` works on both numbers and vectors.
template <class T, class Step>
void scan_with(const T* x, const T* factors, AxisSplit split, T* out, const Step& step) {
  constexpr Index kStrip = 1024;
  const auto [outer, length, inner] = split;
  const Index strips = divide_up(inner, kStrip);
  const auto cycles =
      static_cast<double>(length * std::min(inner, kStrip)) * (inner == 1 ? 3 : 0.5);
  parallel_ranges(outer * strips, cycles, [=](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index column = task % strips * kStrip;
      const Index first = task / strips * split.length * split.inner + column;
      const Index stop = first + split.length * split.inner;
      const Index width = std::min(kStrip, split.inner - column);
      if (split.inner == 1) {
        T total = out[first] = x[first];
#pragma GCC unroll 1
        for (Index i = first + 1; i < stop; ++i) out[i] = total = step(total, x[i], factors[i]);
        continue;
      }
      std::copy_n(x + first, width, out + first);
      for (Index i = first + split.inner; i < stop; i += split.inner)
        simd::transform(out + i, width, step, out + i - split.inner, x + i, factors + i);
    }
  });
}

}  // namespace

void scan(Scan kind, DType dtype, const void* x, const void* factors, AxisSplit split, void* out) {
  if (split.length * split.inner == 0) return;
  // Unsigned sums and products have the same bits as signed ones.
  const auto run = [&]<class T>(T) {
    const auto with = [&](const void* second, const auto& step) {
      scan_with(static_cast<const T*>(x), static_cast<const T*>(second), split,
                static_cast<T*>(out), step);
    };
    if (kind == Scan::sum) with(x, [](auto total, auto value, auto) { return total + value; });
    if (kind == Scan::product) with(x, [](auto total, auto value, auto) { return total * value; });
    if constexpr (std::is_floating_point_v<T>) {
      if (kind == Scan::linear)
        with(factors, [](auto total, auto value, auto factor) { return factor * total + value; });
    }
  };
  if (dtype == DType::float32) return run(float{});
  if (dtype == DType::int32) return run(std::int32_t{});
  return dtype == DType::float64 ? run(double{}) : run(std::int64_t{});
}

}  // namespace fourlane::kernels
