#include "kernels/fft.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "simd/simd.h"

// Stockham's algorithm, on separate real and imaginary planes. Several rows are interleaved, so
// that the early passes fill their vectors too.

namespace fourlane::kernels {
namespace {

constexpr Index kMaxRadix = 13;

template <class V>
struct Complex {
  V re, im;

  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  template <class W>
  Complex operator*(Complex<W> w) const {
    return {re * w.re - im * w.im, re * w.im + im * w.re};
  }
};

/// exp(-2 pi i k / n) for each k, from two short tables.
template <class T>
std::vector<Complex<T>> roots_of_unity(Index n) {
  const auto root = [&](Index k) {
    const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n);
    return Complex<double>{std::cos(angle), std::sin(angle)};
  };
  std::vector<Complex<double>> fine(static_cast<Index>(std::sqrt(static_cast<double>(n))));
  for (Index k = 0; k < std::ssize(fine); ++k) fine[k] = root(k);
  std::vector<Complex<T>> roots(n);
  for (Index first = 0; first < n; first += std::ssize(fine)) {
    const Complex<double> coarse = root(first);
    for (Index k = first; k < std::min(n, first + std::ssize(fine)); ++k) {
      const Complex<double> exact = coarse * fine[k - first];
      roots[k] = {static_cast<T>(exact.re), static_cast<T>(exact.im)};
    }
  }
  return roots;
}

/// 0 if `n` has no small factor.
Index next_radix(Index n) {
  if (n % 4 == 0) return 4;
  for (Index radix = 2; radix <= kMaxRadix; ++radix) {
    if (n % radix == 0) return radix;
  }
  return 0;
}

bool has_only_small_factors(Index n) {
  while (n > 1 && next_radix(n) != 0) n /= next_radix(n);
  return n == 1;
}

template <class T>
using Planes = Complex<T*>;

/// One butterfly for each of `run` neighbours. Inputs are `gap` apart, and outputs `run` apart.
template <class T>
void butterflies(Index radix, Planes<T> x, Index gap, Planes<T> y, Index run,
                 const Complex<T>* roots, Index twiddle, Index turn) {
  using C = Complex<simd::Vector<T>>;
  if (radix == 4) {
    const std::array w{roots[twiddle], roots[2 * twiddle], roots[3 * twiddle]};
    simd::for_each_vector<T>(run, [&](auto load, auto store) {
      const auto in = [&](Index r) { return C{load(x.re + r * gap), load(x.im + r * gap)}; };
      const auto out = [&](Index k, C value) {
        store(y.re + k * run, value.re);
        store(y.im + k * run, value.im);
      };
      const std::array terms{in(0) + in(2), in(1) + in(3), in(0) - in(2), in(1) - in(3)};
      const C turned{terms[3].im, -terms[3].re};
      out(0, terms[0] + terms[1]);
      out(1, (terms[2] + turned) * w[0]);
      out(2, (terms[0] - terms[1]) * w[1]);
      out(3, (terms[2] - turned) * w[2]);
    });
    return;
  }
  simd::for_each_vector<T>(run, [&](auto load, auto store) {
    std::array<C, kMaxRadix> inputs;
    for (Index r = 0; r < radix; ++r) inputs[r] = {load(x.re + r * gap), load(x.im + r * gap)};
    for (Index k = 0; k < radix; ++k) {
      C sum = inputs[0];
      for (Index r = 1, power = k; r < radix; ++r, power += power + k < radix ? k : k - radix)
        sum = sum + inputs[r] * roots[power * turn];
      sum = sum * roots[k * twiddle];
      store(y.re + k * run, sum.re);
      store(y.im + k * run, sum.im);
    }
  });
}

/// Transforms `batch` interleaved rows in `x`. The two buffers may change places.
template <class T>
void transform(const std::vector<Complex<T>>& roots, Index batch, Planes<T>& x, Planes<T>& spare) {
  const Index n = std::ssize(roots);
  for (Index left = n, run = batch; left > 1; std::swap(x, spare)) {
    const Index radix = next_radix(left);
    const Index step = n / left;
    left /= radix;
    for (Index j = 0; j < left; ++j) {
      butterflies<T>(radix, {x.re + j * run, x.im + j * run}, left * run,
                     {spare.re + j * radix * run, spare.im + j * radix * run}, run, roots.data(),
                     j * step, n / radix);
    }
    run *= radix;
  }
}

/// A length with a large prime factor becomes a convolution with a chirp (Bluestein's algorithm).
template <class T>
class Plan {
 public:
  explicit Plan(Index length) : length_(length) {
    if (has_only_small_factors(length)) {
      roots_ = roots_of_unity<T>(length);
      return;
    }
    check_shape({length, 16}, sizeof(T));
    const auto n = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(2 * length - 1)));
    roots_ = roots_of_unity<T>(n);
    const std::vector<Complex<T>> halves = roots_of_unity<T>(2 * length);
    std::vector<T> buffer(4 * n);
    Planes<T> filter{buffer.data(), buffer.data() + n};
    Planes<T> spare{filter.im + n, filter.im + 2 * n};
    for (Index k = 0; k < length; ++k) {
      chirp_.push_back(halves[std::int64_t{k} * k % (2 * length)]);
      filter.re[k] = filter.re[(n - k) % n] = chirp_[k].re / static_cast<T>(n);
      filter.im[k] = filter.im[(n - k) % n] = -chirp_[k].im / static_cast<T>(n);
    }
    transform(roots_, 1, filter, spare);
    for (Index k = 0; k < n; ++k) spectrum_.push_back({filter.re[k], filter.im[k]});
  }

  Index padded_length() const { return std::ssize(roots_); }

  void run(Index batch, Planes<T>& x, Planes<T>& spare) const {
    if (chirp_.empty()) return transform(roots_, batch, x, spare);
    multiply(x, batch, chirp_);
    for (T* plane : {x.re, x.im})
      std::fill(plane + length_ * batch, plane + padded_length() * batch, T{});
    transform(roots_, batch, x, spare);
    multiply(x, batch, spectrum_);
    // Swapping the planes before and after turns a transform into its inverse.
    std::swap(x.re, x.im);
    transform(roots_, batch, x, spare);
    std::swap(x.re, x.im);
    multiply(x, batch, chirp_);
  }

 private:
  static void multiply(Planes<T> x, Index batch, const std::vector<Complex<T>>& factors) {
    for (const Complex<T> factor : factors) {
      simd::for_each_vector<T>(batch, [&](auto load, auto store) {
        const auto value = Complex<simd::Vector<T>>{load(x.re), load(x.im)} * factor;
        store(x.re, value.re);
        store(x.im, value.im);
      });
      x = {x.re + batch, x.im + batch};
    }
  }

  Index length_;
  std::vector<Complex<T>> roots_, chirp_, spectrum_;
};

}  // namespace

template <class T>
void fft(const T* x, Index rows, Index length, bool inverse, T* out) {
  if (rows * length == 0) return;
  const Plan<T> plan(length);
  const Index batch = std::min(rows, simd::kLanes<T>);
  const Index tasks = divide_up(rows, batch);
  const int threads = static_cast<int>(std::min<Index>(
      tasks,
      threads_for(15 * static_cast<double>(rows) * static_cast<double>(plan.padded_length()))));
  // The extra line keeps the planes from competing for the same cache sets.
  const Index plane = batch * plan.padded_length() + 16;
  const Storage scratch = allocate({threads, 4, plane}, sizeof(T));
  const Index re = inverse ? 1 : 0;
  const T scale = inverse ? 1 / static_cast<T>(length) : 1;
  parallel_tasks(tasks, threads, [&](Index task, int thread) {
    T* own = scratch.data<T>() + thread * 4 * plane;
    Planes<T> values{own, own + plane};
    Planes<T> spare{own + 2 * plane, own + 3 * plane};
    const Index count = std::min(batch, rows - task * batch);
    const Index first = task * batch * 2 * length;
    for (Index row = 0; row < count; ++row) {
      const T* from = x + first + row * 2 * length;
#pragma GCC unroll 1
      for (Index k = 0; k < length; ++k) {
        values.re[k * count + row] = from[2 * k + re];
        values.im[k * count + row] = from[2 * k + 1 - re];
      }
    }
    plan.run(count, values, spare);
    for (Index row = 0; row < count; ++row) {
      T* to = out + first + row * 2 * length;
#pragma GCC unroll 1
      for (Index k = 0; k < length; ++k) {
        to[2 * k + re] = values.re[k * count + row] * scale;
        to[2 * k + 1 - re] = values.im[k * count + row] * scale;
      }
    }
  });
}

template void fft(const float*, Index, Index, bool, float*);
template void fft(const double*, Index, Index, bool, double*);

}  // namespace fourlane::kernels
