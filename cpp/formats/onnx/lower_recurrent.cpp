// LSTM, GRU and RNN. The usual forms become one fused op, and the rest a loop.

#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "formats/onnx/forms.h"
#include "formats/onnx/idioms.h"
#include "formats/onnx/schema.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/quantization.h"
#include "ops/recurrent.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

/// Each has the value of its number of gates.
enum class Cell : std::uint8_t { plain = 1, gru = 3, lstm = 4 };

enum RecurrentInput : std::uint8_t {
  kX,
  kInputWeight,
  kHiddenWeight,
  kBiases,
  kLengths,
  kInitialHidden,
  kInitialCell,
  kPeepholes,
  kInputScale,
  kInputZeroPoint,
  kHiddenScale,
  kHiddenZeroPoint,
};

struct ActivationKind {
  std::string_view name;
  /// Null for those that are several ops.
  const Op* op;
  int parameter_count = 0;
  /// NaN where the specification gives no default.
  std::array<double, 2> parameters{};
};

constexpr double kRequired = std::numeric_limits<double>::quiet_NaN();
constexpr ActivationKind kActivations[] = {
    {"sigmoid", &kSigmoid},
    {"tanh", &kTanh},
    {"relu", &kRelu},
    {"softplus", &kSoftplus},
    {"leakyrelu", &kLeakyRelu, 1, {0.01}},
    {"elu", &kElu, 1, {1}},
    {"softsign", nullptr},
    {"thresholdedrelu", nullptr, 1, {1}},
    {"affine", nullptr, 2, {kRequired, kRequired}},
    {"scaledtanh", nullptr, 2, {kRequired, kRequired}},
    {"hardsigmoid", nullptr, 2, {0.2, 0.5}},
};

Value* activate(NodeImport& node, const ActivationKind& kind, Value* x) {
  const auto number = [&](double value) { return number_like(node, x, value); };
  Value* alpha = number(kind.parameters[0]);
  Value* beta = number(kind.parameters[1]);
  if (kind.op != nullptr)
    return node.apply(*kind.op, kind.parameter_count == 0 ? Values{x} : Values{x, alpha});
  if (kind.name == "softsign")
    return node.apply(kDiv, {x, added(node, node.apply(kAbs, {x}), number(1))});
  if (kind.name == "thresholdedrelu")
    return node.apply(kWhere, {node.apply(kGt, {x, alpha}), x, number(0)});
  if (kind.name == "scaledtanh")
    return node.apply(kMul, {alpha, node.apply(kTanh, {node.apply(kMul, {x, beta})})});
  Value* line = node.apply(kMultiplyAdd, {x, alpha, beta});
  return kind.name == "affine" ? line : node.apply(kClip, {line, number(0), number(1)});
}

/// The functions that take an alpha or a beta use up those lists in order.
std::vector<ActivationKind> read_activations(NodeImport& node, const Message& names) {
  std::array<std::vector<float>, 2> lists;
  for (const int index : {0, 1}) {
    const Message* list = node.attribute(index == 0 ? "activation_alpha" : "activation_beta");
    if (list == nullptr) continue;
    const Storage values = list->fixed_width(AttributeProto::reals, 4);
    lists[index].assign(values.data<float>(), values.data<float>() + values.size() / 4);
  }
  std::vector<ActivationKind> kinds;
  for (const std::string_view name : names.texts(AttributeProto::texts)) {
    const auto* found = std::ranges::find_if(kActivations, [&](const ActivationKind& kind) {
      return std::ranges::equal(name, kind.name, [](char a, char b) { return (a | ' ') == b; });
    });
    if (found == std::end(kActivations))
      fail(ErrorCode::unsupported, "activation \"{}\" is not supported", {name});
    ActivationKind& kind = kinds.emplace_back(*found);
    for (int index = 0; index < kind.parameter_count; ++index) {
      if (!lists[index].empty()) {
        kind.parameters[index] = lists[index].front();
        lists[index].erase(lists[index].begin());
      }
      if (std::isnan(kind.parameters[index]))
        fail(ErrorCode::invalid_model, "activation \"{}\" needs an alpha and a beta", {name});
    }
  }
  return kinds;
}

/// One direction of a layer, with the steps before the batch.
struct Direction {
  bool is_backward = false;
  /// [steps, batch, gates], projected and with all the bias that can be added ahead.
  Value* inputs = nullptr;
  /// [width, gates], and the bias that must be added with that product.
  Value* weight = nullptr;
  Value* bias = nullptr;
  Value* peepholes = nullptr;
  /// The hidden state, and then an LSTM's cell.
  Values state;
  std::span<const ActivationKind> activations;
};

class Layer {
 public:
  Layer(NodeImport& node, Cell cell, bool is_quantized)
      : node_(node),
        cell_(cell),
        is_quantized_(is_quantized),
        is_batch_first_(!is_quantized && node.integer("layout", 0) != 0),
        width_(node.integer("hidden_size", 0)) {
    const std::optional<Shape>& shape = node.in(kHiddenWeight)->type.shape;
    const int width_axis = is_quantized ? 1 : 2;
    if (width_ == 0 && shape && shape->size() == 3 && (*shape)[width_axis].is_number())
      width_ = (*shape)[width_axis].value();
    if (width_ <= 0 || width_ > kMaxAxisSize)
      fail(ErrorCode::invalid_model, "hidden_size is missing or out of range");
  }

  void lower() {
    const int way = choice(node_, "direction", {"forward", "reverse", "bidirectional"});
    const int count = way == 2 ? 2 : 1;
    const std::vector<ActivationKind> usual = usual_activations();
    const Message* names = node_.attribute("activations");
    const std::vector<ActivationKind> named =
        names != nullptr ? read_activations(node_, *names) : usual;
    if (names != nullptr && named.size() < usual.size() * count)
      fail(ErrorCode::invalid_model, "there must be {} activations", {usual.size() * count});

    std::array<Values, 3> outputs;
    for (int index = 0; index < count; ++index) {
      Direction direction = prepare(index);
      direction.is_backward = index == 1 || way == 1;
      direction.activations =
          std::span(named).subspan(names != nullptr ? index * usual.size() : 0, usual.size());
      const bool fuses = !couples_gates_ && std::isinf(clip_) && direction.peepholes == nullptr &&
                         std::ranges::equal(direction.activations, usual, {}, &ActivationKind::op,
                                            &ActivationKind::op);
      const Values results = fuses ? run_fused(direction) : run_in_loop(direction);
      outputs[0].push_back(results[0]);
      // As in ONNX Runtime, an empty sequence ends in a state of zeros.
      for (std::size_t i = 1; i < results.size(); ++i)
        outputs[i].push_back(while_live(node_.integers({0}), results[i], zero()));
    }
    Value* all = stacked(node_, outputs[0], 1);
    node_.out(node_.like_input(is_batch_first_ ? permuted(node_, all, {2, 0, 1, 3}) : all));
    for (int index = 1; index < (cell_ == Cell::lstm ? 3 : 2); ++index)
      node_.out(node_.like_input(stacked(node_, outputs[index], is_batch_first_ ? 1 : 0)), index);
  }

 private:
  std::vector<ActivationKind> usual_activations() const {
    const ActivationKind& opening = kActivations[0];
    const ActivationKind& squashing = kActivations[1];
    if (cell_ == Cell::plain) return {squashing};
    if (cell_ == Cell::gru) return {opening, squashing};
    return {opening, squashing, squashing};
  }

  Value* wide_number(double value) {
    return node_.constant(Tensor::scalar(value, compute_type(node_.in(kX)->type.dtype)));
  }
  Value* zero() { return wide_number(0); }

  Direction prepare(int index) {
    const auto part = [&](int input) { return picked(node_, node_.in(input), 0, index); };
    Value* x = node_.widen(node_.in(kX));
    if (is_batch_first_) x = permuted(node_, x, {1, 0, 2});
    Direction direction;
    if (is_quantized_) {
      direction.inputs =
          quantized_product(node_, x, part(kInputWeight), part(kInputScale), part(kInputZeroPoint));
      // The hidden state is not quantised, which leaves it closer to the float model's.
      direction.weight = node_.apply(
          kDequantize, {part(kHiddenWeight), part(kHiddenScale), part(kHiddenZeroPoint)});
    } else {
      direction.inputs = node_.apply(kMatmul, {x, permuted(node_, part(kInputWeight), {1, 0})});
      direction.weight = permuted(node_, part(kHiddenWeight), {1, 0});
    }
    const std::int64_t gates = width_ * static_cast<int>(cell_);
    if (node_.optional_in(kBiases) != nullptr) {
      Value* both = reshaped(node_, node_.widen(part(kBiases)), {node_.integers({2, gates})});
      Value* early = picked(node_, both, 0, 0);
      direction.bias = picked(node_, both, 0, 1);
      if (!resets_late_) early = added(node_, early, std::exchange(direction.bias, nullptr));
      direction.inputs = added(node_, direction.inputs, early);
    }
    // The reshapes give a rank to what may have none yet, and check the sizes.
    direction.inputs = reshaped(node_, direction.inputs,
                                {node_.size(x, 0), node_.size(x, 1), node_.integers({gates})});
    Value* state_shape = node_.apply(kConcat, {node_.size(x, 1), node_.integers({width_})});
    for (int input = kInitialHidden; input <= (cell_ == Cell::lstm ? kInitialCell : kInitialHidden);
         ++input) {
      Value* given = node_.optional_in(input);
      direction.state.push_back(
          given == nullptr
              ? node_.apply(kExpand, {zero(), state_shape})
              : reshaped(node_, picked(node_, node_.widen(given), is_batch_first_ ? 1 : 0, index),
                         {state_shape}));
    }
    if (node_.optional_in(kPeepholes) != nullptr) direction.peepholes = part(kPeepholes);
    return direction;
  }

  /// `next` for the sequences that reach `step`.
  Value* while_live(Value* step, Value* next, Value* otherwise) {
    Value* lengths = node_.optional_in(kLengths);
    if (lengths == nullptr) return next;
    return node_.apply(
        kWhere, {node_.apply(kLt, {step, unsqueezed(node_, lengths, {1})}), next, otherwise});
  }

  /// Both of these give every hidden state, and then the last state.
  Values run_fused(const Direction& direction) {
    const bool has_cell = cell_ == Cell::lstm;
    constexpr bool kHasOnnxOrder = true;
    const bool resets_early = cell_ == Cell::gru && !resets_late_;
    const auto gates = [&](int first, int end) {
      return narrowed(node_, direction.weight, -1, first * width_, end * width_);
    };
    Value* all =
        node_.apply(kRecurrence,
                    {direction.inputs, resets_early ? gates(0, 2) : direction.weight,
                     direction.bias, direction.state[0], has_cell ? direction.state[1] : nullptr,
                     node_.optional_in(kLengths), resets_early ? gates(2, 3) : nullptr},
                    {direction.is_backward, kHasOnnxOrder, cell_ == Cell::plain});
    Values results{narrowed(node_, all, 0, 0, has_cell ? -2 : -1), picked(node_, all, 0, -1)};
    if (has_cell) results.push_back(picked(node_, all, 0, -2));
    return results;
  }

  Values run_in_loop(const Direction& direction) {
    Value* steps = node_.size(direction.inputs, 0);
    Value* last = reshaped(node_, added(node_, steps, node_.integers({-1})), {node_.integers({})});
    Values results = add_loop(node_, steps, direction.state, [&](Value* turn, const Values& state) {
      Value* step = direction.is_backward ? node_.apply(kSub, {last, turn}) : turn;
      Values next = advance(direction, node_.apply(kTake, {direction.inputs, step}), state);
      next.push_back(while_live(step, next[0], zero()));
      for (std::size_t i = 0; i < state.size(); ++i) next[i] = while_live(step, next[i], state[i]);
      return next;
    });
    Value* all = reshaped(node_, results.back(), {steps, node_.sizes(direction.state[0])});
    results.pop_back();
    results.insert(results.begin(), direction.is_backward ? flipped(node_, all, 0) : all);
    return results;
  }

  Values advance(const Direction& direction, Value* input, const Values& state) {
    const auto gate = [&](Value* all, int first, int count = 1) {
      return narrowed(node_, all, -1, first * width_, (first + count) * width_);
    };
    const auto times = [&](Value* a, Value* b) { return node_.apply(kMul, {a, b}); };
    const auto activated = [&](int function, Value* x) {
      if (!std::isinf(clip_)) x = node_.apply(kClip, {x, wide_number(-clip_), wide_number(clip_)});
      return activate(node_, direction.activations[function], x);
    };
    Value* hidden = state[0];
    const bool resets_early = cell_ == Cell::gru && !resets_late_;
    Value* projected =
        added(node_,
              node_.apply(kMatmul,
                          {hidden, resets_early ? gate(direction.weight, 0, 2) : direction.weight}),
              direction.bias);
    const auto sum = [&](int index) {
      return added(node_, gate(input, index), gate(projected, index));
    };
    if (cell_ == Cell::plain) return {activated(0, sum(0))};
    if (cell_ == Cell::gru) {
      Value* reset = activated(0, sum(1));
      Value* recalled =
          resets_early ? node_.apply(kMatmul, {times(reset, hidden), gate(direction.weight, 2)})
                       : times(reset, gate(projected, 2));
      Value* candidate = activated(1, added(node_, gate(input, 2), recalled));
      return {node_.apply(kLerp, {candidate, hidden, activated(0, sum(0))})};
    }
    const auto opening = [&](int index, Value* cell) {
      Value* peek =
          direction.peepholes != nullptr ? times(gate(direction.peepholes, index), cell) : nullptr;
      return activated(0, added(node_, sum(index), peek));
    };
    Value* admit = opening(0, state[1]);
    Value* keep =
        couples_gates_ ? node_.apply(kSub, {wide_number(1), admit}) : opening(2, state[1]);
    Value* cell = added(node_, times(keep, state[1]), times(admit, activated(1, sum(3))));
    return {times(opening(1, cell), activate(node_, direction.activations[2], cell)), cell};
  }

  NodeImport& node_;
  Cell cell_;
  bool is_quantized_, is_batch_first_;
  bool couples_gates_ = cell_ == Cell::lstm && node_.integer("input_forget", 0) != 0;
  bool resets_late_ = cell_ == Cell::gru && node_.integer("linear_before_reset", 0) != 0;
  double clip_ = node_.real("clip", std::numeric_limits<double>::infinity());
  std::int64_t width_;
};

template <Cell Kind, bool IsQuantized = false>
void lower_layer(NodeImport& node) {
  constexpr int kPlainInputs = Kind == Cell::lstm ? kInputScale : kInitialCell;
  limit_inputs(node, IsQuantized ? kHiddenZeroPoint + 1 : kPlainInputs);
  Layer(node, Kind, IsQuantized).lower();
}

constexpr Lowering kTable[] = {
    {"GRU", lower_layer<Cell::gru>},
    {"LSTM", lower_layer<Cell::lstm>},
    {"RNN", lower_layer<Cell::plain>},
    {"com.microsoft.DynamicQuantizeLSTM", lower_layer<Cell::lstm, true>},
};

}  // namespace

Lowerings recurrent_lowerings() { return kTable; }

}  // namespace fourlane::onnx
