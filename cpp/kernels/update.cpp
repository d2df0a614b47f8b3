#include "kernels/update.h"

#include <cmath>
#include <limits>

#include "core/thread_pool.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

/// The averages of a gradient that stays zero decay to subnormals, which are slow to multiply.
template <class V>
FOURLANE_INLINE V flushed(V x) {
  return simd::abs(x) < std::numeric_limits<simd::Lane<V>>::min() * 1024 ? V{} : x;
}

template <class T>
void update_range(const UpdateSettings& settings, Index count, T* parameter, const T* gradient,
                  T* first, T* second) {
  using V = simd::Vector<T>;
  using simd::multiply_add;
  const auto number = [](double value) { return simd::splat(static_cast<T>(value)); };
  const bool is_decoupled = settings.rule == UpdateRule::adam_w;
  const bool adds_decay = !is_decoupled && settings.weight_decay != 0;
  const V decay = number(is_decoupled ? 1 - settings.learning_rate * settings.weight_decay
                                      : settings.weight_decay);
  const V momentum = number(settings.momentum);
  const V epsilon = number(settings.epsilon);
  // Moves the parameter against `direction(gradient, load, store)`.
  const auto descend = [&](double learning_rate, const auto& direction) {
    const V rate = number(-learning_rate);
    simd::for_each_vector<T>(count, [&](auto load, auto store) {
      const V value = load(parameter);
      const V slope = adds_decay ? multiply_add(value, decay, load(gradient)) : load(gradient);
      store(parameter, multiply_add(direction(slope, load, store), rate,
                                    is_decoupled ? value * decay : value));
    });
  };

  if (settings.rule == UpdateRule::adagrad) {
    descend(settings.learning_rate, [&](V slope, auto load, auto store) {
      const V squares = multiply_add(slope, slope, load(first));
      store(first, squares);
      return slope / (simd::sqrt(squares) + epsilon);
    });
  } else if (settings.rule == UpdateRule::adam || is_decoupled) {
    const V fresh = number(1 - settings.momentum);
    const V beta = number(settings.second_beta);
    const V fresh_square = number(1 - settings.second_beta);
    const double correction = std::sqrt(1 - std::pow(settings.second_beta, settings.step));
    const V floor = number(settings.epsilon * correction);
    descend(settings.learning_rate * correction / (1 - std::pow(settings.momentum, settings.step)),
            [&](V slope, auto load, auto store) {
              const V mean = flushed(multiply_add(load(first), momentum, slope * fresh));
              const V square =
                  flushed(multiply_add(load(second), beta, slope * slope * fresh_square));
              store(first, mean);
              store(second, square);
              return mean / (simd::sqrt(square) + floor);
            });
  } else {
    const bool looks_ahead = settings.rule == UpdateRule::nesterov;
    descend(settings.learning_rate, [&](V slope, auto load, auto store) {
      if (first == nullptr) return slope;
      const V velocity = flushed(multiply_add(load(first), momentum, slope));
      store(first, velocity);
      return looks_ahead ? multiply_add(velocity, momentum, slope) : velocity;
    });
  }
}

}  // namespace

template <class T>
void update(const UpdateSettings& settings, Index count, T* parameter, const T* gradient,
            std::array<T*, 2> state) {
  parallel_ranges(count, state[0] != nullptr ? 2 : 0.5, [&](Index begin, Index end) {
    const auto part = [&](T* array) { return array != nullptr ? array + begin : nullptr; };
    update_range(settings, end - begin, parameter + begin, gradient + begin, part(state[0]),
                 part(state[1]));
  });
}

template void update(const UpdateSettings&, Index, float*, const float*, std::array<float*, 2>);
template void update(const UpdateSettings&, Index, double*, const double*, std::array<double*, 2>);

}  // namespace fourlane::kernels
