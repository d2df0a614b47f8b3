#include "kernels/recurrent.h"

#include "kernels/math.h"
#include "simd/simd.h"

namespace fourlane::kernels {

using simd::F32;
using simd::multiply_add;

void lstm_cell(Index width, const GateOrder& order, const float* inputs, const float* gates,
               float* hidden, float* cell) {
  simd::for_each_vector<float>(width, [&](auto load, auto store) {
    const auto gate = [&](int index) {
      return load(inputs + order[index] * width) + load(gates + order[index] * width);
    };
    const F32 next = multiply_add(math::sigmoid(gate(1)), load(cell),
                                  math::sigmoid(gate(0)) * math::tanh(gate(2)));
    store(cell, next);
    store(hidden, math::sigmoid(gate(3)) * math::tanh(next));
  });
}

void gru_cell(Index width, const GateOrder& order, const float* inputs, const float* gates,
              float* hidden) {
  simd::for_each_vector<float>(width, [&](auto load, auto store) {
    const auto gate = [&](const float* all, int index) { return load(all + order[index] * width); };
    const F32 reset = math::sigmoid(gate(inputs, 0) + gate(gates, 0));
    const F32 update = math::sigmoid(gate(inputs, 1) + gate(gates, 1));
    const F32 candidate = math::tanh(multiply_add(reset, gate(gates, 2), gate(inputs, 2)));
    store(hidden, multiply_add(update, load(hidden) - candidate, candidate));
  });
}

void plain_cell(Index width, const float* inputs, const float* gates, float* hidden) {
  simd::transform(hidden, width, [](F32 a, F32 b) { return math::tanh(a + b); }, inputs, gates);
}

void reset_state(Index width, const GateOrder& order, const float* inputs, const float* gates,
                 const float* hidden, float* out) {
  simd::transform(
      out, width, [](F32 a, F32 b, F32 state) { return math::sigmoid(a + b) * state; },
      inputs + order[0] * width, gates + order[0] * width, hidden);
}

void update_state(Index width, const GateOrder& order, const float* inputs, const float* gates,
                  const float* recalled, float* hidden) {
  simd::for_each_vector<float>(width, [&](auto load, auto store) {
    const F32 update =
        math::sigmoid(load(inputs + order[1] * width) + load(gates + order[1] * width));
    const F32 candidate = math::tanh(load(inputs + order[2] * width) + load(recalled));
    store(hidden, multiply_add(update, load(hidden) - candidate, candidate));
  });
}

}  // namespace fourlane::kernels
