#include "ops/recurrent.h"

#include <optional>
#include <vector>

#include "kernels/gemm.h"
#include "kernels/recurrent.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/arranging.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/packing.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"

namespace fourlane::ops {
namespace {

enum RecurrentInput : std::uint8_t { kInputs, kWeight, kBias, kHidden, kCell, kLengths, kRecall };

bool is_plain(const Attributes& attributes) { return attributes.flag(2); }

DType recurrence_dtype(const Operands& operands) {
  if (operands.has(kLengths) && !is_integer(operands.dtype(kLengths)))
    fail(ErrorCode::dtype_mismatch, "lengths must be integers, not {}", {operands.dtype(kLengths)});
  return rules::floating_before(operands, kLengths);
}

Shape recurrence_shape(const Operands& operands) {
  if (!operands.has(kHidden)) fail(ErrorCode::invalid_argument, "the initial state is missing");
  const bool has_cell = operands.has(kCell);
  const Shape inputs = operands.shape(kInputs);
  const Shape weight = operands.shape(kWeight);
  const auto has_shape = [&](int input, const Shape& shape) {
    return !operands.has(input) || std::ranges::equal(operands.shape(input), shape,
                                                      [](Dim x, Dim y) { return !differ(x, y); });
  };
  const int gates = has_cell ? 4 : is_plain(operands.attributes) ? 1 : 3;
  const bool recalls = operands.has(kRecall);
  if (inputs.size() != 3 || weight.size() != 2 || differ(inputs[2], weight[0] * gates) ||
      differ(weight[1], weight[0] * (recalls ? 2 : gates)) || (recalls && gates != 3) ||
      !has_shape(kRecall, {weight[0], weight[0]}) || !has_shape(kHidden, {inputs[1], weight[0]}) ||
      !has_shape(kCell, {inputs[1], weight[0]}) || !has_shape(kBias, {weight[1]}) ||
      !has_shape(kLengths, {inputs[1]})) {
    fail(ErrorCode::shape_mismatch, "inputs {}, weight {} and state {} do not fit together",
         {inputs, weight, operands.shape(kHidden)});
  }
  return {inputs[0] + (has_cell ? 2 : 1), inputs[1], weight[0]};
}

kernels::GateOrder gate_order(const Call& call) {
  if (!call.attributes.flag(1)) return {0, 1, 2, 3};
  return call.has(kCell) ? kernels::GateOrder{0, 2, 3, 1} : kernels::GateOrder{1, 0, 2};
}

Index step_at(const Call& call, Index turn) {
  return call.attributes.flag(0) ? call[kInputs].shape()[0] - 1 - turn : turn;
}

Tensor decompose_recurrence(const Call& call) {
  const Index width = call.shape[2];
  const kernels::GateOrder order = gate_order(call);
  const auto gate = [&](const Tensor& all, int index) {
    return slice(all, 1, order[index] * std::int64_t{width},
                 (order[index] + 1) * std::int64_t{width});
  };
  Tensor hidden = call[kHidden];
  Tensor cell = call.has(kCell) ? call[kCell] : Tensor();
  std::vector<Tensor> states(call[kInputs].shape()[0]);
  for (Index turn = 0; turn < std::ssize(states); ++turn) {
    const Index step = step_at(call, turn);
    const Tensor is_live = call.has(kLengths)
                               ? gt(unsqueeze(call[kLengths], {1}), static_cast<double>(step))
                               : Tensor();
    const auto if_live = [&](const Tensor& next, Operand otherwise) {
      return is_live ? where(is_live, next, otherwise) : next;
    };
    const Tensor input = select(call[kInputs], 0, step);
    const Tensor projected =
        apply(kLinear, {&hidden, &call[kWeight], call.has(kBias) ? &call[kBias] : nullptr});
    const Tensor gates = slice(input, 1, 0, projected.shape()[1]) + projected;
    const auto opening = [&](int index) { return sigmoid(gate(gates, index)); };
    if (cell) {
      cell = if_live(multiply_add(opening(1), cell, opening(0) * tanh(gate(gates, 2))), cell);
      hidden = if_live(opening(3) * tanh(cell), hidden);
    } else if (is_plain(call.attributes)) {
      hidden = if_live(tanh(gates), hidden);
    } else {
      const Tensor candidate =
          tanh(call.has(kRecall) ? matmul(opening(0) * hidden, call[kRecall]) + gate(input, 2)
                                 : multiply_add(opening(0), gate(projected, 2), gate(input, 2)));
      hidden = if_live(lerp(candidate, hidden, opening(1)), hidden);
    }
    states[step] = if_live(hidden, 0);
  }
  if (cell) states.push_back(cell);
  states.push_back(hidden);
  return finish_composite(call, stack(states));
}

std::vector<std::int64_t> lengths_of(const Call& call) {
  const Index steps = call[kInputs].shape()[0];
  std::vector<std::int64_t> lengths(call.shape[1], steps);
  if (call.has(kLengths)) lengths = call[kLengths].to_vector<std::int64_t>();
  for (const std::int64_t length : lengths) {
    if (length < 0 || length > steps)
      fail(ErrorCode::invalid_argument, "a length of {} does not fit {} steps", {length, steps});
  }
  return lengths;
}

/// The product that each step repeats, arranged once.
class Projection {
 public:
  Projection(const Call& call, int input, const Tensor& state, const Tensor& bias)
      : weight_(call[input]),
        bias_(bias ? bias.dense(DType::float32) : bias),
        result_(Tensor::empty(DType::float32, {state.shape()[0], weight_.shape()[1]})) {
    constexpr Index kStepsThatRepayPacking = 4;
    if (weight_.layout() == Layout::strided) {
      const bool packs = call[kInputs].shape()[0] >= kStepsThatRepayPacking;
      weight_ = packs ? pack_weight(weight_) : weight_.as(DType::float32);
    }
    product_ = {.rows = state.shape()[0],
                .columns = weight_.shape()[1],
                .depth = state.shape()[1],
                .a = state.data<float>(),
                .a_stride = state.shape()[1],
                .b = {weight_.data(), weight_.strides()[0], weight_.strides()[1]},
                .b_layout = weight_.layout(),
                .c = result_.data<float>(),
                .c_stride = weight_.shape()[1],
                .epilogue = {.bias = bias_ ? bias_.data<float>() : nullptr}};
  }

  /// Projects what the state holds now.
  void run() const { kernels::gemm(product_); }
  const float* row(Index item) const { return product_.c + item * product_.c_stride; }

 private:
  Tensor weight_, bias_, result_;
  kernels::Gemm<float> product_;
};

Tensor run_recurrence(const Call& call) {
  const std::vector<std::int64_t> lengths = lengths_of(call);
  if (call.dtype == DType::float64) return decompose_recurrence(call);
  const Index steps = call[kInputs].shape()[0];
  const Index batch = call.shape[1];
  const Index width = call.shape[2];
  const Index gate_count = call[kInputs].shape()[2];
  const Tensor inputs = call[kInputs].dense(DType::float32);
  const kernels::GateOrder order = gate_order(call);

  // The state lives where the result ends.
  const Tensor out = Tensor::empty(DType::float32, call.shape);
  const auto initial = [&](int input, Index position) {
    Tensor state = out.view({batch, width}, {width, 1}, position * batch * width);
    call[input].as(DType::float32).copy_to(state);
    return state;
  };
  const Tensor hidden = initial(kHidden, call.shape[0] - 1);
  const Tensor cell = call.has(kCell) ? initial(kCell, steps) : Tensor();
  const Projection gates(call, kWeight, hidden, call.has(kBias) ? call[kBias] : Tensor());
  // A GRU that resets its state first projects it a second time.
  const Tensor reset = call.has(kRecall) ? Tensor::empty(DType::float32, hidden.shape()) : Tensor();
  std::optional<Projection> recalled;
  if (reset) recalled.emplace(call, kRecall, reset, Tensor());

  auto* const states = hidden.data<float>();
  auto* const cells = cell ? cell.data<float>() : nullptr;
  auto* const resets = reset ? reset.data<float>() : nullptr;
  auto* const outputs = out.data<float>();
  const auto* const all_inputs = inputs.data<float>();
  for (Index turn = 0; turn < steps; ++turn) {
    const Index step = step_at(call, turn);
    const float* step_inputs = all_inputs + step * batch * gate_count;
    gates.run();
    if (recalled) {
      for (Index item = 0; item < batch; ++item) {
        kernels::reset_state(width, order, step_inputs + item * gate_count, gates.row(item),
                             states + item * width, resets + item * width);
      }
      recalled->run();
    }
    for (Index item = 0; item < batch; ++item) {
      float* target = outputs + (step * batch + item) * width;
      if (step >= lengths[item]) {
        std::fill_n(target, width, 0.0F);
        continue;
      }
      const float* input = step_inputs + item * gate_count;
      const float* projected = gates.row(item);
      float* state = states + item * width;
      if (cells != nullptr) {
        kernels::lstm_cell(width, order, input, projected, state, cells + item * width);
      } else if (recalled) {
        kernels::update_state(width, order, input, projected, recalled->row(item), state);
      } else if (gate_count == width) {
        kernels::plain_cell(width, input, projected, state);
      } else {
        kernels::gru_cell(width, order, input, projected, state);
      }
      std::copy_n(state, width, target);
    }
  }
  return out.as(call.dtype);
}

template <bool HasCell>
Tensor run_layer(const Call& call) {
  if (!call.has(kHidden) || call.has(kCell) != HasCell)
    fail(ErrorCode::invalid_argument, "the initial state is missing");
  const Tensor weight = transpose(call[kWeight]);
  std::vector<const Tensor*> inputs(call.inputs.begin(), call.inputs.end());
  inputs[kWeight] = &weight;
  return slice(fourlane::apply(kRecurrence, Inputs(inputs)), 0, 0, -1);
}

}  // namespace

constexpr Op kRecurrence{.name = "recurrence",
                         .required_inputs = 2,
                         .max_inputs = 7,
                         .dtype = recurrence_dtype,
                         .shape = recurrence_shape,
                         .run = run_recurrence,
                         .decompose = decompose_recurrence,
                         .packable_input = kWeight};
constexpr Op kLstm = composite<run_layer<true>>("lstm", 2, 5, rules::floating);
constexpr Op kGru = composite<run_layer<false>>("gru", 2, 4, rules::floating);

Family recurrent_family() {
  static constexpr std::array kOps{&kRecurrence, &kLstm, &kGru};
  return kOps;
}

}  // namespace fourlane::ops
