#include "kernels/resample.h"

#include <algorithm>
#include <array>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "kernels/read_ahead.h"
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
    if constexpr (std::is_same_v<T, float>)
      windows_ = find_windows(1) ? 1 : find_windows(2) ? 2 : 0;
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
        if (windows_ == 1) return mix_lines<1>(x + begin * line, end - begin, out + begin * width_);
        if (windows_ == 2) return mix_lines<2>(x + begin * line, end - begin, out + begin * width_);
      }
      mix_lines<0>(x + begin * line, end - begin, out + begin * width_);
    });
  }

 private:
  using V = simd::Vector<T>;

  struct LaneTap {
    std::array<Index, kLanes<T>> sources{};
    std::array<T, kLanes<T>> weights{};
    Index window = 0;
    std::array<std::int32_t, 2 * kLanes<T>> selectors{};
  };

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

  /// Unless an axis shrinks to under half, the sources of each tap lie within one or two vectors.
  bool find_windows(Index vectors) {
    const Index last_start = taps_->input_size * inner_ - vectors * kLanes<T>;
    if (last_start < 0) return false;
    for (LaneTap& tap : lane_taps_) {
      tap.window = last_start;
      for (int lane = 0; lane < kLanes<T>; ++lane) {
        if (tap.weights[lane] != 0) tap.window = std::min(tap.window, tap.sources[lane]);
      }
      tap.selectors.fill(simd::kNoLane);
      for (int lane = 0; lane < kLanes<T>; ++lane) {
        if (tap.weights[lane] == 0) continue;
        const Index place = tap.sources[lane] - tap.window;
        if (place >= vectors * kLanes<T>) return false;
        tap.selectors[place / kLanes<T> * kLanes<T> + lane] =
            simd::lane_selector(static_cast<std::int32_t>(place % kLanes<T>));
      }
    }
    return true;
  }

  /// A tap, held in registers.
  template <int Windows>
  struct Reader {
    V weights;
    std::array<simd::I32, 2> selectors{};
    std::array<Index, kLanes<T>> sources;
    Index window;

    FOURLANE_INLINE explicit Reader(const LaneTap& tap)
        : weights(simd::load(tap.weights.data())), sources(tap.sources), window(tap.window) {
      simd::unroll<Windows>(
          [&](int v) { selectors[v] = simd::load(&tap.selectors[v * kLanes<T>]); });
    }

    FOURLANE_INLINE V operator()(const T* line) const {
      if constexpr (Windows == 0) {
        V values{};
        simd::unroll<kLanes<T>>([&](int lane) { values[lane] = line[sources[lane]]; });
        return weights != 0 ? values : V{};
      } else {
        simd::I32 bits{};
        simd::unroll<Windows>([&](int v) {
          bits |= (simd::I32)pick_lanes(simd::load(line + window + v * kLanes<T>), selectors[v]);
        });
        return (V)bits;
      }
    }
  };

  /// A few lines at a time share the work of reading each tap.
  template <int Windows>
  void mix_lines(const T* x, Index count, T* out) const {
    constexpr Index kLinesAtOnce = 16;
    const Index line = taps_->input_size * inner_;
    for (Index done = 0; done < count; done += kLinesAtOnce) {
      const Index lines = std::min(kLinesAtOnce, count - done);
      read_ahead(x + done * line, lines * line * Index{sizeof(T)});
      read_ahead(out + done * width_, lines * width_ * Index{sizeof(T)});
      const LaneTap* taps = lane_taps_.data();
      Index first = 0;
      for (const Index tap_count : counts_) {
        mix_lanes<Windows>(x + done * line, line, lines, {taps, taps + tap_count},
                           out + done * width_ + first, width_ - first);
        taps += tap_count;
        first += kLanes<T>;
      }
    }
  }

  /// Makes one vector of each of `count` lines, of which `lanes` elements are left.
  template <int Windows>
  FOURLANE_INLINE void mix_lanes(const T* x, Index line, Index count, std::span<const LaneTap> taps,
                                 T* out, Index lanes) const {
    const Index width = width_;
    if (taps.size() == 2 && lanes >= kLanes<T>) {
      const Reader<Windows> a(taps[0]);
      const Reader<Windows> b(taps[1]);
#pragma GCC unroll 1
      for (; count > 0; --count, x += line, out += width)
        simd::store(out, simd::multiply_add(b(x), b.weights, a(x) * a.weights));
      return;
    }
    const auto mix = [&]<int Lines>() {
      for (; count >= Lines; count -= Lines, x += Lines * line) {
        std::array<V, Lines> totals{};
#pragma GCC unroll 1
        for (const LaneTap& tap : taps) {
          const Reader<Windows> read(tap);
          simd::unroll<Lines>([&](int i) {
            totals[i] = simd::multiply_add(read(x + i * line), read.weights, totals[i]);
          });
        }
        simd::unroll<Lines>([&](int i) {
          if (lanes >= kLanes<T>) simd::store(out, totals[i]);
          if (lanes < kLanes<T>) simd::store_tail(out, totals[i], lanes);
          out += width;
        });
      }
    };
    mix.template operator()<4>();
    mix.template operator()<1>();
  }

  const Taps* taps_;
  Index lines_, inner_, width_;
  /// For each vector of a line, how many taps it has.
  std::vector<Index> counts_;
  std::vector<LaneTap> lane_taps_;
  /// How many vectors hold the sources of any tap, or 0 if they are read one by one.
  int windows_ = 0;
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
