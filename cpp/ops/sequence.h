#pragma once

// Layers for sequences, other than attention.

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (inputs, weight, bias?, hidden, cell?), with PyTorch's order of gates. `inputs` is
/// [steps, batch, gates], already projected; the weight and bias are those of the hidden state.
/// A GRU gives every hidden state, [steps, batch, width]. An LSTM adds its last cell state as one
/// more step.
extern const Op kLstm, kGru;

/// (x, cosines, sines). Turns pairs of the first features of `x`, as many as the tables have
/// columns. Attribute: whether the pairs are neighbours, rather than half the span apart.
extern const Op kRotate;

/// (x, positions?). Rotary embedding of [..., positions, width].
/// Attributes: that of `kRotate`; the base; what to add to the positions; how many features turn.
extern const Op kRotary;

}  // namespace ops

inline Tensor lstm(const Tensor& inputs, const Tensor& weight, const Tensor& bias,
                   const Tensor& hidden, const Tensor& cell) {
  return apply(ops::kLstm, {&inputs, &weight, optional(bias), &hidden, &cell});
}

inline Tensor gru(const Tensor& inputs, const Tensor& weight, const Tensor& bias,
                  const Tensor& hidden) {
  return apply(ops::kGru, {&inputs, &weight, optional(bias), &hidden});
}

inline Tensor rotary(const Tensor& x, Index offset = 0, double base = 10000,
                     bool interleaved = false) {
  return apply(ops::kRotary, {&x},
               {interleaved, base, offset, x.rank() > 0 ? x.shape().back() : 0});
}

}  // namespace fourlane
