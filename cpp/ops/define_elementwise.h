#pragma once

// Makes an op's record from a function on vectors. The function is instantiated for each compute
// type that it accepts, and the dtype rule must not let any other through.

#include <type_traits>

#include <array>
#include "ops/elementwise.h"
#include "ops/rules.h"
#include "simd/simd.h"

namespace fourlane::ops {

/// Runs the last few elements through the same vector code, by way of padded copies.
template <class T>
[[gnu::noinline]] void run_tail(kernels::BlockFunction loop, T* out, Index count, const T* a,
                                const T* b, const T* c) {
  std::array vectors{simd::load_tail(a, count), simd::load_tail(b, count),
                     simd::load_tail(c, count)};
  loop(vectors.data(), simd::kLanes<T>, vectors.data(), &vectors[1], &vectors[2], 0);
  simd::store_tail(out, vectors[0], count);
}

/// Takes `Unroll` vectors at a time for as long as it can.
template <class T, int Arity, int Unroll, class Function>
void dense_loop(void* out, Index count, const void* a, const void* b, const void* c,
                unsigned repeated) {
  constexpr Index kLanes = simd::kLanes<T>;
  static_assert(Unroll * simd::kVectorBytes <= kernels::kRepeatedBytes);
  T* target = static_cast<T*>(out);
  std::array operands{static_cast<const T*>(a), static_cast<const T*>(b), static_cast<const T*>(c)};
  const auto run = [&]<int Vectors>() {
    const auto step = [&](int operand) {
      return ((repeated >> operand) & 1U) != 0 ? 0 : Vectors * kLanes;
    };
    const std::array steps{step(0), step(1), step(2)};
    for (; count >= Vectors * kLanes; count -= Vectors * kLanes, target += Vectors * kLanes) {
      // A store in between would make each vector load the function's constants anew.
      std::array<simd::Vector<T>, Vectors> results;
      simd::unroll<Vectors>([&](int v) {
        const auto read = [&](int operand) { return simd::load(operands[operand] + v * kLanes); };
        if constexpr (Arity == 1) results[v] = Function{}(read(0));
        if constexpr (Arity == 2) results[v] = Function{}(read(0), read(1));
        if constexpr (Arity == 3) results[v] = Function{}(read(0), read(1), read(2));
      });
      simd::unroll<Vectors>([&](int v) { simd::store(target + v * kLanes, results[v]); });
      simd::unroll<Arity>([&](int operand) { operands[operand] += steps[operand]; });
    }
  };
  if constexpr (Unroll > 1 && Arity > 1) {
    // Single values after the first operand stay in registers.
    if ((repeated & ((1U << Arity) - 1)) == (1U << Arity) - 2) {
      const auto second = simd::load(operands[1]);
      const auto last = simd::load(operands[Arity - 1]);
      for (; count >= Unroll * kLanes; count -= Unroll * kLanes) {
        simd::unroll<Unroll>([&](int v) {
          const auto x = simd::load(operands[0] + v * kLanes);
          if constexpr (Arity == 2) simd::store(target + v * kLanes, Function{}(x, last));
          if constexpr (Arity == 3) simd::store(target + v * kLanes, Function{}(x, second, last));
        });
        target += Unroll * kLanes;
        operands[0] += Unroll * kLanes;
      }
    }
  }
  if constexpr (Unroll > 1) run.template operator()<Unroll>();
  run.template operator()<1>();
  if (count > 0)
    run_tail(dense_loop<T, Arity, Unroll, Function>, target, count, operands[0],
             operands[Arity / 2], operands[Arity - 1]);
}

template <class Function, int Arity, class V>
inline constexpr bool kAccepts = Arity == 1   ? std::is_invocable_v<Function, V>
                                 : Arity == 2 ? std::is_invocable_v<Function, V, V>
                                              : std::is_invocable_v<Function, V, V, V>;

/// For float32. Long functions gain too little to repay their size.
constexpr int vectors_at_once(int arity, int cost) {
  if (cost == 1) return 4;
  return arity == 1 && cost <= 6 ? 2 : 1;
}

template <class Function, int Arity, int Cost, bool HasByteLoop>
inline constexpr Elementwise kLoops = [] {
  Elementwise result{{}, 0.4 * Cost};
  const auto add = [&]<class T>(T) {
    if constexpr (kAccepts<Function, Arity, simd::Vector<T>>) {
      constexpr int kUnroll =
          std::is_same_v<T, float> || sizeof(T) == 1 ? vectors_at_once(Arity, Cost) : 1;
      result.loops[static_cast<std::size_t>(dtype_of<T>())] =
          dense_loop<T, Arity, kUnroll, Function>;
    }
  };
  add(float{});
  add(double{});
  add(std::int32_t{});
  add(std::int64_t{});
  add(std::uint64_t{});
  if constexpr (HasByteLoop) add(std::uint8_t{});
  return result;
}();

consteval Op from_loops(const char* name, int arity, DType (*dtype)(const Operands&),
                        const Elementwise& loops, GradientRule gradient) {
  return {.name = name,
          .required_inputs = arity,
          .max_inputs = arity,
          .dtype = dtype,
          .shape = rules::broadcast_all,
          .run = run_elementwise,
          .gradient = gradient,
          .elementwise = &loops};
}

/// `Cost` is the time per element, relative to an addition.
template <int Arity, int Cost = 1, bool HasByteLoop = false, class Function>
consteval Op elementwise(const char* name, DType (*dtype)(const Operands&), Function /*function*/,
                         GradientRule gradient = nullptr) {
  return from_loops(name, Arity, dtype, kLoops<Function, Arity, Cost, HasByteLoop>, gradient);
}

/// The same for a cheap function that is common on images and masks: uint8 and bool are not
/// widened.
template <int Arity, class Function>
consteval Op bytewise(const char* name, DType (*dtype)(const Operands&), Function function,
                      GradientRule gradient = nullptr) {
  return elementwise<Arity, 1, true>(name, dtype, function, gradient);
}

/// 1 where the mask is set and 0 elsewhere: how a loop gives a bool.
template <class V, class Mask>
FOURLANE_INLINE V truth(Mask mask) {
  return (V)(mask & (Mask)simd::splat(simd::Lane<V>{1}));
}

}  // namespace fourlane::ops
