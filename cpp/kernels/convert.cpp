#include "kernels/convert.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/half.h"
#include "kernels/half_vectors.h"
#include "simd/simd.h"

// Conversions pass through the compute types, so that 13 dtypes need about 40 loops, not 169.

namespace fourlane::kernels {
namespace {

template <class From, class To, class Function>
void map(const void* source, void* target, Index count, const Function& function) {
  const From* __restrict from = static_cast<const From*>(source);
  To* __restrict to = static_cast<To*>(target);
  for (Index i = 0; i < count; ++i) to[i] = function(from[i]);
}

template <class From, class To>
void cast(const void* source, void* target, Index count) {
  map<From, To>(source, target, count, [](From value) {
    if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
      using Limits = std::numeric_limits<To>;
      constexpr auto kLow = static_cast<From>(Limits::min());
      constexpr From kPastHigh = static_cast<From>((Limits::max() >> 1) + 1) * 2;
      const From inside = value > kLow ? value : (value == value ? kLow : 0);
      const auto truncated = static_cast<To>(inside < kPastHigh ? inside : 0);
      return inside < kPastHigh ? truncated : Limits::max();
    } else {
      return static_cast<To>(value);
    }
  });
}

/// Gives how many it has done, which is none if one of them is not finite.
Index widen_finite_halves(const std::uint16_t* halves, float* out, Index count) {
  constexpr Index kLanes = simd::kLanes<float>;
  FiniteCheck check;
  count -= count % (2 * kLanes);
  for (Index i = 0; i < count; i += 2 * kLanes) {
    const std::array wide = rebias(spread_halves(check.load(halves + i)));
    simd::unroll<2>([&](int v) { simd::store(out + i + v * kLanes, wide[v]); });
  }
  return check.passes() ? count : 0;
}

/// To `compute_type(from)`, from a narrower type.
void widen(DType from, const void* source, void* target, Index count) {
  const auto half = [](auto value) { return value.widen(); };
  switch (from) {
    case DType::int8: return cast<std::int8_t, std::int32_t>(source, target, count);
    case DType::int16: return cast<std::int16_t, std::int32_t>(source, target, count);
    case DType::uint16: return cast<std::uint16_t, std::int32_t>(source, target, count);
    case DType::uint32: return cast<std::uint32_t, std::int64_t>(source, target, count);
    case DType::float16: {
      const auto* halves = static_cast<const std::uint16_t*>(source);
      const Index done = widen_finite_halves(halves, static_cast<float*>(target), count);
      return map<Float16, float>(halves + done, static_cast<float*>(target) + done, count - done,
                                 half);
    }
    case DType::bfloat16: return map<BFloat16, float>(source, target, count, half);
    default: return cast<std::uint8_t, std::int32_t>(source, target, count);
  }
}

/// From `compute_type(to)`, to a narrower type.
void narrow(const void* source, DType to, void* target, Index count) {
  switch (to) {
    case DType::int16:
    case DType::uint16: return cast<std::int32_t, std::uint16_t>(source, target, count);
    case DType::uint32: return cast<std::int64_t, std::uint32_t>(source, target, count);
    case DType::float16:
      return map<float, Float16>(source, target, count, [](float x) { return Float16::narrow(x); });
    case DType::bfloat16:
      return map<float, BFloat16>(source, target, count,
                                  [](float x) { return BFloat16::narrow(x); });
    default: return cast<std::int32_t, std::uint8_t>(source, target, count);
  }
}

/// The common conversions that a compiler would vectorise badly, or only in two passes. Gives how
/// many elements it has done.
Index convert_directly(DType from, const void* source, DType to, void* target, Index count) {
  using simd::I32;
  constexpr Index kLanes = simd::kLanes<float>;
  const auto* floats = static_cast<const float*>(source);
  if (size_of(from) == 1 && size_of(to) == 1) {
    const bool tests = to == DType::boolean;
    if (tests)
      map<std::uint8_t, std::uint8_t>(source, target, count, [](auto x) { return x != 0; });
    if (!tests) std::memcpy(target, source, count);
    return count;
  }
  Index done = 0;
  if (to == DType::boolean && (from == DType::float32 || from == DType::int32)) {
    const I32 significant = simd::splat(from == DType::float32 ? INT32_MAX : -1);
    for (; done + 4 * kLanes <= count; done += 4 * kLanes) {
      const auto is_zero = [&](int v) {
        return ((I32)simd::load(floats + done + v * kLanes) & significant) == 0;
      };
      const auto masks = (simd::Vector<std::int8_t>)simd::narrow_to_bytes(is_zero(0), is_zero(1),
                                                                          is_zero(2), is_zero(3));
      simd::store(static_cast<std::int8_t*>(target) + done, masks + 1);
    }
  } else if (from == DType::float32 && to == DType::int64) {
    using Wide = simd::Vector<std::int64_t, 2 * simd::kVectorBytes>;
    for (; done + kLanes <= count; done += kLanes) {
      const simd::F32 values = simd::load(floats + done);
      if (simd::any(simd::abs(values) >= simd::constant<0x1p31F>())) break;
      const Wide whole = __builtin_convertvector(simd::truncate(values), Wide);
      std::memcpy(static_cast<std::int64_t*>(target) + done, &whole, sizeof whole);
    }
  } else if (to == DType::float32 && (from == DType::boolean || from == DType::uint8)) {
    for (; done + kLanes <= count; done += kLanes) {
      const auto bytes = simd::load<kLanes>(static_cast<const std::uint8_t*>(source) + done);
      simd::store(static_cast<float*>(target) + done,
                  simd::to_float(__builtin_convertvector(bytes, I32)));
    }
  }
  return done;
}

/// Rounds to odd, after which rounding again to 16 bits gives the same as rounding once.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || value != value) return nearest;
  const std::uint32_t overshoot = std::abs(nearest) > std::abs(value) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - overshoot) | 1U);
}

/// From a compute type to bool, or to `compute_type(to)`.
void convert_wide(DType from, const void* source, DType to, void* target, Index count) {
  with_compute_type(from, [&]<class From>(From) {
    if (to == DType::boolean) {
      map<From, std::uint8_t>(source, target, count, [](From value) { return value != 0; });
    } else if (from == DType::float32 && compute_type(to) == DType::int32) {
      simd::transform(
          static_cast<float*>(target), count,
          [](simd::F32 x) { return (simd::F32)simd::truncate(x); },
          static_cast<const float*>(source));
    } else if (from == DType::float64 && is_floating(to) && size_of(to) == 2) {
      map<double, float>(source, target, count, round_to_odd);
    } else {
      with_compute_type(to, [&]<class To>(To) { cast<From, To>(source, target, count); });
    }
  });
}

}  // namespace

void convert(DType from, const void* source, DType to, void* target, Index count) {
  const DType wide_from = compute_type(from);
  const bool widens = wide_from != from;
  const bool narrows = to != DType::boolean && compute_type(to) != to;
  const bool crosses = to == DType::boolean || wide_from != compute_type(to);
  if (from == to) {
    std::memcpy(target, source, count * size_of(to));
    return;
  }
  constexpr Index kBlock = 512;
  std::array<double, kBlock> first;
  std::array<double, kBlock> second;
  for (Index done = convert_directly(from, source, to, target, count); done < count;
       done += kBlock) {
    const Index length = std::min(kBlock, count - done);
    const void* values = static_cast<const std::byte*>(source) + done * size_of(from);
    void* out = static_cast<std::byte*>(target) + done * size_of(to);
    if (widens) {
      void* next = crosses || narrows ? first.data() : out;
      widen(from, values, next, length);
      values = next;
    }
    if (crosses) {
      void* next = narrows ? second.data() : out;
      convert_wide(wide_from, values, to, next, length);
      values = next;
    }
    if (narrows) narrow(values, to, out, length);
  }
}

}  // namespace fourlane::kernels
