#include "kernels/random.h"

#include <array>
#include <cstring>

#include "core/thread_pool.h"
#include "kernels/elementary.h"

namespace fourlane::kernels {
namespace {

using simd::kLanes;
using simd::U32;

/// Values are made in groups. Each 8 counters give their 8 first words, then their 8 second ones.
constexpr Index kGroup = 16;
constexpr Index kCountersAtOnce = 8;
constexpr Index kBlock = 32 * kGroup;

void fill_words(RandomState state, Index counters, std::uint32_t* words) {
  constexpr std::array kRotations{13, 15, 26, 6, 17, 29, 16, 24};
  constexpr std::array<std::uint32_t, kCountersAtOnce> kSteps{0, 1, 2, 3, 4, 5, 6, 7};
  constexpr int kVectors = kCountersAtOnce / kLanes<std::uint32_t>;
  const auto low = static_cast<std::uint32_t>(state.seed);
  const auto high = static_cast<std::uint32_t>(state.seed >> 32);
  const std::array keys{low, high, low ^ high ^ 0x1BD11BDAU};
  for (Index done = 0; done < counters; done += kCountersAtOnce, words += 2 * kCountersAtOnce) {
    const std::uint64_t counter = state.counter + static_cast<std::uint64_t>(done);
    std::array<U32, kVectors> a;
    std::array<U32, kVectors> b;
    simd::unroll<kVectors>([&](int v) {
      a[v] = simd::load(kSteps.data() + v * kLanes<std::uint32_t>) +
             (static_cast<std::uint32_t>(counter) + keys[0]);
      b[v] = simd::splat(static_cast<std::uint32_t>(counter >> 32) + keys[1]);
    });
    simd::unroll<5>([&](int stage) {
      simd::unroll<4 * kVectors>([&](int step) {
        const int v = step % kVectors;
        const int rotation = kRotations[stage % 2 * 4 + step / kVectors];
        a[v] += b[v];
        b[v] = ((b[v] << rotation) | (b[v] >> (32 - rotation))) ^ a[v];
      });
      simd::unroll<kVectors>([&](int v) {
        a[v] += keys[(stage + 1) % 3];
        b[v] += keys[(stage + 2) % 3] + static_cast<std::uint32_t>(stage + 1);
      });
    });
    std::memcpy(words, a.data(), sizeof a);
    std::memcpy(words + kCountersAtOnce, b.data(), sizeof b);
  }
}

/// Fills blocks with random bits, which `shape(values, count)` turns into whole groups of values.
template <class T>
void generate(RandomState& state, Index count, T* out, FunctionRef<void(T*, Index)> shape) {
  const auto counters_for = [](Index values) {
    return round_up(values, kGroup) / 2 * Index{sizeof(T) / 4};
  };
  parallel_ranges(divide_up(count, kBlock), 6 * kBlock, [&](Index begin, Index end) {
    std::array<std::uint32_t, kBlock * sizeof(T) / 4> words;
    std::array<T, kBlock> values;
    for (Index first = begin * kBlock; first < std::min(end * kBlock, count); first += kBlock) {
      const Index length = std::min(kBlock, count - first);
      fill_words({state.seed, state.counter + static_cast<std::uint64_t>(counters_for(first))},
                 counters_for(length), words.data());
      std::memcpy(values.data(), words.data(), round_up(length, kGroup) * sizeof(T));
      shape(values.data(), round_up(length, kGroup));
      std::memcpy(out + first, values.data(), length * sizeof(T));
    }
  });
  state.counter += static_cast<std::uint64_t>(counters_for(count));
}

/// Turns random bits into a number in [0, 1).
simd::F32 unit(simd::F32 bits) {
  return simd::to_float((simd::I32)((U32)bits >> 8)) * simd::constant<0x1p-24F>();
}

simd::F64 unit(simd::F64 bits) {
  const simd::F64 one = simd::constant<1.0>();
  return (simd::F64)(((simd::U64)bits >> 12) | (simd::U64)one) - one;
}

}  // namespace

template <class T>
void random_uniform(RandomState& state, T low, T high, Index count, T* out) {
  generate<T>(state, count, out, [&](T* values, Index length) {
    const auto scale = [=](simd::Vector<T> bits) {
      const auto value = low + unit(bits) * (high - low);
      return value < high ? value : simd::splat(low);
    };
    simd::transform(values, length, scale, values);
  });
}

template <class T>
void random_normal(RandomState& state, T mean, T deviation, Index count, T* out) {
  using V = simd::Vector<T>;
  // The Box-Muller transform, between the two halves of a group.
  generate<T>(state, count, out, [&](T* values, Index length) {
    for (Index i = 0; i < length / 2; i += kLanes<T>) {
      T* first = values + i + i / (kGroup / 2) * (kGroup / 2);
      const V radius = deviation * simd::sqrt(T{-2} * math::log(1 - unit(simd::load(first))));
      const V angle =
          unit(simd::load(first + kGroup / 2)) * math::number<V, 2 * std::numbers::pi>();
      simd::store(first, mean + radius * math::cos(angle));
      simd::store(first + kGroup / 2, mean + radius * math::sin(angle));
    }
  });
}

void random_integers(RandomState& state, std::int64_t low, std::uint64_t range, Index count,
                     std::int64_t* out) {
  generate<std::int64_t>(state, count, out, [&](std::int64_t* values, Index length) {
    for (Index i = 0; i < length; ++i)
      values[i] = low + static_cast<std::int64_t>(static_cast<std::uint64_t>(values[i]) % range);
  });
}

template void random_uniform(RandomState&, float, float, Index, float*);
template void random_uniform(RandomState&, double, double, Index, double*);
template void random_normal(RandomState&, float, float, Index, float*);
template void random_normal(RandomState&, double, double, Index, double*);

}  // namespace fourlane::kernels
