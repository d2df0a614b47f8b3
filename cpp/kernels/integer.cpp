#include "kernels/integer.h"

#include <array>
#include <cstring>

#include "core/thread_pool.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

using simd::F32;
using simd::I32;
constexpr Index kLanes = simd::kLanes<float>;
constexpr Index kWidth = 2 * kLanes;

WordKind probe_word_kind() {
  if constexpr (simd::kHasByteDot) {
    // Volatile, so that the host works these out and not the compiler.
    const volatile std::uint32_t all_ones = 0xFFFFFFFF;
    const volatile std::uint32_t lowest = 0x80808080;
    const auto dot = [&](std::uint32_t left) {
      return simd::dot_bytes((I32)simd::splat(left), (I32)simd::splat<std::uint32_t>(lowest),
                             I32{})[0];
    };
    if (dot(all_ones) == 4 * 255 * -128 && dot(lowest) == 4 * 128 * -128)
      return WordKind::unsigned_bytes;
    if (dot(all_ones) == 4 * 128 && dot(lowest) == 4 * 128 * 128) return WordKind::signed_bytes;
  }
  return WordKind::pairs;
}

template <class From, class To>
void subtract(const void* x, Index count, int offset, void* out) {
  const From* __restrict from = static_cast<const From*>(x);
  To* __restrict to = static_cast<To*>(out);
  for (Index i = 0; i < count; ++i) to[i] = static_cast<To>(from[i] - offset);
}

}  // namespace

WordKind word_kind() {
  static const WordKind kind = probe_word_kind();
  return kind;
}

int word_offset(DType dtype, int zero_point) {
  if (word_kind() == WordKind::pairs) return zero_point;
  return (dtype == DType::uint8 ? 128 : 0) - (word_kind() == WordKind::unsigned_bytes ? 128 : 0);
}

void to_words(DType dtype, const void* x, Index rows, Index length, int offset, Word* out) {
  const Index per_word = elements_per_word();
  const auto convert = per_word == 4           ? subtract<std::uint8_t, std::uint8_t>
                       : dtype == DType::uint8 ? subtract<std::uint8_t, std::int16_t>
                                               : subtract<std::int8_t, std::int16_t>;
  const Index words = divide_up(length, per_word);
  parallel_ranges(rows, 0.2 * static_cast<double>(length), [&](Index begin, Index end) {
    const Index at_once = length % per_word == 0 ? end - begin : 1;
    for (Index row = begin; row < end; row += at_once)
      convert(static_cast<const std::byte*>(x) + row * length, at_once * length, offset,
              out + row * words);
  });
}

WeightGeometry integer_geometry(Index depth, Index columns) {
  const Index panel_bytes = slab_depth(depth) * kWidth * elements_per_word();
  const Index panels = divide_up(columns, kWidth);
  check_shape({panels}, panel_bytes);
  return {panels * panel_bytes, panel_bytes, divide_up(depth, slab_depth(depth))};
}

void pack_integer_weight(const std::int8_t* columns_first, Index depth, Index columns, void* panels,
                         std::int32_t* sums) {
  const Index size = elements_per_word();
  const WeightGeometry geometry = integer_geometry(depth, columns);
  for (Index slab = 0, first = 0; first < depth; ++slab, first += slab_depth(depth)) {
    pack_panels(size, {columns_first + first * size, 1, depth},
                std::min(slab_depth(depth), depth - first), columns, kWidth, geometry.panel_bytes,
                static_cast<std::byte*>(panels) + slab * geometry.slab_bytes);
  }
  for (Index column = 0; column < columns; ++column) {
    std::int32_t sum = 0;
    for (Index i = 0; i < depth * size; ++i) sum += columns_first[column * depth * size + i];
    sums[column] = sum;
  }
}

void Rescaling::apply(Word* sums, Index row, Index column, Index count) const {
  const Rescaling own = *this;
  const I32 row_term = simd::splat(row_terms != nullptr ? row_terms[row] : 0);
  simd::for_each_vector<Word>(count, [&](auto load, auto store) {
    const auto load_floats = [&](const float* values) {
      return (F32)load(reinterpret_cast<const Word*>(values + column));
    };
    I32 exact = load(sums) + load(own.column_terms + column);
    if (own.row_terms != nullptr) exact -= row_term * load(own.zero_points + column);
    if (own.scales == nullptr) return store(sums, exact);
    const F32 scaled = simd::to_float(exact) * load_floats(own.scales);
    store(sums, (I32)(own.bias != nullptr ? scaled + load_floats(own.bias) : scaled));
  });
}

void quantize(const float* x, Index count, float scale, int zero_point, int low, int high,
              std::uint8_t* out) {
  constexpr Index kGroup = 4 * kLanes;
  // Narrowing is signed, so unsigned values pass through it 128 lower.
  const int shift = low >= 0 ? 128 : 0;
  parallel_ranges(divide_up(count, kGroup), kGroup, [=](Index begin, Index end) {
    const F32 divisor = simd::splat(scale);
    const F32 least = simd::splat(static_cast<float>(low - zero_point));
    const F32 most = simd::splat(static_cast<float>(high - zero_point));
    // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
    const F32 rounder = simd::constant<12582912.0F>();
    const I32 excess = (I32)rounder + (shift - zero_point);
    const auto flip = simd::splat(static_cast<std::uint8_t>(shift));
    std::array<float, kGroup> padded{};
    for (Index first = begin * kGroup; first < end * kGroup; first += kGroup) {
      const bool is_whole = first + kGroup <= count;
      if (!is_whole) std::copy(x + first, x + count, padded.begin());
      const float* from = is_whole ? x + first : padded.data();
      const auto level = [&](int v) {
        return (I32)(simd::at_most(simd::at_least(least, simd::load(from + v * kLanes) / divisor),
                                   most) +
                     rounder) -
               excess;
      };
      const auto bytes = (simd::Vector<std::uint8_t>)simd::narrow_to_bytes(level(0), level(1),
                                                                           level(2), level(3)) ^
                         flip;
      if (is_whole) simd::store(out + first, bytes);
      if (!is_whole) simd::store(padded.data(), bytes);
      if (!is_whole) std::memcpy(out + first, padded.data(), count - first);
    }
  });
}

std::array<float, 2> value_range(const float* x, Index count) {
  const int threads = threads_for(0.25 * static_cast<double>(count));
  std::array<std::array<float, 2>, kMaxThreads> ranges;
  const Index piece = divide_up(count, threads);
  parallel_tasks(threads, threads, [&](Index task, int /*thread*/) {
    std::array<F32, 4> least{};
    std::array<F32, 4> most{};
    const auto take = [&](int chain, F32 values) {
      least[chain] = simd::at_most(least[chain], values);
      most[chain] = simd::at_least(most[chain], values);
    };
    const float* next = x + std::min(task * piece, count);
    const float* end = x + std::min((task + 1) * piece, count);
    for (; end - next >= 4 * kLanes; next += 4 * kLanes)
      simd::unroll<4>([&](int chain) { take(chain, simd::load(next + chain * kLanes)); });
    simd::for_each_vector<float>(end - next,
                                 [&](auto load, auto /*store*/) { take(0, load(next)); });
    simd::unroll<3>([&](int chain) {
      take(0, least[chain + 1]);
      take(0, most[chain + 1]);
    });
    ranges[task] = {simd::fold_lanes(least[0], [](F32 a, F32 b) { return simd::at_most(a, b); }),
                    simd::fold_lanes(most[0], [](F32 a, F32 b) { return simd::at_least(a, b); })};
  });
  for (int task = 1; task < threads; ++task)
    ranges[0] = {std::min(ranges[0][0], ranges[task][0]), std::max(ranges[0][1], ranges[task][1])};
  return ranges[0];
}

}  // namespace fourlane::kernels
