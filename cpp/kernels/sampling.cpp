#include "kernels/sampling.h"

#include <array>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "kernels/resample.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

using simd::kLanes;

/// Samples a vector of points at a time: first their taps, and then their channels.
template <class T>
class Sampler {
 public:
  using V = simd::Vector<T>;
  using Integers = decltype(V{} < V{});
  using Integer = simd::Lane<Integers>;

  /// One pixel for each point. That of a point that has none is negative.
  struct Tap {
    std::array<Integer, kLanes<T>> pixels;
    std::array<T, kLanes<T>> weights;
  };

  Sampler(const Image<T>& image, const Sampling<T>& sampling, Tap* taps)
      : image_(image), sampling_(sampling), taps_(taps) {}

  void run(Index outputs_before, Index outputs, T* out, Index out_stride) {
    const Index per_output = sampling_.points_per_output;
    const Index end = (outputs_before + outputs) * per_output;
    Index summed = 0;
    for (Index first = outputs_before * per_output; first < end; first += kLanes<T>) {
      const Index lanes = std::min(kLanes<T>, end - first);
      find_taps(first, lanes - 1);
      for (Index lane = 0; lane < lanes; ++lane) {
        mix(lane, summed > 0, out);
        if (++summed < per_output) continue;
        summed = 0;
        out += out_stride;
      }
    }
  }

 private:
  /// Lanes past the last repeat it.
  FOURLANE_INLINE static V read(const T* values, Index stride, Index last_lane) {
    V result{};
    simd::unroll<kLanes<T>>(
        [&](int lane) { result[lane] = values[std::min<Index>(lane, last_lane) * stride]; });
    return result;
  }

  FOURLANE_INLINE static V clamp(V x, T low, T high) {
    x = x > low ? x : simd::splat(low);
    return x < high ? x : simd::splat(high);
  }

  void find_taps(Index first, Index last_lane) {
    const T* shares = sampling_.shares;
    simd::store(taps_->pixels.data(), Integers{});
    simd::store(taps_->weights.data(),
                shares != nullptr ? read(shares + first, 1, last_lane) : simd::splat(T{1}));
    count_ = 1;
    const T* coordinates = sampling_.coordinates + first * sampling_.point_stride;
    for (int axis = 0; axis < image_.sizes.size(); ++axis) {
      split_taps(
          read(coordinates + axis * sampling_.axis_stride, sampling_.point_stride, last_lane),
          image_.sizes[axis]);
    }
  }

  /// Makes each tap into one for each pixel that the filter reads along the next axis.
  FOURLANE_INLINE void split_taps(V point, Index size) {
    constexpr T kFar = 0x1p40;
    const auto length = static_cast<T>(size);
    if (sampling_.units == Units::between_edges) point = ((point + 1) * length - 1) * T{0.5};
    if (sampling_.units == Units::between_centres) point = (point + 1) * T{0.5} * (length - 1);
    const Integers is_lost = size > 0 ? point != point : ~Integers{};
    point = clamp(point, -kFar, kFar);
    const Filter filter = sampling_.filter;
    const V whole = filter == Filter::nearest ? simd::round_even(point) : simd::floor(point);
    const V fraction = filter == Filter::nearest ? V{} : point - whole;
    const Index count = count_;
    // The taps that are split come first, so they are overwritten last.
    for (auto index = static_cast<Index>(filter); index-- > 0;) {
      const auto step = static_cast<T>(filter == Filter::cubic ? index - 1 : index);
      const V distance = simd::abs(step - fraction);
      const V weight =
          filter == Filter::cubic
              ? simd::per_lane([](T d) { return static_cast<T>(cubic_weight(d)); }, distance)
              : 1 - distance;
      const V place = folded(whole + step, length);
      const V inside = clamp(place, 0, length - 1);
      const Integers lacks =
          sampling_.beyond == Beyond::zeros ? is_lost | (inside != place) : is_lost;
      // A long axis may have a length that `T` rounds up.
      const Integers position = simd::minimum(__builtin_convertvector(inside, Integers),
                                              simd::splat(static_cast<Integer>(size - 1)));
#pragma GCC unroll 1
      for (Index old = 0; old < count; ++old) {
        Tap& tap = taps_[index * count + old];
        simd::store(
            tap.pixels.data(),
            (simd::load(taps_[old].pixels.data()) * static_cast<Integer>(size) + position) | lacks);
        simd::store(tap.weights.data(), simd::load(taps_[old].weights.data()) * weight);
      }
    }
    count_ *= static_cast<Index>(filter);
  }

  FOURLANE_INLINE V folded(V place, T length) const {
    if (sampling_.beyond < Beyond::mirror || length <= 1) return place;
    const T margin = sampling_.beyond == Beyond::mirror ? 0.5 : 0;
    const T period = 2 * (length - 1 + 2 * margin);
    place += margin;
    return simd::abs(place - simd::round_even(place / period) * period) - margin;
  }

  FOURLANE_INLINE void mix(Index lane, bool accumulates, T* out) const {
    const Index channels = image_.channels;
    const Index pixel_stride = image_.pixel_stride;
    const auto part = [&]<int Vectors>(Index first, const auto& load, const auto& store) {
      std::array<V, Vectors> totals{};
      if (accumulates)
        simd::unroll<Vectors>([&](int v) { totals[v] = load(out + first + v * kLanes<T>); });
      const T* x = image_.pixels + first;
#pragma GCC unroll 1
      for (const Tap* tap = taps_; tap != taps_ + count_; ++tap) {
        if (tap->pixels[lane] < 0) continue;
        const T* pixel = x + static_cast<Index>(tap->pixels[lane]) * pixel_stride;
        const V weight = simd::splat(tap->weights[lane]);
        simd::unroll<Vectors>([&](int v) {
          totals[v] = simd::multiply_add(load(pixel + v * kLanes<T>), weight, totals[v]);
        });
      }
      simd::unroll<Vectors>([&](int v) { store(out + first + v * kLanes<T>, totals[v]); });
    };
    const auto load = [](const T* from) { return simd::load(from); };
    const auto store = [](T* to, V values) { simd::store(to, values); };
    Index done = 0;
    for (; done + 8 * kLanes<T> <= channels; done += 8 * kLanes<T>)
      part.template operator()<8>(done, load, store);
    for (; done + 2 * kLanes<T> <= channels; done += 2 * kLanes<T>)
      part.template operator()<2>(done, load, store);
    simd::for_each_vector<T>(channels - done, [&](auto load_rest, auto store_rest) {
      part.template operator()<1>(done, load_rest, store_rest);
    });
  }

  const Image<T>& image_;
  const Sampling<T>& sampling_;
  Tap* taps_;
  Index count_ = 0;
};

}  // namespace

template <class T>
void sample(const Image<T>& image, const Sampling<T>& sampling, T* out, Index out_stride) {
  using Tap = typename Sampler<T>::Tap;
  // It keeps the taps of two threads off one cache line.
  constexpr Index kSpareTaps = 4;
  Index taps = 1;
  for (int axis = 0; axis < image.sizes.size(); ++axis) taps *= static_cast<Index>(sampling.filter);
  const int threads = threads_for(
      static_cast<double>(sampling.outputs) * static_cast<double>(sampling.points_per_output) *
      static_cast<double>(taps) * (static_cast<double>(image.channels) / kLanes<T> + 6));
  const Storage scratch = allocate({threads, taps + kSpareTaps}, sizeof(Tap));
  const Index piece = divide_up(64, sampling.points_per_output);
  parallel_tasks(divide_up(sampling.outputs, piece), threads, [&](Index task, int thread) {
    const Index first = task * piece;
    Sampler<T>(image, sampling, scratch.data<Tap>() + thread * (taps + kSpareTaps))
        .run(first, std::min(piece, sampling.outputs - first), out + first * out_stride,
             out_stride);
  });
}

template <class T>
void box_maximum(const Image<T>& image, Index rows, Index columns, T* out) {
  simd::for_each_vector<T>(image.channels, [&](auto load, auto store) {
    auto largest = load(image.pixels);
    for (Index row = 0; row < rows; ++row) {
      const T* line = image.pixels + row * image.sizes[1] * image.pixel_stride;
#pragma GCC unroll 1
      for (Index column = 0; column < columns; ++column)
        largest = simd::maximum(largest, load(line + column * image.pixel_stride));
    }
    store(out, largest);
  });
}

template <class T>
void affine_grid(const double* matrix, const Dims& sizes, Units units, T* out) {
  const int axes = sizes.size();
  const Index width = sizes.back();
  const auto centre = [&](Index place, Index size) {
    const auto twice = 2 * static_cast<double>(place);
    return (units == Units::between_centres
                ? twice / static_cast<double>(std::max<Index>(size - 1, 1))
                : (twice + 1) / static_cast<double>(size)) -
           1;
  };
  const Storage centres = allocate({width}, sizeof(double));
  auto* across = centres.data<double>();
  for (Index column = 0; column < width; ++column) across[column] = centre(column, width);
  for (Index row = 0; row < product(sizes, 0, axes - 1); ++row, out += width * axes) {
    std::array<double, kMaxRank> position{};
    Index rest = row;
    for (int axis = 1; axis < axes; rest /= sizes.back(axis++))
      position[axis] = centre(rest % sizes.back(axis), sizes.back(axis));
    for (int result = 0; result < axes; ++result) {
      const double* factors = matrix + result * (axes + 1);
      const double slope = factors[0];
      double start = factors[axes];
#pragma GCC unroll 1
      for (int axis = 1; axis < axes; ++axis) start += factors[axis] * position[axis];
#pragma GCC unroll 4
      for (Index column = 0; column < width; ++column)
        out[column * axes + result] = static_cast<T>(start + slope * across[column]);
    }
  }
}

template void sample(const Image<float>&, const Sampling<float>&, float*, Index);
template void sample(const Image<double>&, const Sampling<double>&, double*, Index);
template void box_maximum(const Image<float>&, Index, Index, float*);
template void box_maximum(const Image<double>&, Index, Index, double*);
template void affine_grid(const double*, const Dims&, Units, float*);
template void affine_grid(const double*, const Dims&, Units, double*);

}  // namespace fourlane::kernels
