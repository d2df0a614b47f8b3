#include "ops/sequence.h"

#include <cmath>
#include <vector>

#include <numbers>
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/arranging.h"
#include "ops/creation.h"
#include "ops/matmul.h"
#include "ops/observer.h"
#include "ops/packing.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/trigonometry.h"
#include "ops/unary.h"

namespace fourlane::ops {
namespace {

enum RecurrentInput : std::uint8_t { kInputs, kWeight, kBias, kHidden, kCell };

template <int Gates>
Shape recurrent_shape(const Operands& operands) {
  constexpr bool kHasCell = Gates == 4;
  if (!operands.has(kHidden) || operands.has(kCell) != kHasCell)
    fail(ErrorCode::invalid_argument, "the initial state is missing");
  const Shape inputs = operands.shape(kInputs);
  const Shape weight = operands.shape(kWeight);
  const Shape hidden = operands.shape(kHidden);
  const auto matches = [](const Shape& a, const Shape& b) {
    return std::ranges::equal(a, b, [](Dim x, Dim y) { return !differ(x, y); });
  };
  if (inputs.size() != 3 || weight.size() != 2 || !matches(weight, {inputs[2], weight[1]}) ||
      differ(inputs[2], weight[1] * Gates) || !matches(hidden, {inputs[1], weight[1]}) ||
      (kHasCell && !matches(operands.shape(kCell), hidden))) {
    fail(ErrorCode::shape_mismatch, "inputs {}, weight {} and state {} do not fit together",
         {inputs, weight, hidden});
  }
  return {inputs[0] + (kHasCell ? 1 : 0), inputs[1], weight[1]};
}

/// The hidden weight as a right operand, packed once if nothing needs to see its uses.
Tensor step_weight(const Call& call) {
  const Tensor weight = transpose(call[kWeight]);
  const bool packs =
      !Observer::is_any_active() && call.dtype == DType::float32 && call[kInputs].shape()[0] > 3;
  return packs ? pack_weight(weight) : weight;
}

Tensor gate(const Tensor& gates, Index width, Index first, Index count = 1) {
  return slice(gates, 1, first * width, (first + count) * width);
}

Tensor run_lstm(const Call& call) {
  const Tensor weight = step_weight(call);
  const Index width = call.shape[2];
  Tensor hidden = call[kHidden];
  Tensor cell = call[kCell];
  std::vector<Tensor> states;
  for (Index step = 0; step < call[kInputs].shape()[0]; ++step) {
    const Tensor input = select(call[kInputs], 0, step);
    const Tensor gates =
        apply(kLinear, {&hidden, &weight, call.has(kBias) ? &call[kBias] : nullptr, &input});
    const Tensor openings = sigmoid(gate(gates, width, 0, 2));
    cell = multiply_add(gate(openings, width, 1), cell,
                        gate(openings, width, 0) * tanh(gate(gates, width, 2)));
    hidden = sigmoid(gate(gates, width, 3)) * tanh(cell);
    states.push_back(hidden);
  }
  states.push_back(cell);
  return stack(states);
}

Tensor run_gru(const Call& call) {
  const Tensor weight = step_weight(call);
  const Index width = call.shape[2];
  Tensor hidden = call[kHidden];
  std::vector<Tensor> states;
  for (Index step = 0; step < call.shape[0]; ++step) {
    const Tensor input = select(call[kInputs], 0, step);
    const Tensor gates =
        apply(kLinear, {&hidden, &weight, call.has(kBias) ? &call[kBias] : nullptr});
    const Tensor openings = sigmoid(gate(input, width, 0, 2) + gate(gates, width, 0, 2));
    const Tensor candidate =
        tanh(multiply_add(gate(openings, width, 0), gate(gates, width, 2), gate(input, width, 2)));
    hidden = lerp(candidate, hidden, gate(openings, width, 1));
    states.push_back(hidden);
  }
  return states.empty() ? zeros(call.shape, call.dtype) : stack(states);
}

Shape rotated_shape(const Operands& operands) {
  const Shape x = operands.shape(0);
  const Shape table = operands.shape(1);
  if (x.empty() || table.empty() || differ(min(table.back() * 2, x.back()), table.back() * 2)) {
    fail(ErrorCode::shape_mismatch, "the tables {} are too wide for {}", {table, x});
  }
  return x;
}

Tensor rotated(const Call& call) {
  const Tensor& x = call[0];
  const Index pairs = call[1].shape().back();
  const bool interleaved = call.attributes.flag(0);
  const Tensor first = interleaved ? slice(x, -1, 0, 2 * pairs, 2) : slice(x, -1, 0, pairs);
  const Tensor second =
      interleaved ? slice(x, -1, 1, 2 * pairs, 2) : slice(x, -1, pairs, 2 * pairs);
  std::vector parts{multiply_add(second, -call[2], first * call[1]),
                    multiply_add(first, call[2], second * call[1])};
  if (parts[0].shape() != first.shape())
    fail(ErrorCode::shape_mismatch, "the tables {} do not fit {}", {call[1].shape(), x.shape()});
  if (interleaved) {
    Dims shape = call.shape;
    shape.back() = 2 * pairs;
    parts = {reshape(stack(parts, -1), shape)};
  }
  if (2 * pairs < call.shape.back()) parts.push_back(slice(x, -1, 2 * pairs, call.shape.back()));
  return parts.size() == 1 ? parts[0] : concat(parts, -1);
}

/// Angles are float64, since a late position would lose its fraction in float32.
Tensor rotary_embedding(const Call& call) {
  const Index width = call.attributes.integer(3);
  if (call[0].rank() < 2 || width < 0 || width % 2 != 0) {
    fail(ErrorCode::shape_mismatch,
         "needs [..., positions, width] and an even number of features to turn, not {} and {}",
         {call.shape, width});
  }
  const Tensor positions =
      call.has(1) ? cast(call[1], DType::float64) : arange(call.shape.back(1), DType::float64);
  const Tensor frequencies =
      pow(Tensor::scalar(call.attributes.real(1), DType::float64),
          arange(width / 2, DType::float64) / (static_cast<double>(width) / -2));
  Tensor angles = unsqueeze(positions + call.attributes.real(2), {-1}) * frequencies;
  if (call.dtype != DType::float64) {
    constexpr double kTurn = 2 * std::numbers::pi;
    angles = cast(angles - round(angles / kTurn) * kTurn, DType::float32);
  }
  return apply_all(kRotate, {call[0], cos(angles), sin(angles)}, {call.attributes.flag(0)});
}

}  // namespace

constexpr Op kLstm = composite<run_lstm>("lstm", 2, 5, rules::floating, recurrent_shape<4>);
constexpr Op kGru = composite<run_gru>("gru", 2, 4, rules::floating, recurrent_shape<3>);
constexpr Op kRotate = composite<rotated>("rotate", 3, 3, rules::first_floating, rotated_shape);
constexpr Op kRotary =
    composite<rotary_embedding>("rotary", 1, 2, rules::first_floating, rules::first_shape);

Family sequence_family() {
  static constexpr std::array kOps{&kLstm, &kGru, &kRotate, &kRotary};
  return kOps;
}

}  // namespace fourlane::ops
