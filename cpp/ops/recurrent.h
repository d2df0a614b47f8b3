#pragma once

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (inputs, weight, bias?, hidden, cell?, lengths?, recall?): an LSTM if it has a cell, and
/// otherwise a GRU.
/// `inputs` is [steps, batch, gates], already projected; the weight, [width, gates], and the bias
/// are those of the hidden state. Gives [steps + 1 or 2, batch, width]: every hidden state, then
/// the last cell state if any, then the last hidden state. Past its length, a sequence keeps its
/// state and gives zeros.
/// `recall`, [width, width], projects the state of a GRU that resets it first; the weight then
/// lacks the candidate's gate. Attributes: whether it runs backward; whether the gates are in
/// ONNX's order, not PyTorch's; whether it is a plain layer of one tanh instead.
extern const Op kRecurrence;

/// (inputs, weight, bias?, hidden, cell?), with PyTorch's order of gates and a weight of
/// [gates, width]. A GRU gives every hidden state. An LSTM adds its last cell state as one more
/// step.
extern const Op kLstm, kGru;

}  // namespace ops

inline Tensor lstm(const Tensor& inputs, const Tensor& weight, const Tensor& bias,
                   const Tensor& hidden, const Tensor& cell) {
  return apply(ops::kLstm, {&inputs, &weight, optional(bias), &hidden, &cell});
}

inline Tensor gru(const Tensor& inputs, const Tensor& weight, const Tensor& bias,
                  const Tensor& hidden) {
  return apply(ops::kGru, {&inputs, &weight, optional(bias), &hidden});
}

}  // namespace fourlane
