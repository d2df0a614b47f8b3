#include "kernels/winograd.h"

#include <array>
#include <cstring>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "kernels/gemm.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

using simd::constant;
using simd::F32;
using simd::multiply_add;
using simd::unroll;
constexpr Index kLanes = simd::kLanes<float>;

template <int Side>
struct Transform;

/// Interpolates at 0, 1, -1 and infinity.
template <>
struct Transform<2> {
  using Points = std::array<F32, 4>;
  FOURLANE_INLINE static Points of_input(const Points& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
  }
  FOURLANE_INLINE static Points of_filter(const std::array<F32, 3>& g) {
    return {g[0], (g[0] + g[2] + g[1]) * constant<0.5F>(), (g[0] + g[2] - g[1]) * constant<0.5F>(),
            g[2]};
  }
  FOURLANE_INLINE static std::array<F32, 2> of_output(const Points& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] + m[3]};
  }
};

/// Interpolates at 0, +-a, +-b and infinity. These lose less to rounding than whole numbers do.
template <>
struct Transform<4> {
  using Points = std::array<F32, 6>;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kA2 = kA * kA;
  static constexpr float kB2 = kB * kB;

  FOURLANE_INLINE static Points of_input(const Points& d) {
    const F32 even_a = multiply_add(d[2], constant<-kB2>(), d[4]);
    const F32 odd_a = multiply_add(d[1], constant<-kB2>(), d[3]) * constant<kA>();
    const F32 even_b = multiply_add(d[2], constant<-kA2>(), d[4]);
    const F32 odd_b = multiply_add(d[1], constant<-kA2>(), d[3]) * constant<kB>();
    const auto end = [&](int first) {
      return multiply_add(d[first], constant<kA2 * kB2>(),
                          multiply_add(d[first + 2], constant<-kA2 - kB2>(), d[first + 4]));
    };
    return {end(0), even_a + odd_a, even_a - odd_a, even_b + odd_b, even_b - odd_b, end(1)};
  }

  FOURLANE_INLINE static Points of_filter(const std::array<F32, 3>& g) {
    const auto at = [&](float point, float other_square) {
      return (g[0] + g[2] * (point * point) + g[1] * point) *
             (1 / (2 * point * point * (point * point - other_square)));
    };
    return {g[0] * (1 / (kA2 * kB2)), at(kA, kB2), at(-kA, kB2), at(kB, kA2), at(-kB, kA2), g[2]};
  }

  FOURLANE_INLINE static std::array<F32, 4> of_output(const Points& m) {
    const std::array terms{m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]};
    return {m[0] + terms[0] + terms[2],
            multiply_add(terms[1], constant<kA>(), terms[3] * constant<kB>()),
            multiply_add(terms[0], constant<kA2>(), terms[2] * constant<kB2>()),
            multiply_add(terms[1], constant<kA2 * kA>(),
                         multiply_add(terms[3], constant<kB2 * kB>(), m[5]))};
  }
};

/// Applies a transform down the columns of a square and then along its rows, for each vector of
/// `count` channels. The last vector may overlap the one before it.
template <int Inputs, int Outputs, class Function, class Load, class Store>
FOURLANE_INLINE void transform_square(Index count, const Function& transform, const Load& load,
                                      const Store& store) {
  for (Index next = 0; next < count; next += kLanes) {
    const Index channel = std::min(next, count - kLanes);
    std::array<std::array<F32, Inputs>, Outputs> rows;
#pragma GCC unroll 1
    for (int column = 0; column < Inputs; ++column) {
      std::array<F32, Inputs> values;
      unroll<Inputs>([&](int row) { values[row] = load(row * Inputs + column, channel); });
      const std::array<F32, Outputs> results = transform(values);
      unroll<Outputs>([&](int row) { rows[row][column] = results[row]; });
    }
#pragma GCC unroll 1
    for (int row = 0; row < Outputs; ++row) {
      const std::array<F32, Outputs> results = transform(rows[row]);
      unroll<Outputs>([&](int column) { store(row * Outputs + column, channel, results[column]); });
    }
  }
}

template <int Side>
class Tiles {
 public:
  static constexpr int kSpan = Side + 2;

  explicit Tiles(const Winograd& problem)
      : p_(problem),
        across_(divide_up(p_.out_width, Side)),
        down_(divide_up(p_.out_height, Side)) {}

  void run() const {
    constexpr Index kMaxBlock = 30;
    const Index count = p_.images * down_ * across_;
    const int threads = threads_for(static_cast<double>(count * kSpan * kSpan) *
                                    static_cast<double>(p_.channels * p_.filters) / (2 * kLanes));
    // With few blocks, the threads share each step of a block instead.
    const Index fewest = divide_up(count, kMaxBlock);
    const int block_threads = fewest >= 3 * threads ? threads : 1;
    const Index block = divide_up(count, round_up(fewest, block_threads));
    // The extra line keeps the points from competing for the same cache sets.
    const Index input_step = round_up(block * p_.channels, 32) + 16;
    const Index output_step = round_up(block * p_.filters, 32) + 16;
    const Storage scratch =
        allocate({block_threads, kSpan * kSpan, input_step + output_step}, sizeof(float));
    const Storage zeros = allocate({std::max(p_.channels, p_.filters)}, sizeof(float));
    std::memset(zeros.data(), 0, zeros.size());

    parallel_tasks(divide_up(count, block), block_threads, [&](Index task, int thread) {
      float* inputs = scratch.data<float>() + thread * kSpan * kSpan * (input_step + output_step);
      float* products = inputs + kSpan * kSpan * input_step;
      const Index tiles = std::min(block, count - task * block);
      parallel_ranges(tiles, 30 * static_cast<double>(p_.channels), [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i)
          transform_input(task * block + i, zeros.data<float>(), inputs + i * p_.channels,
                          input_step);
      });
      parallel_tasks(kSpan * kSpan, threads, [&](Index point, int /*thread*/) {
        gemm_serial<float>({.rows = tiles,
                            .columns = p_.filters,
                            .depth = p_.channels,
                            .a = inputs + point * input_step,
                            .a_stride = p_.channels,
                            .b = {static_cast<const std::byte*>(p_.panels) + point * p_.point_bytes,
                                  p_.slab_bytes, p_.panel_bytes},
                            .b_layout = Layout::dense_panels,
                            .c = products + point * output_step,
                            .c_stride = p_.filters},
                           nullptr);
      });
      parallel_ranges(tiles, 30 * static_cast<double>(p_.filters), [&](Index begin, Index end) {
        for (Index i = begin; i < end; ++i)
          transform_output(task * block + i, zeros.data<float>(), products + i * p_.filters,
                           output_step);
      });
    });
  }

 private:
  struct Place {
    Index image, top, left;
  };

  Place place_of(Index tile) const {
    return {tile / across_ / down_, tile / across_ % down_ * Side, tile % across_ * Side};
  }

  [[gnu::noinline]] void transform_input(Index tile, const float* zeros, float* out,
                                         Index step) const {
    const Place place = place_of(tile);
    std::array<const float*, kSpan * kSpan> pixels;
    for (Index i = 0; i < kSpan; ++i) {
      for (Index j = 0; j < kSpan; ++j) {
        const Index row = place.top - p_.top_padding + i;
        const Index column = place.left - p_.left_padding + j;
        const bool is_inside = row >= 0 && row < p_.height && column >= 0 && column < p_.width;
        pixels[i * kSpan + j] =
            is_inside ? p_.x + ((place.image * p_.height + row) * p_.width + column) * p_.channels
                      : zeros;
      }
    }
    transform_square<kSpan, kSpan>(
        p_.channels, [](const auto& d) { return Transform<Side>::of_input(d); },
        [&](int pixel, Index channel) { return simd::load(pixels[pixel] + channel); },
        [&](int point, Index channel, F32 value) {
          simd::store(out + point * step + channel, value);
        });
  }

  [[gnu::noinline]] void transform_output(Index tile, const float* zeros, const float* products,
                                          Index step) const {
    const Place place = place_of(tile);
    const Index rows = std::min<Index>(Side, p_.out_height - place.top);
    const Index columns = std::min<Index>(Side, p_.out_width - place.left);
    const Index filters = p_.filters;
    const auto offset_of = [&](Index row) {
      return ((place.image * p_.out_height + place.top + row) * p_.out_width + place.left) *
             filters;
    };
    std::array<float*, Side * Side> pixels;
    for (Index i = 0; i < Side * Side; ++i)
      pixels[i] = i / Side < rows && i % Side < columns
                      ? p_.out + offset_of(i / Side) + i % Side * filters
                      : nullptr;
    const float* bias = p_.epilogue.bias != nullptr ? p_.epilogue.bias : zeros;
    transform_square<kSpan, Side>(
        filters, [](const auto& m) { return Transform<Side>::of_output(m); },
        [&](int point, Index filter) { return simd::load(products + point * step + filter); },
        [&](int pixel, Index filter, F32 value) {
          if (pixels[pixel] != nullptr)
            simd::store(pixels[pixel] + filter, value + simd::load(bias + filter));
        });
    for (Index row = 0; row < rows; ++row)
      p_.epilogue.finish(p_.out + offset_of(row), offset_of(row), columns * filters);
  }

  const Winograd& p_;
  Index across_, down_;
};

template <int Side>
void transform_filters(const float* weights, Index filters, Index channels, float* out) {
  parallel_ranges(filters, 30 * static_cast<double>(channels), [&](Index begin, Index end) {
    for (Index filter = begin; filter < end; ++filter) {
      transform_square<3, Side + 2>(
          channels, [](const auto& g) { return Transform<Side>::of_filter(g); },
          [&](int tap, Index channel) {
            return simd::load(weights + (filter * 9 + tap) * channels + channel);
          },
          [&](int point, Index channel, F32 value) {
            simd::store(out + (point * filters + filter) * channels + channel, value);
          });
    }
  });
}

}  // namespace

void winograd_filters(const float* weights, Index filters, Index channels, float* out) {
  (winograd_side(channels, filters) == 4 ? transform_filters<4>
                                         : transform_filters<2>)(weights, filters, channels, out);
}

void winograd_convolution(const Winograd& problem) {
  if (winograd_side(problem.channels, problem.filters) == 4) return Tiles<4>(problem).run();
  Tiles<2>(problem).run();
}

}  // namespace fourlane::kernels
