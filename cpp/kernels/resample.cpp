#include "kernels/resample.h"

#include <array>
#include <limits>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

using simd::kLanes;

template <class T, bool Maximum>
struct Mixer {
  using V = simd::Vector<T>;

  static V identity() { return Maximum ? simd::splat(-std::numeric_limits<T>::infinity()) : V{}; }

  static V mix(V total, V value, V weight) {
    if constexpr (Maximum) return simd::maximum(total, value);
    return simd::multiply_add(value, weight, total);
  }

  /// Makes outputs `[begin, end)`, each a row of `inner` elements.
  static void mix_rows(const Taps& taps, const T* x, Index inner, Index begin, Index end, T* out) {
    for (Index output = begin; output < end; ++output, out += inner) {
      const Index* sources = taps.sources.data() + taps.starts[output];
      const double* weights = taps.weights.data() + taps.starts[output];
      const Index count = taps.starts[output + 1] - taps.starts[output];
      Index i = 0;
      for (; i + 4 * kLanes<T> <= inner; i += 4 * kLanes<T>) {
        std::array<V, 4> totals{identity(), identity(), identity(), identity()};
#pragma GCC unroll 1
        for (Index tap = 0; tap < count; ++tap) {
          const T* row = x + sources[tap] * inner + i;
          const V weight = simd::splat(static_cast<T>(weights[tap]));
          simd::unroll<4>(
              [&](int v) { totals[v] = mix(totals[v], simd::load(row + v * kLanes<T>), weight); });
        }
        simd::unroll<4>([&](int v) { simd::store(out + i + v * kLanes<T>, totals[v]); });
      }
      simd::for_each_vector<T>(inner - i, [&](auto load, auto store) {
        V total = identity();
#pragma GCC unroll 1
        for (Index tap = 0; tap < count; ++tap)
          total = mix(total, load(x + sources[tap] * inner + i),
                      simd::splat(static_cast<T>(weights[tap])));
        store(out + i, total);
      });
    }
  }
};

/// The taps of an axis whose rows are shorter than a vector, laid out so that each lane makes an
/// element of its own. A lane that has run out of taps reads a spare element after the input.
template <class T>
struct LaneTaps {
  std::vector<Index> counts, sources;
  std::vector<T> weights;
  Index size = 0;
  bool reads_spare = false;

  LaneTaps() = default;
  LaneTaps(const Taps& taps, Index inner) : size(taps.output_size() * inner) {
    for (Index first = 0; first < size; first += kLanes<T>) {
      const auto element = [&](Index lane) { return std::min(first + lane, size - 1); };
      const auto start = [&](Index lane, Index next) {
        return taps.starts[element(lane) / inner + next];
      };
      Index count = 0;
      for (Index lane = 0; lane < kLanes<T>; ++lane)
        count = std::max(count, start(lane, 1) - start(lane, 0));
      counts.push_back(count);
      for (Index i = 0; i < count * kLanes<T>; ++i) {
        const Index lane = i % kLanes<T>;
        const Index tap = start(lane, 0) + i / kLanes<T>;
        const bool exists = tap < start(lane, 1);
        reads_spare = reads_spare || !exists;
        sources.push_back(exists ? taps.sources[tap] * inner + element(lane) % inner
                                 : taps.input_size * inner);
        weights.push_back(exists ? static_cast<T>(taps.weights[tap]) : 0);
      }
    }
  }

  template <class Mix>
  void apply(const T* x, T* out) const {
    const Index* count = counts.data();
    const Index* source = sources.data();
    const T* weight = weights.data();
    simd::for_each_vector<T>(size, [&](auto /*load*/, auto store) {
      auto total = Mix::identity();
#pragma GCC unroll 1
      for (Index left = *count++; left > 0; --left, source += kLanes<T>, weight += kLanes<T>) {
        simd::Vector<T> values{};
        simd::unroll<kLanes<T>>([&](int lane) { values[lane] = x[source[lane]]; });
        total = Mix::mix(total, values, simd::load(weight));
      }
      store(out, total);
    });
  }
};

/// Takes one row of the first axis at a time through all the others, so that it stays cached.
template <class T, bool Maximum>
class Resampler {
 public:
  Resampler(std::span<const Taps> axes, Index inner)
      : axes_(axes), last_(static_cast<int>(axes.size()) - 1) {
    input_rows_ = output_rows_ = Dims::filled(last_ + 1, inner);
    for (int axis = last_; axis > 0; --axis) {
      input_rows_[axis - 1] = input_rows_[axis] * axes[axis].input_size;
      output_rows_[axis - 1] = output_rows_[axis] * axes[axis].output_size();
    }
    if (inner < kLanes<T>) lanes_ = LaneTaps<T>(axes.back(), inner);
  }

  void run(const T* x, Index outer, T* out) const {
    const Taps& first = axes_[0];
    const bool is_whole = last_ == 0 && lanes_.size > 0;
    const Index rows = is_whole ? 1 : first.output_size();
    const Index input_size = first.input_size * input_rows_[0];
    const Index output_size = first.output_size() * output_rows_[0];
    Index scratch_size = is_whole ? input_size + 1 : 1;
    for (int axis = 0; axis < last_; ++axis) scratch_size += input_rows_[axis];
    scratch_size = round_up(scratch_size, 16);
    const int threads =
        threads_for(static_cast<double>(outer) * static_cast<double>(input_size + output_size));
    const Storage scratch = allocate({threads, scratch_size}, sizeof(T));
    const Index piece = divide_up(outer * rows, threads > 1 ? 8 * threads : 1);
    parallel_tasks(divide_up(outer * rows, piece), threads, [&](Index task, int thread) {
      T* own = scratch.data<T>() + thread * scratch_size;
      for (Index row = task * piece, end = std::min(row + piece, outer * rows); row < end;) {
        const Index item = row / rows;
        const Index count = std::min(end, (item + 1) * rows) - row;
        const T* from = x + item * input_size;
        if (is_whole && lanes_.reads_spare)
          from = static_cast<T*>(std::memcpy(own, from, input_size * sizeof(T)));
        run_axis(0, from, row % rows, row % rows + count, is_whole ? own + input_size : own,
                 out + item * output_size);
        row += count;
      }
    });
  }

 private:
  using Mix = Mixer<T, Maximum>;

  /// `scratch` follows `x` directly wherever a spare element may be read.
  void run_axis(int axis, const T* x, Index begin, Index end, T* scratch, T* out) const {
    const Taps& taps = axes_[axis];
    const Index row = input_rows_[axis];
    if (axis < last_) {
      for (Index output = begin; output < end; ++output) {
        Mix::mix_rows(taps, x, row, output, output + 1, scratch);
        run_axis(axis + 1, scratch, 0, axes_[axis + 1].output_size(), scratch + row,
                 out + output * output_rows_[axis]);
      }
    } else if (lanes_.size > 0) {
      *scratch = Mix::identity()[0];
      lanes_.template apply<Mix>(x, out);
    } else {
      Mix::mix_rows(taps, x, row, begin, end, out + begin * row);
    }
  }

  std::span<const Taps> axes_;
  int last_;
  /// The elements in one position of each axis.
  Dims input_rows_, output_rows_;
  LaneTaps<T> lanes_;
};

}  // namespace

void Taps::add(Index source, double weight) {
  sources.push_back(source);
  weights.push_back(weight);
}

Taps Taps::identity(Index size) {
  Taps taps;
  taps.input_size = size;
  for (Index i = 0; i < size; ++i) {
    taps.add(i, 1);
    taps.finish_output();
  }
  return taps;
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
void resample(const T* x, Index outer, std::span<const Taps> axes, Index inner, bool takes_maximum,
              T* out) {
  if (takes_maximum) {
    Resampler<T, true>(axes, inner).run(x, outer, out);
  } else {
    Resampler<T, false>(axes, inner).run(x, outer, out);
  }
}

template void resample(const float*, Index, std::span<const Taps>, Index, bool, float*);
template void resample(const double*, Index, std::span<const Taps>, Index, bool, double*);

}  // namespace fourlane::kernels
