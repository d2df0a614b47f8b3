#pragma once

// Makes an op's record from a function on vectors. The function is instantiated for each compute
// type that it accepts, and the dtype rule must not let any other through.

#include <type_traits>

#include "ops/elementwise.h"
#include "ops/rules.h"
#include "simd/simd.h"

namespace fourlane::ops {

template <class T, int Arity, class Function>
void dense_loop(void* out, Index count, const void* a, const void* b, const void* c) {
  const auto run = [&](auto... operands) {
    simd::transform(static_cast<T*>(out), count, Function{}, static_cast<const T*>(operands)...);
  };
  if constexpr (Arity == 1) run(a);
  if constexpr (Arity == 2) run(a, b);
  if constexpr (Arity == 3) run(a, b, c);
}

template <class Function, int Arity, class V>
inline constexpr bool kAccepts = Arity == 1   ? std::is_invocable_v<Function, V>
                                 : Arity == 2 ? std::is_invocable_v<Function, V, V>
                                              : std::is_invocable_v<Function, V, V, V>;

template <class Function, int Arity, int Cost>
inline constexpr Elementwise kLoops = [] {
  Elementwise result{{}, 0.4 * Cost};
  const auto add = [&]<class T>(T) {
    if constexpr (kAccepts<Function, Arity, simd::Vector<T>>) {
      result.loops[static_cast<std::size_t>(dtype_of<T>())] = dense_loop<T, Arity, Function>;
    }
  };
  add(float{});
  add(double{});
  add(std::int32_t{});
  add(std::int64_t{});
  add(std::uint64_t{});
  return result;
}();

/// `Cost` is the time per element, relative to an addition.
template <int Arity, int Cost = 1, class Function>
consteval Op elementwise(const char* name, DType (*dtype)(const Operands&), Function /*function*/,
                         GradientRule gradient = nullptr) {
  return {.name = name,
          .required_inputs = Arity,
          .max_inputs = Arity,
          .dtype = dtype,
          .shape = rules::broadcast_all,
          .run = run_elementwise,
          .gradient = gradient,
          .elementwise = &kLoops<Function, Arity, Cost>};
}

/// 1 where the mask is set and 0 elsewhere: how a loop gives a bool.
template <class V, class Mask>
FOURLANE_INLINE V truth(Mask mask) {
  return (V)(mask & (Mask)simd::splat(simd::Lane<V>{1}));
}

}  // namespace fourlane::ops
