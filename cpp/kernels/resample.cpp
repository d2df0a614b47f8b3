#include "kernels/resample.h"

#include <algorithm>
#include <array>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

using simd::kLanes;

/// `simd::permute`. With 16-byte vectors its selectors name bytes, and a relaxed look-up is
/// cheaper.
FOURLANE_INLINE simd::F32 pick_lanes(simd::F32 x, simd::I32 selectors) {
  if constexpr (simd::kVectorBytes != 16) return simd::permute(x, selectors);
  return (simd::F32)simd::look_up_bytes((simd::I32)x, selectors);
}

/// Mixes the middle axis of `[lines, positions, inner]`.
template <class T>
class Pass {
 public:
  Pass(const Taps& taps, Index lines, Index inner)
      : taps_(&taps), lines_(lines), inner_(inner), width_(taps.output_size() * inner) {
    if (inner >= kLanes<T>) return;
    lay_out_lanes();
    if constexpr (std::is_same_v<T, float>) find_windows();
  }

  Index output_size() const { return lines_ * width_; }

  /// For `items` such arrays, one after another. Threaded.
  void run(const T* x, Index items, T* out) const {
    const Index line = taps_->input_size * inner_;
    const Index outputs = taps_->output_size();
    const auto cycles = static_cast<double>(std::ssize(taps_->sources) * inner_);
    if (inner_ >= kLanes<T>) {
      parallel_ranges(items * lines_ * outputs, cycles / static_cast<double>(2 * outputs),
                      [&](Index begin, Index end) {
                        const T* from = x + begin / outputs * line;
                        for (Index row = begin, output = begin % outputs; row < end; ++row) {
                          mix_row(from, output, out + row * inner_);
                          output = output + 1 < outputs ? output + 1 : 0;
                          if (output == 0) from += line;
                        }
                      });
      return;
    }
    parallel_ranges(items * lines_, cycles, [&](Index begin, Index end) {
      if constexpr (std::is_same_v<T, float>) {
        if (is_windowed_)
          return mix_lines<true>(x + begin * line, end - begin, out + begin * width_);
      }
      mix_lines<false>(x + begin * line, end - begin, out + begin * width_);
    });
  }

 private:
  using V = simd::Vector<T>;

  FOURLANE_INLINE void mix_pair(const T* a, T a_weight, const T* b, T b_weight, T* out) const {
    const Index last = inner_ - kLanes<T>;
    const auto mix = [=](Index i) {
      simd::store(out + i, simd::multiply_add(simd::load(b + i), simd::splat(b_weight),
                                              simd::load(a + i) * a_weight));
    };
    Index done = 0;
#pragma GCC unroll 1
    for (; done + 3 * kLanes<T> <= last; done += 4 * kLanes<T>)
      simd::unroll<4>([&](int v) { mix(done + v * kLanes<T>); });
#pragma GCC unroll 1
    for (; done < last + kLanes<T>; done += kLanes<T>) mix(std::min(done, last));
  }

  FOURLANE_INLINE void mix_row(const T* x, Index output, T* out) const {
    const Index* sources = taps_->sources.data() + taps_->starts[output];
    const double* weights = taps_->weights.data() + taps_->starts[output];
    const Index count = taps_->starts[output + 1] - taps_->starts[output];
    const Index inner = inner_;
    if (count == 2) {
      return mix_pair(x + sources[0] * inner, static_cast<T>(weights[0]), x + sources[1] * inner,
                      static_cast<T>(weights[1]), out);
    }
    const auto mix = [&]<int Vectors>(Index first) {
      std::array<V, Vectors> totals{};
#pragma GCC unroll 1
      for (Index tap = 0; tap < count; ++tap) {
        const T* row = x + sources[tap] * inner + first;
        const V weight = simd::splat(static_cast<T>(weights[tap]));
        simd::unroll<Vectors>([&](int v) {
          totals[v] = simd::multiply_add(simd::load(row + v * kLanes<T>), weight, totals[v]);
        });
      }
      simd::unroll<Vectors>([&](int v) { simd::store(out + first + v * kLanes<T>, totals[v]); });
    };
    Index done = 0;
    for (; done + 8 * kLanes<T> <= inner; done += 8 * kLanes<T>) mix.template operator()<8>(done);
    for (; done + 2 * kLanes<T> <= inner; done += 2 * kLanes<T>) mix.template operator()<2>(done);
    // The last vector may overlap the one before it.
    for (; done < inner; done += kLanes<T>)
      mix.template operator()<1>(std::min(done, inner - kLanes<T>));
  }

  /// Where rows are shorter than a vector, each lane makes an element of its own. One that has run
  /// out of taps gets weights of zero.
  void lay_out_lanes() {
    const Taps& taps = *taps_;
    counts_.reserve(divide_up(width_, kLanes<T>));
    lane_taps_.reserve(taps.sources.size() * inner_ / kLanes<T> + 4);
    for (Index first = 0; first < width_; first += kLanes<T>) {
      const std::size_t start = lane_taps_.size();
      for (Index element = first; element < std::min(first + kLanes<T>, width_); ++element) {
        std::size_t place = start;
        const Index output = element / inner_;
        const Index channel = element - output * inner_;
        for (Index tap = taps.starts[output]; tap < taps.starts[output + 1]; ++tap, ++place) {
          if (place == lane_taps_.size()) lane_taps_.emplace_back();
          lane_taps_[place].sources[element - first] = taps.sources[tap] * inner_ + channel;
          lane_taps_[place].weights[element - first] = static_cast<T>(taps.weights[tap]);
        }
      }
      counts_.push_back(static_cast<Index>(lane_taps_.size() - start));
    }
  }

  /// When an axis grows, the sources of each tap lie within one vector, so one load gets them all.
  void find_windows() {
    const Index last_start = taps_->input_size * inner_ - kLanes<T>;
    if (last_start < 0) return;
    for (LaneTap& tap : lane_taps_) {
      Index end = 0;
      tap.window = last_start;
      for (int lane = 0; lane < kLanes<T>; ++lane) {
        if (tap.weights[lane] == 0) continue;
        tap.window = std::min(tap.window, tap.sources[lane]);
        end = std::max(end, tap.sources[lane] + 1);
      }
      if (end - tap.window > kLanes<T>) return;
      for (int lane = 0; lane < kLanes<T>; ++lane) {
        tap.selectors[lane] =
            tap.weights[lane] == 0
                ? simd::kNoLane
                : simd::lane_selector(static_cast<std::int32_t>(tap.sources[lane] - tap.window));
      }
    }
    is_windowed_ = true;
  }

  template <bool Windowed>
  void mix_lines(const T* x, Index count, T* out) const {
    const Index line = taps_->input_size * inner_;
    Index done = 0;
    for (; done + 4 <= count; done += 4)
      mix_lanes<4, Windowed>(x + done * line, line, out + done * width_);
    for (; done < count; ++done) mix_lanes<1, Windowed>(x + done * line, line, out + done * width_);
  }

  template <int Lines, bool Windowed>
  void mix_lanes(const T* x, Index line, T* out) const {
    const Index* count = counts_.data();
    const LaneTap* tap = lane_taps_.data();
    const Index width = width_;
    simd::for_each_vector<T>(width, [&](auto /*load*/, auto store) {
      std::array<V, Lines> totals{};
#pragma GCC unroll 1
      for (const LaneTap* end = tap + *count++; tap != end; ++tap) {
        const V weights = simd::load(tap->weights.data());
        [[maybe_unused]] simd::I32 selectors{};
        if constexpr (Windowed) selectors = simd::load(tap->selectors.data());
        simd::unroll<Lines>([&](int i) {
          V values{};
          if constexpr (Windowed) {
            values = pick_lanes(simd::load(x + i * line + tap->window), selectors);
          } else {
            simd::unroll<kLanes<T>>(
                [&](int lane) { values[lane] = x[i * line + tap->sources[lane]]; });
            values = weights != 0 ? values : V{};
          }
          totals[i] = simd::multiply_add(values, weights, totals[i]);
        });
      }
      simd::unroll<Lines>([&](int i) { store(out + i * width, totals[i]); });
    });
  }

  struct LaneTap {
    std::array<Index, kLanes<T>> sources{};
    std::array<T, kLanes<T>> weights{};
    Index window = 0;
    std::array<std::int32_t, kLanes<T>> selectors{};
  };

  const Taps* taps_;
  Index lines_, inner_, width_;
  /// For each vector of a line, how many taps it has.
  std::vector<Index> counts_;
  std::vector<LaneTap> lane_taps_;
  bool is_windowed_ = false;
};

}  // namespace

void Taps::reserve(Index inputs, Index outputs) {
  input_size = inputs;
  starts.reserve(outputs + 1);
  starts.push_back(0);
  sources.reserve(2 * static_cast<std::size_t>(outputs));
  weights.reserve(2 * static_cast<std::size_t>(outputs));
}

Taps Taps::transposed() const {
  Taps result{output_size(), std::vector<Index>(input_size + 1), sources, weights};
  for (const Index source : sources) ++result.starts[source + 1];
  for (Index i = 0; i < input_size; ++i) result.starts[i + 1] += result.starts[i];
  std::vector<Index> next = result.starts;
  for (Index output = 0; output < output_size(); ++output) {
    for (Index tap = starts[output]; tap < starts[output + 1]; ++tap) {
      const Index place = next[sources[tap]]++;
      result.sources[place] = output;
      result.weights[place] = weights[tap];
    }
  }
  return result;
}

template <class T>
void resample(const T* x, const Dims& shape, std::span<const AxisMix> mixes, T* out) {
  // Inner axes cost the most, so they go where the array is smallest: last, unless it grows.
  const int first_axis = mixes.front().axis;
  const bool grows = mixes.front().taps.output_size() > mixes.front().taps.input_size;
  std::vector<Pass<T>> passes;
  passes.reserve(mixes.size());
  Dims sizes = shape;
  Index between = 0;
  for (std::size_t i = 0; i < mixes.size(); ++i) {
    const auto& [axis, taps] = mixes[grows ? mixes.size() - 1 - i : i];
    if (i > 0) between = std::max(between, passes.back().output_size());
    sizes[axis] = taps.output_size();
    check_shape(sizes, sizeof(T));
    passes.emplace_back(taps, product(sizes, first_axis, axis), product(sizes, axis + 1));
  }

  // A few items at a time go through all the passes, so that what lies between stays cached.
  constexpr Index kCachedElements = 4096;
  const Index items = product(shape, 0, first_axis);
  const Index group = between > 0 ? std::clamp<Index>(kCachedElements / between, 1, items) : items;
  const Index tasks = divide_up(items, group);
  const int threads =
      tasks < 4
          ? 1
          : threads_for(static_cast<double>(product(shape)) + static_cast<double>(product(sizes)));
  const Storage scratch =
      allocate({threads, std::min<Index>(std::ssize(passes) - 1, 2), group, between}, sizeof(T));
  parallel_tasks(tasks, threads, [&](Index task, int thread) {
    T* own = scratch.data<T>() + thread * (scratch.size() / Index{sizeof(T)} / threads);
    const T* from = x + task * group * product(shape, first_axis);
    for (std::size_t i = 0; i < passes.size(); ++i) {
      T* to = i + 1 < passes.size() ? own + i % 2 * group * between
                                    : out + task * group * passes[i].output_size();
      passes[i].run(from, std::min(group, items - task * group), to);
      from = to;
    }
  });
}

template void resample(const float*, const Dims&, std::span<const AxisMix>, float*);
template void resample(const double*, const Dims&, std::span<const AxisMix>, double*);

}  // namespace fourlane::kernels
