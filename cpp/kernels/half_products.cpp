#include "kernels/half_products.h"

#include <array>

#include "kernels/gemm_plan.h"
#include "kernels/half_vectors.h"
#include "kernels/normalize.h"
#include "kernels/read_ahead.h"
#include "simd/order.h"

// b's bits are only moved to their places, which leaves its values 2^112 times too small. The
// rows of a, which are far fewer, are scaled up instead.

namespace fourlane::kernels {
namespace {

using simd::F32;
using simd::I32;
using simd::unroll;

constexpr Index kLanes = simd::kLanes<float>;
constexpr Index kMaxRows = 4;
constexpr Index kMaxWidth = 256;
/// The positions that `mix_block` passes over once for each two vectors of columns.
constexpr Index kBlock = 32;

float two_to_the(int exponent) { return std::bit_cast<float>((exponent + 127) << 23); }

/// `a` is `Rows` rows of `kMaxWidth`, each scaled so that a result needs its factor.
template <int Rows>
bool dot_scaled(const HalfProduct& given, const float* a, const float* factors) {
  const HalfProduct p = given;
  FiniteCheck check;
  // The two positions lie far apart, since memory gives more to two streams than to one.
  const Index apart = p.positions / 2;
  for (Index position = 0; position < p.positions - apart; ++position) {
    std::array<std::array<F32, 2>, Rows> sums{};
    const std::uint16_t* b = p.b + position * p.b_stride;
#pragma GCC unroll 1
    for (Index i = 0; i < p.width; i += 2 * kLanes) {
      const std::array keys{spread_halves(check.load(b + i)),
                            spread_halves(check.load(b + apart * p.b_stride + i))};
      simd::keep_in_order(check.largest);
      unroll<2>([&](int v) {
        unroll<Rows>([&](int row) {
          const F32 query = simd::load(a + row * kMaxWidth + i + v * kLanes);
          unroll<2>([&](int key) {
            sums[row][key] = simd::multiply_add(query, keys[key][v], sums[row][key]);
            simd::keep_in_order(sums[row][key]);
          });
        });
      });
    }
    unroll<Rows>([&](int row) {
      unroll<2>([&](int key) {
        p.c[row * p.c_stride + position + key * apart] =
            simd::sum_lanes(sums[row][key]) * factors[row];
      });
    });
  }
  return check.passes();
}

/// Adds at most `kBlock` positions to c. `a` is `Rows` rows of `kBlock`, scaled.
template <int Rows>
bool mix_block(const HalfProduct& given, const float* a, const std::uint16_t* next) {
  const HalfProduct p = given;
  FiniteCheck check;
  for (Index column = 0; column < p.width; column += 2 * kLanes) {
    if (next != nullptr) read_ahead(next + column * kBlock, kBlock * simd::kVectorBytes);
    const auto place = [&](int row, int v) { return p.c + row * p.c_stride + column + v * kLanes; };
    std::array<std::array<F32, 2>, Rows> sums;
    unroll<2 * Rows>([&](int i) { sums[i / 2][i % 2] = simd::load(place(i / 2, i % 2)); });
    const std::uint16_t* b = p.b + column;
#pragma GCC unroll 1
    for (const float* weights = a; weights != a + p.positions; ++weights, b += p.b_stride) {
      const std::array<F32, 2> values = spread_halves(check.load(b));
      unroll<Rows>([&](int row) {
        const F32 weight = simd::splat(weights[row * kBlock]);
        unroll<2>(
            [&](int v) { sums[row][v] = simd::multiply_add(weight, values[v], sums[row][v]); });
      });
    }
    unroll<2 * Rows>([&](int i) { simd::store(place(i / 2, i % 2), sums[i / 2][i % 2]); });
  }
  return check.passes();
}

bool dot_strip(const HalfProduct& p) {
  static constexpr std::array kKernels{dot_scaled<1>, dot_scaled<2>, dot_scaled<3>, dot_scaled<4>};
  std::array<float, kMaxRows * kMaxWidth> scaled;
  std::array<float, kMaxRows> factors{};
  for (Index row = 0; row < p.rows; ++row) {
    const float* a = p.a + row * p.a_stride;
    const auto larger = [](I32 x, I32 y) { return simd::maximum(x, y); };
    I32 peaks = (I32)simd::splat(1.0F);
    for (Index i = 0; i < p.width; i += kLanes)
      peaks = larger(peaks, (I32)simd::abs(simd::load(a + i)));
    const int exponent = (simd::fold_lanes(peaks, larger) >> 23) - 127;
    scale_row(a, p.width, two_to_the(126 - exponent), &scaled[row * kMaxWidth]);
    factors[row] = two_to_the(kHalfBiasGap - 126 + exponent);
  }
  return kKernels[p.rows - 1](p, scaled.data(), factors.data());
}

bool mix_strip(const HalfProduct& p) {
  static constexpr std::array kKernels{mix_block<1>, mix_block<2>, mix_block<3>, mix_block<4>};
  for (Index row = 0; row < p.rows; ++row) std::fill_n(p.c + row * p.c_stride, p.width, 0.0F);
  HalfProduct block = p;
  for (Index first = 0; first < p.positions; first += kBlock) {
    block.positions = std::min(kBlock, p.positions - first);
    block.b = p.b + first * p.b_stride;
    std::array<float, kMaxRows * kBlock> scaled;
    for (Index row = 0; row < p.rows; ++row) {
      scale_row(p.a + row * p.a_stride + first, block.positions, kHalfRebias,
                &scaled[row * kBlock]);
    }
    const bool has_next = p.b_stride == p.width && first + 2 * kBlock <= p.positions;
    if (!kKernels[p.rows - 1](block, scaled.data(),
                              has_next ? block.b + kBlock * p.width : nullptr))
      return false;
  }
  return true;
}

bool for_each_strip(const HalfProduct& p, bool (*multiply)(const HalfProduct&)) {
  HalfProduct strip = p;
  for (Index row = 0; row < p.rows; row += strip.rows) {
    strip.rows = next_strip_rows(p.rows - row, kMaxRows);
    strip.a = p.a + row * p.a_stride;
    strip.c = p.c + row * p.c_stride;
    if (!multiply(strip)) return false;
  }
  return true;
}

}  // namespace

bool HalfProduct::takes_width(Index width) {
  return width % (2 * kLanes) == 0 && width <= kMaxWidth;
}

bool dot_half_rows(const HalfProduct& product) { return for_each_strip(product, dot_strip); }

bool mix_half_rows(const HalfProduct& product) { return for_each_strip(product, mix_strip); }

}  // namespace fourlane::kernels
