#include "graph/edit.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "ops/arithmetic.h"
#include "ops/attention.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/shaping.h"

namespace fourlane::graph {
namespace {

struct Scores {
  Value* query = nullptr;
  Value* transposed_key = nullptr;
  Value* mask = nullptr;
  std::vector<Value*> biases;
  AttentionSettings settings;
};

Value* strip_scale(Value* value, double& scale) {
  Value* bare = unscaled(value, scale);
  return bare != nullptr ? bare : value;
}

bool match_scaled_product(const Value* value, const Node& reader, Scores& scores) {
  double scale = 1;
  const Node* next = &reader;
  while (is_private_to(value, *next) && produced_by(value, ops::kMatmul) == nullptr) {
    next = value->producer;
    value = unscaled(value, scale);
  }
  if (!is_private_to(value, *next)) return false;
  scores.query = strip_scale(value->producer->inputs[0], scale);
  scores.transposed_key = strip_scale(value->producer->inputs[1], scale);
  scores.settings.scale = scale;
  return true;
}

bool match_masked(const Value* value, const Node& reader, Scores& scores) {
  const Node* where = produced_by(value, ops::kWhere);
  if (where == nullptr) return match_scaled_product(value, reader, scores);
  const bool hides_on = scalar_of(where->inputs[1]).has_value();
  const std::optional fill = scalar_of(where->inputs[hides_on ? 1 : 2]);
  if (!fill || !is_private_to(value, reader) ||
      !match_scaled_product(where->inputs[hides_on ? 2 : 1], *where, scores)) {
    return false;
  }
  scores.mask = where->inputs[0];
  scores.settings.mask_fill = *fill;
  scores.settings.mask_hides_on = hides_on;
  return true;
}

bool match_biased(const Value* value, const Node& reader, Scores& scores, int depth = 0) {
  constexpr int kMaxBiases = 3;
  const Node* add = produced_by(value, ops::kAdd);
  if (add == nullptr) return match_masked(value, reader, scores);
  return depth < kMaxBiases && is_private_to(value, reader) &&
         either_order(
             add,
             [&](Value* rest, Value* bias) {
               if (!match_biased(rest, *add, scores, depth + 1)) return false;
               scores.biases.push_back(bias);
               return true;
             });
}

/// The softmax that gives `weights`, perhaps through where(isNaN(w), 0, w).
const Node* match_softmax(const Value* weights, const Node& reader, AttentionSettings& settings) {
  if (!is_private_to(weights, reader)) return nullptr;
  if (const Node* where = produced_by(weights, ops::kWhere)) {
    weights = where->inputs[2];
    if (operand_of(where->inputs[0], ops::kIsNan) != weights || scalar_of(where->inputs[1]) != 0 ||
        weights->readers.size() != 2) {
      return nullptr;
    }
    settings.zero_undefined_rows = true;
  }
  const Node* softmax = produced_by(weights, ops::kSoftmax);
  const bool fits = softmax != nullptr && softmax->graph == reader.graph &&
                    is_last_axis(softmax->attributes.integer(0), weights);
  return fits ? softmax : nullptr;
}

/// Whether the result of a reshape ends in these sizes. A size that may be 0 means something else
/// in a target, which leaves that of the result unknown, so the target counts too.
bool is_reshaped_to(const Value* value, const Shape& last) {
  const auto ends_so = [&](const std::optional<Shape>& shape) {
    return shape && shape->size() >= last.size() &&
           std::equal(last.begin(), last.end(), shape->end() - last.size());
  };
  return ends_so(value->type.shape) || ends_so(value->producer->inputs[1]->elements);
}

/// x, if `value` is x [batch, heads, length, width] with each head repeated.
Value* unrepeated(const Value* value) {
  const Value* expanded = operand_of(value, ops::kReshape);
  const Value* spread = operand_of(expanded, ops::kExpand);
  Value* x = operand_of(spread, ops::kUnsqueeze);
  if (x == nullptr || x->rank() != 4 || expanded->rank() != 5 || value->rank() != 4 ||
      scalar_of(spread->producer->inputs[1]) != 2)
    return nullptr;
  Shape shape = *x->type.shape;
  shape[1] = shape[1] * (*expanded->type.shape)[2];
  return shape[1].is_number() && shape[1] != 0 && is_reshaped_to(value, shape) ? x : nullptr;
}

/// Reads keys and values that several heads share where they lie, rather than from copies.
void share_heads(Value*& key, Value*& value, Scores& scores) {
  Value* shared_key = unrepeated(key);
  Value* shared_value = unrepeated(value);
  if (shared_key == nullptr || shared_value == nullptr || scores.query->rank() != 4) return;
  const auto heads = [](const Value* x) { return (*x->type.shape)[1]; };
  if (heads(scores.query) != heads(key) || heads(key) != heads(value) || heads(key) == 1 ||
      heads(shared_key) != heads(shared_value))
    return;
  key = shared_key;
  value = shared_value;
  scores.settings.grouped = true;
}

/// x, if `value` is x with its last two axes swapped.
Value* untransposed(const Value* value) {
  Value* x = operand_of(value, ops::kTranspose);
  return x != nullptr && x->rank() >= 2 &&
                 ops::transpose_order(value->producer->attributes, x->rank()) ==
                     swapped_order(x->rank(), -1, -2)
             ? x
             : nullptr;
}

/// The same where the batch and the heads are one axis meanwhile, as PyTorch's exporter has it.
Value* untransposed_in_three_axes(const Value* value) {
  const Value* merged = untransposed(operand_of(value, ops::kReshape));
  Value* x = operand_of(merged, ops::kReshape);
  if (x == nullptr || x->rank() != 4 || value->rank() != 4) return nullptr;
  const Shape& shape = *x->type.shape;
  return is_reshaped_to(merged, {shape[2], shape[3]}) &&
                 is_reshaped_to(value, {shape[0], shape[1], shape[3], shape[2]})
             ? x
             : nullptr;
}

Value* key_of(Builder& builder, Value* transposed) {
  Value* key = untransposed(transposed);
  if (key == nullptr) key = untransposed_in_three_axes(transposed);
  return key != nullptr ? key
                        : builder.apply(ops::kTranspose, {transposed},
                                        {swapped_order(transposed->rank(), -1, -2)});
}

}  // namespace

void fuse_attention(Program& program, Node& node) {
  if (node.op != &ops::kMatmul) return;
  Scores scores;
  const Node* softmax = match_softmax(node.inputs[0], node, scores.settings);
  if (softmax == nullptr || !match_biased(softmax->inputs[0], *softmax, scores)) return;
  Value* value = node.inputs[1];
  for (const Value* operand : {scores.query, scores.transposed_key, value}) {
    if (operand->rank() != 3 && operand->rank() != 4) return;
  }

  Builder builder(program, node);
  Value* bias = nullptr;
  for (Value* term : scores.biases)
    bias = bias != nullptr ? builder.apply(ops::kAdd, {bias, term}) : term;
  Value* key = key_of(builder, scores.transposed_key);
  share_heads(key, value, scores);
  commit(node, builder.apply(ops::kAttention, {scores.query, key, value, bias, scores.mask},
                             scores.settings.to_attributes()));
}

}  // namespace fourlane::graph
