// Attention and rotary embeddings, in the standard's forms and in ONNX Runtime's.

#include <cmath>
#include <limits>

#include "formats/onnx/forms.h"
#include "formats/onnx/idioms.h"
#include "formats/onnx/schema.h"
#include "formats/onnx/tensors.h"
#include "ops/arithmetic.h"
#include "ops/attention.h"
#include "ops/indexing.h"
#include "ops/integer_products.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/sequence.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

constexpr double kUnseen = -std::numeric_limits<double>::infinity();

/// An attribute that counts heads or positions.
std::int64_t bounded(NodeImport& node, std::string_view name, std::int64_t fallback,
                     std::int64_t least) {
  constexpr std::int64_t kMost = 1 << 29;
  const std::int64_t count = node.integer(name, fallback);
  if (count < least || count > kMost)
    fail(ErrorCode::invalid_model, "attribute \"{}\" is missing or out of range", {name});
  return count;
}

std::int64_t head_count(NodeImport& node, std::string_view name) {
  return bounded(node, name, 0, 1);
}

Value* quotient(NodeImport& node, Value* a, Value* b) { return node.apply(kTruncDiv, {a, b}); }

/// From [batch, positions, heads * width] to [batch, heads, positions, width].
Value* split_heads(NodeImport& node, Value* x, Value* heads) {
  Value* width = quotient(node, node.size(x, -1), heads);
  return permuted(node, reshaped(node, x, {node.size(x, 0), node.size(x, 1), heads, width}),
                  {0, 2, 1, 3});
}

Value* split_heads(NodeImport& node, Value* x, std::int64_t heads) {
  return split_heads(node, x, node.integers({heads}));
}

Value* join_heads(NodeImport& node, Value* x) {
  return reshaped(
      node, permuted(node, x, {0, 2, 1, 3}),
      {node.size(x, 0), node.size(x, 2), node.apply(kMul, {node.size(x, 1), node.size(x, 3)})});
}

/// The operands of the fused op, with the heads split.
struct Attention {
  Value* query = nullptr;
  Value* key = nullptr;
  Value* value = nullptr;
  Value* bias = nullptr;
  Value* mask = nullptr;
  Value* offsets = nullptr;
  AttentionSettings settings{};

  /// Without a scale, it is the usual one for the width.
  void set_scale(NodeImport& node, std::optional<double> scale) {
    const std::optional<Shape>& shape = query->type.shape;
    if (scale) {
      settings.scale = *scale;
    } else if (shape && !shape->empty() && shape->back().is_number()) {
      settings.scale = 1 / std::sqrt(static_cast<double>(shape->back().value()));
    } else {
      Value* width = node.cast(node.size(query, -1), compute_type(query->type.dtype));
      query = node.apply(kMul, {query, node.apply(kRsqrt, {width})});
    }
  }

  void prepend(NodeImport& node, Value* past_key, Value* past_value) {
    if ((past_key == nullptr) != (past_value == nullptr))
      fail(ErrorCode::invalid_model, "the past needs both keys and values");
    if (past_key == nullptr) return;
    key = node.apply(kConcat, {past_key, key}, {2});
    value = node.apply(kConcat, {past_value, value}, {2});
    offsets = node.size(past_key, 2);
  }

  Values operands() const {
    return {query, key,  value,
            bias,  mask, settings.causal || settings.window > 0 ? offsets : nullptr};
  }

  Value* result(NodeImport& node) const {
    return node.apply(kAttention, operands(), settings.to_attributes());
  }

  Value* scores(NodeImport& node, std::int64_t stage) const {
    if (stage < 0 || stage > static_cast<int>(ScoreStage::weights))
      fail(ErrorCode::invalid_model, "there is no output mode {}", {stage});
    Attributes attributes = settings.to_attributes();
    attributes.append(std::array{static_cast<double>(stage)});
    return node.apply(kAttentionScores, operands(), attributes);
  }
};

/// Whether each key comes before its item's bound, as [batch, 1, 1, keys].
Value* keys_before(NodeImport& node, Value* key, Value* bounds) {
  return node.apply(kLt, {positions(node, node.size(key, 2)), unsqueezed(node, bounds, {1, 2, 3})});
}

/// From opset 24 on, a mask that stops short hides the keys that remain.
Value* padded_mask(NodeImport& node, Value* mask, Value* key) {
  const std::optional<Shape>& shape = mask->type.shape;
  const std::optional<Shape>& keys = key->type.shape;
  const bool is_whole =
      shape && (shape->empty() || (keys && keys->size() == 4 && shape->back() == (*keys)[2]));
  if (node.opset() < 24 || is_whole) return mask;
  const DType dtype = mask->type.dtype;
  Value* missing = node.apply(kSub, {node.size(key, 2), node.size(mask, -1)});
  Value* padding = node.apply(
      kExpand, {node.constant(Tensor::scalar(dtype == DType::boolean ? 0 : kUnseen, dtype)),
                node.apply(kConcat, {node.sizes(mask, 0, -1), missing})});
  return node.apply(kConcat, {mask, padding}, {-1});
}

void set_standard_window(NodeImport& node, AttentionSettings& settings) {
  settings.causal = node.integer("is_causal", 0) != 0;
  const auto left = static_cast<Index>(bounded(node, "left_window_size", -1, -1));
  const auto right = static_cast<Index>(bounded(node, "right_window_size", -1, -1));
  if (!settings.causal && right >= 0) {
    settings.causal = true;
    settings.causal_offset = right;
  }
  if (left >= 0) settings.window = left + settings.causal_offset + 1;
}

void lower_standard_attention(NodeImport& node) {
  limit_inputs(node, 7);
  Attention attention{node.in(0), node.in(1), node.in(2)};
  const bool names_heads = node.attribute("q_num_heads") != nullptr;
  node.attribute("kv_num_heads");
  const bool is_flat = node.in(0)->rank() == 3 || (node.in(0)->rank() < 0 && names_heads);
  if (is_flat) {
    attention.query = split_heads(node, node.in(0), head_count(node, "q_num_heads"));
    attention.key = split_heads(node, node.in(1), head_count(node, "kv_num_heads"));
    attention.value = split_heads(node, node.in(2), head_count(node, "kv_num_heads"));
  }
  // Nothing is computed in less than float32.
  if (read_dtype(node.integer("softmax_precision", 1)) == DType::float64)
    attention.query = node.cast(attention.query, DType::float64);
  attention.set_scale(node, node.attribute("scale") != nullptr
                                ? std::optional(node.real("scale", 1))
                                : std::nullopt);
  attention.prepend(node, node.optional_in(4), node.optional_in(5));

  AttentionSettings& settings = attention.settings;
  settings.grouped = true;
  settings.soft_cap = std::max(node.real("softcap", 0), 0.0);
  settings.mask_fill = kUnseen;
  set_standard_window(node, settings);
  if (Value* mask = node.optional_in(3)) {
    if (mask->type.dtype == DType::boolean) {
      attention.mask = padded_mask(node, mask, attention.key);
    } else {
      attention.bias = padded_mask(node, node.like_input(mask), attention.key);
    }
  }
  if (Value* lengths = node.optional_in(6)) {
    if (attention.offsets != nullptr)
      fail(ErrorCode::invalid_model, "nonpad_kv_seqlen cannot be used with a past");
    Value* is_real = keys_before(node, attention.key, lengths);
    attention.mask =
        attention.mask != nullptr ? node.apply(kLogicalAnd, {attention.mask, is_real}) : is_real;
    attention.offsets = node.apply(kSub, {lengths, node.size(attention.query, 2)});
  }
  settings.zero_undefined_rows =
      attention.mask != nullptr || attention.bias != nullptr || settings.window > 0;

  Value* result = node.like_input(attention.result(node));
  node.out(is_flat ? join_heads(node, result) : result);
  node.out(attention.key, 1);
  node.out(attention.value, 2);
  node.out(node.like_input(attention.scores(node, node.integer("qk_matmul_output_mode", 0))), 3);
}

/// Turns [batch, heads, positions, width] by tables of [batch, positions, pairs].
Value* rotated(NodeImport& node, Value* x, Value* cosines, Value* sines, bool is_interleaved) {
  return node.cast(
      node.apply(kRotate,
                 {node.widen(x), unsqueezed(node, cosines, {1}), unsqueezed(node, sines, {1})},
                 {is_interleaved}),
      x->type.dtype);
}

/// `flat_heads` is null if the input has its heads apart. `places` may be null.
void lower_rotation(NodeImport& node, Value* flat_heads, Value* places, int first_table) {
  limit_inputs(node, 4);
  Value* x = flat_heads != nullptr ? split_heads(node, node.in(0), flat_heads) : node.in(0);
  const std::int64_t span = bounded(node, "rotary_embedding_dim", 0, 0);
  Value* pairs =
      quotient(node, span != 0 ? node.integers({span}) : node.size(x, 3), node.integers({2}));
  const auto table = [&](int input) {
    Value* rows = places != nullptr ? node.apply(kTake, {node.in(input), places}) : node.in(input);
    // This reshape fails unless the table is as wide as it should be.
    return reshaped(node, rows, {node.size(rows, 0), node.size(rows, 1), pairs});
  };
  Value* cosines = table(first_table);
  Value* result =
      rotated(node, x, cosines, table(first_table + 1), node.integer("interleaved", 0) != 0);
  node.out(flat_heads != nullptr ? join_heads(node, result) : result);
}

void lower_standard_rotary(NodeImport& node) {
  node.attribute("num_heads");
  const bool is_flat = fixed_rank(node.in(0), "the input") == 3;
  lower_rotation(node, is_flat ? node.integers({head_count(node, "num_heads")}) : nullptr,
                 node.optional_in(3), 1);
}

void lower_runtime_rotary(NodeImport& node) {
  refuse_flag(node, "is_packed_batching");
  if (node.real("scale", 1) != 1)
    fail(ErrorCode::unsupported, "a scale other than 1 is not supported");
  Value* x = node.in(0);
  const bool is_flat = fixed_rank(x, "the input") == 3;
  const std::int64_t heads = bounded(node, "num_heads", 0, 0);
  Value* flat_heads = nullptr;
  if (is_flat) {
    Value* width = node.apply(kMul, {node.size(node.in(2), 1), node.integers({2})});
    flat_heads = heads != 0 ? node.integers({heads}) : quotient(node, node.size(x, 2), width);
  }
  Value* places = node.in(1);
  if (fixed_rank(places, "position_ids") < 2) {
    places = added(node, reshaped(node, places, {node.integers({1, 1})}),
                   positions(node, node.size(x, -2)));
  }
  lower_rotation(node, flat_heads, places, 2);
}

/// ONNX Runtime's operators take a scale of 0 for the usual one.
std::optional<double> runtime_scale(NodeImport& node) {
  const double scale = node.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

/// Which keys a mask of ONNX Runtime's lets be seen. It holds flags, or else the ends of the
/// sequences and perhaps then their starts.
Value* visible_keys(NodeImport& node, Value* mask, Value* key) {
  const int rank = fixed_rank(mask, "the mask");
  if (rank == 2 || rank == 3) {
    Value* flags = node.apply(kGt, {mask, node.integers({0})});
    return rank == 2 ? unsqueezed(node, flags, {1, 2}) : unsqueezed(node, flags, {1});
  }
  if (rank != 1) fail(ErrorCode::unsupported, "a mask with {} axes is not supported", {rank});
  Value* batch = node.size(key, 0);
  Value* rows = reshaped(node, mask, {node.integers({-1}), batch});
  Value* ends = picked(node, node.apply(kExpand, {rows, node.integers({2, 1})}), 0, 0);
  Value* zeros = node.apply(kSub, {narrowed(node, rows, 0, 0, 1), ends});
  Value* starts = picked(node, node.apply(kConcat, {zeros, narrowed(node, rows, 0, 1, 2)}), 0, -1);
  return node.apply(kLogicalAnd, {keys_before(node, key, ends),
                                  node.apply(kLogicalNot, {keys_before(node, key, starts)})});
}

/// The result, with its heads joined, under the attributes that ONNX Runtime's operators share.
Value* attend_with_padding(NodeImport& node, Attention attention, Value* mask, Value* bias) {
  const DType dtype = attention.query->type.dtype;
  attention.set_scale(node, runtime_scale(node));
  attention.settings.causal = node.integer("unidirectional", 0) != 0;
  attention.bias = bias;
  const double filter = node.real("mask_filter_value", -10000);
  if (mask != nullptr) {
    const auto number = [&](double value) {
      return node.constant(Tensor::scalar(value, DType::float32));
    };
    attention.bias = added(
        node, bias,
        node.apply(kWhere, {visible_keys(node, mask, attention.key), number(0), number(filter)}));
  }
  return join_heads(node, node.cast(attention.result(node), dtype));
}

void lower_multi_head(NodeImport& node) {
  refuse_input(node, 8, "past_sequence_length");
  limit_inputs(node, 8);
  if (node.optional_in(2) == nullptr)
    fail(ErrorCode::unsupported, "packed keys and values are not supported");
  const std::int64_t heads = head_count(node, "num_heads");
  Value* hidden = node.size(node.in(0), -1);
  const Values bounds{node.integers({0}), hidden, added(node, hidden, hidden),
                      node.integers({INT64_MAX})};
  const auto operand = [&](int input) {
    // Keys and values that come with their heads apart already have their bias.
    Value* x = node.in(input);
    if (x->rank() == 4) return x;
    if (Value* bias = node.optional_in(3))
      x = added(node, x, node.apply(kSlice, {bias, bounds[input], bounds[input + 1]}));
    return split_heads(node, x, heads);
  };
  Attention attention{operand(0), operand(1), operand(2)};
  attention.prepend(node, node.optional_in(6), node.optional_in(7));
  node.out(attend_with_padding(node, attention, node.optional_in(4), node.optional_in(5)));
  node.out(attention.key, 1);
  node.out(attention.value, 2);
}

/// For the operators that project queries, keys and values with one weight, and keep one past.
void attend_to_projection(NodeImport& node, Value* all, const Message* sizes, Value* mask,
                          Value* past, Value* bias) {
  refuse_flag(node, "do_rotary");
  refuse_flag(node, "past_present_share_buffer");
  const std::int64_t heads = head_count(node, "num_heads");
  Value* third = quotient(node, node.size(all, -1), node.integers({3}));
  Values bounds{node.integers({0}), third, added(node, third, third), node.integers({INT64_MAX})};
  if (sizes != nullptr) {
    const std::vector<std::int64_t> list = sizes->integers(AttributeProto::integers);
    if (list.size() != 3) fail(ErrorCode::invalid_model, "qkv_hidden_sizes must have 3 sizes");
    for (int i = 0; i < 3; ++i) bounds[i + 1] = added(node, bounds[i], node.integers({list[i]}));
  }
  const auto part = [&](int index) {
    return split_heads(
        node, node.apply(kSlice, {all, bounds[index], bounds[index + 1], node.integers({-1})}),
        heads);
  };
  Attention attention{part(0), part(1), part(2)};
  if (past != nullptr) attention.prepend(node, picked(node, past, 0, 0), picked(node, past, 0, 1));
  node.out(attend_with_padding(node, attention, mask, bias));
  node.out(stacked(node, {attention.key, attention.value}, 0), 1);
}

void lower_runtime_attention(NodeImport& node) {
  refuse_input(node, 6, "past_sequence_length");
  limit_inputs(node, 6);
  node.attribute("rotary_embedding_dim");  // It concerns only do_rotary, which is refused.
  Value* all = added(node, node.apply(kMatmul, {node.in(0), node.in(1)}), node.optional_in(2));
  attend_to_projection(node, all, node.attribute("qkv_hidden_sizes"), node.optional_in(3),
                       node.optional_in(4), node.optional_in(5));
}

void lower_quantized_attention(NodeImport& node) {
  limit_inputs(node, 9);
  Value* scale = node.apply(kMul, {node.widen(node.in(3)), node.widen(node.in(4))});
  Value* all = node.apply(kIntegerLinear, {node.in(0), node.in(1), node.widen(node.in(2)), nullptr,
                                           node.optional_in(6), node.optional_in(7), scale});
  all = node.cast(all, node.in(2)->type.dtype);
  attend_to_projection(node, all, nullptr, node.optional_in(5), node.optional_in(8), nullptr);
}

Attention grouped_operands(NodeImport& node) {
  const std::int64_t heads = head_count(node, "num_heads");
  const std::int64_t shared = head_count(node, "kv_num_heads");
  if (node.optional_in(1) != nullptr) {
    return {split_heads(node, node.in(0), heads), split_heads(node, node.in(1), shared),
            split_heads(node, node.in(2), shared)};
  }
  Value* all = split_heads(node, node.in(0), heads + 2 * shared);
  return {narrowed(node, all, 1, 0, heads), narrowed(node, all, 1, heads, heads + shared),
          narrowed(node, all, 1, heads + shared, INT64_MAX)};
}

void lower_group_query(NodeImport& node) {
  refuse_input(node, 11, "head_sink");
  limit_inputs(node, 11);
  refuse_flag(node, "qk_output");
  if (node.integer("smooth_softmax", 0) > 0)
    fail(ErrorCode::unsupported, "attribute \"smooth_softmax\" is not supported");
  Attention attention = grouped_operands(node);
  const auto as_vector = [&](int input) {
    return reshaped(node, node.cast(node.in(input), DType::int64),
                    {node.integers({input == 6 ? 1 : -1})});
  };
  // A first prompt starts at 0 however it is padded. Later entries end where their sequence does.
  Value* total = as_vector(6);
  Value* count = node.size(attention.query, 2);
  Value* ends = added(node, as_vector(5), node.integers({1}));
  Value* is_first = node.apply(kEq, {total, count});
  Value* starts =
      node.apply(kWhere, {is_first, node.integers({0}), node.apply(kSub, {ends, count})});

  const bool is_interleaved = node.integer("rotary_interleaved", 0) != 0;
  if (node.integer("do_rotary", 0) != 0) {
    const auto onward_from = [&](Value* first) {
      return added(node, first, positions(node, count));
    };
    Value* places = node.optional_in(9);
    if (places == nullptr) {
      places = onward_from(unsqueezed(node, starts, {1}));
    } else {
      // Of a first prompt's positions, only the very first counts.
      Value* first = picked(node, picked(node, places, 0, 0), 0, 0);
      places = node.apply(kWhere, {is_first, onward_from(first), places});
    }
    Value* cosines = node.apply(kTake, {node.in(7), places});
    Value* sines = node.apply(kTake, {node.in(8), places});
    attention.query = rotated(node, attention.query, cosines, sines, is_interleaved);
    attention.key = rotated(node, attention.key, cosines, sines, is_interleaved);
  }
  attention.key = node.apply(kExtendCache, {attention.key, starts, total, node.optional_in(3)});
  attention.value = node.apply(kExtendCache, {attention.value, starts, total, node.optional_in(4)});
  node.out(attention.key, 1);
  node.out(attention.value, 2);

  if (Value* bias = node.optional_in(10)) {
    // The cache and the bias may each have room to spare.
    const auto used = [&](Value* x, std::int64_t axis) {
      return node.apply(kSlice, {x, node.integers({0}), total, node.integers({axis})});
    };
    attention.key = used(attention.key, 2);
    attention.value = used(attention.value, 2);
    attention.bias = used(bias, 3);
  }
  attention.offsets = starts;
  attention.set_scale(node, runtime_scale(node));
  attention.settings.grouped = attention.settings.causal = true;
  attention.settings.soft_cap = std::max(node.real("softcap", 0), 0.0);
  const std::int64_t window = bounded(node, "local_window_size", -1, -1);
  if (window == 0) fail(ErrorCode::unsupported, "a local window of 0 is not supported");
  attention.settings.window = static_cast<Index>(std::max<std::int64_t>(window, 0));
  node.out(join_heads(node, node.like_input(attention.result(node))));
}

constexpr Lowering kTable[] = {
    {"Attention", lower_standard_attention},
    {"RotaryEmbedding", lower_standard_rotary},
    {"com.microsoft.Attention", lower_runtime_attention},
    {"com.microsoft.GroupQueryAttention", lower_group_query},
    {"com.microsoft.MultiHeadAttention", lower_multi_head},
    {"com.microsoft.QAttention", lower_quantized_attention},
    {"com.microsoft.RotaryEmbedding", lower_runtime_rotary},
};

}  // namespace

Lowerings attention_lowerings() { return kTable; }

}  // namespace fourlane::onnx
