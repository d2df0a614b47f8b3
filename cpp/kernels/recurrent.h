#pragma once

// The cells of recurrent layers, for one step of one sequence.

#include <array>

#include "core/dims.h"

namespace fourlane::kernels {

/// Where each gate lies, in widths: input, forget, candidate and output for an LSTM; reset, update
/// and candidate for a GRU.
using GateOrder = std::array<int, 4>;

/// `inputs` and `gates` are the projections of the step's input and of the hidden state.
/// The state is updated in place.
void lstm_cell(Index width, const GateOrder& order, const float* inputs, const float* gates,
               float* hidden, float* cell);
void gru_cell(Index width, const GateOrder& order, const float* inputs, const float* gates,
              float* hidden);
void plain_cell(Index width, const float* inputs, const float* gates, float* hidden);

/// The halves of a GRU that resets the state before projecting it to `recalled`.
void reset_state(Index width, const GateOrder& order, const float* inputs, const float* gates,
                 const float* hidden, float* out);
void update_state(Index width, const GateOrder& order, const float* inputs, const float* gates,
                  const float* recalled, float* hidden);

}  // namespace fourlane::kernels
