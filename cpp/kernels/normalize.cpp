#include "kernels/normalize.h"

#include <cmath>
#include <limits>

#include "core/thread_pool.h"
#include "kernels/math.h"
#include "kernels/row_fold.h"

namespace fourlane::kernels {
namespace {

using simd::splat;

/// May miss a NaN, which then reaches the sum through its own exponential.
template <class T>
T row_peak(const T* x, Index length) {
  using V = simd::Vector<T>;
  const auto larger = [](V a, V b) {
    if constexpr (std::is_same_v<T, float>) return simd::at_least(a, b);
    return a < b ? b : a;
  };
  return fold_row(x, length, -std::numeric_limits<T>::infinity(), [](V v) { return v; }, larger);
}

template <class T>
void log_softmax_row(const T* x, Index length, T* out) {
  using V = simd::Vector<T>;
  const V peak = splat(row_peak(x, length));
  const double sum = sum_row(x, length, -std::numeric_limits<T>::infinity(),
                             [&](V v) { return math::exp_non_positive(v - peak); });
  const V logarithm = math::log(splat(static_cast<T>(sum)));
  simd::transform(out, length, [&](V v) { return v - peak - logarithm; }, x);
}

template <class T>
void normalize_row(const T* x, Index length, const NormParameters<T>& parameters, T* out) {
  using V = simd::Vector<T>;
  const auto count = static_cast<double>(length);
  double mean = 0;
  if (parameters.centered) {
    // Summing distances from a member of the row keeps a large offset out of the sum.
    const V pivots = splat(x[0]);
    mean = x[0] + sum_row(x, length, x[0], [&](V v) { return v - pivots; }) / count;
  }
  // With a large offset, what rounding takes off the mean matters too.
  const V rounded = splat(static_cast<T>(mean));
  const double remainder = mean - rounded[0];
  const double squares =
      sum_row(x, length, rounded[0], [&](V v) { return (v - rounded) * (v - rounded); });
  const double factor =
      1 / std::sqrt(std::max(squares / count - remainder * remainder, 0.0) + parameters.epsilon);
  const V scale = splat(static_cast<T>(factor));
  const V shift = splat(static_cast<T>(-remainder * factor));
  const auto standardize = [&](V v) { return simd::multiply_add(v - rounded, scale, shift); };

  const T* weight = parameters.weight;
  const T* bias = parameters.bias;
  if (weight != nullptr && bias != nullptr) {
    const auto affine = [&](V v, V w, V b) { return simd::multiply_add(standardize(v), w, b); };
    simd::transform(out, length, affine, x, weight, bias);
  } else if (weight != nullptr) {
    simd::transform(out, length, [&](V v, V w) { return standardize(v) * w; }, x, weight);
  } else if (bias != nullptr) {
    simd::transform(out, length, [&](V v, V b) { return standardize(v) + b; }, x, bias);
  } else {
    simd::transform(out, length, standardize, x);
  }
}

}  // namespace

template <class T>
T exponentiate_row(const T* x, Index length, T* out) {
  using V = simd::Vector<T>;
  const V peak = splat(row_peak(x, length));
  double sum = 0;
  // Short blocks keep each lane's chain of additions short.
  constexpr Index kBlock = kSumBlock / 4;
  for (Index done = 0; done < length; done += kBlock) {
    const Index count = std::min(kBlock, length - done);
    V sums{};
    Index i = done;
    for (; i + simd::kLanes<T> <= done + count; i += simd::kLanes<T>) {
      const V power = math::exp_non_positive(simd::load(x + i) - peak);
      simd::store(out + i, power);
      sums += power;
    }
    if (i < done + count) {
      const V power = math::exp_non_positive(
          simd::load_tail(x + i, length - i, -std::numeric_limits<T>::infinity()) - peak);
      simd::store_tail(out + i, power, length - i);
      sums += power;
    }
    sum += simd::sum_lanes(sums);
  }
  return static_cast<T>(sum);
}

template <class T>
void scale_row(const T* x, Index length, T factor, T* out) {
  const auto factors = splat(factor);
  simd::transform(out, length, [&](auto v) { return v * factors; }, x);
}

template <class T>
void softmax(const T* x, Index rows, Index length, bool gives_logarithm, T* out) {
  if (length == 0) return;
  parallel_ranges(rows, 60 + 3 * static_cast<double>(length), [&](Index begin, Index end) {
    for (Index offset = begin * length; offset < end * length; offset += length) {
      if (gives_logarithm) {
        log_softmax_row(x + offset, length, out + offset);
      } else {
        const T sum = exponentiate_row(x + offset, length, out + offset);
        scale_row(out + offset, length, 1 / sum, out + offset);
      }
    }
  });
}

template <class T>
void normalize(const T* x, Index rows, Index length, const NormParameters<T>& parameters, T* out) {
  if (length == 0) return;
  parallel_ranges(rows, 80 + static_cast<double>(length), [&](Index begin, Index end) {
    for (Index offset = begin * length; offset < end * length; offset += length) {
      normalize_row(x + offset, length, parameters, out + offset);
    }
  });
}

template float exponentiate_row(const float*, Index, float*);
template void scale_row(const float*, Index, float, float*);
template void softmax(const float*, Index, Index, bool, float*);
template void softmax(const double*, Index, Index, bool, double*);
template void normalize(const float*, Index, Index, const NormParameters<float>&, float*);
template void normalize(const double*, Index, Index, const NormParameters<double>&, double*);

}  // namespace fourlane::kernels
