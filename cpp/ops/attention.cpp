#include "ops/attention.h"

#include <limits>

#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "tensor/views.h"

namespace fourlane {

Attributes AttentionSettings::to_attributes() const {
  return {scale,         soft_cap, mask_fill,           mask_hides_on, causal,
          causal_offset, window,   zero_undefined_rows, grouped};
}

AttentionSettings AttentionSettings::from(const Attributes& attributes) {
  return {{attributes.real(0), attributes.real(1), attributes.real(2), attributes.flag(3),
           attributes.flag(4), attributes.integer(5), attributes.integer(6), attributes.flag(7)},
          attributes.flag(8)};
}

namespace ops {
namespace {

enum AttentionInput : std::uint8_t { kQuery, kKey, kValue, kBias, kMask };
constexpr int kRank = 4;

DType attention_dtype(const Operands& operands) {
  if (operands.has(kMask) && operands.dtype(kMask) != DType::boolean) {
    fail(ErrorCode::dtype_mismatch, "the mask must be bool, not {}", {operands.dtype(kMask)});
  }
  return rules::floating(operands);
}

Dim heads_of(const Shape& shape) { return shape.size() > 2 ? shape.back(2) : 1; }

Shape attention_shape(const Operands& operands) {
  const AttentionSettings settings = AttentionSettings::from(operands.attributes);
  const Shape query = operands.shape(kQuery);
  const Shape key = operands.shape(kKey);
  const Shape value = operands.shape(kValue);
  const auto require = [&](bool holds, const char* rule) {
    if (!holds)
      fail(ErrorCode::shape_mismatch, "{}: query {}, key {}, value {}", {rule, query, key, value});
  };
  if (settings.window < 0)
    fail(ErrorCode::invalid_argument, "the window cannot be {}", {settings.window});
  require(std::min({query.size(), key.size(), value.size()}) >= 2, "each needs at least 2 axes");
  require(!differ(query.back(), key.back()), "queries and keys differ in width");
  if (settings.grouped) {
    const Dim shared = heads_of(key);
    require(!differ(shared, heads_of(value)) &&
                !differ(heads_of(query) / shared * shared, heads_of(query)),
            "key and value heads must be equal and divide the query heads");
  }

  Shape scores = query;
  scores.back() = key.back(1);
  for (Shape other : {key, value}) {
    other.back() = other.back(1) = 1;
    if (settings.grouped && other.size() > 2) other.back(2) = 1;
    scores = rules::broadcast_shapes(scores, other);
  }
  for (const int input : {kBias, kMask}) {
    if (operands.has(input)) scores = rules::broadcast_shapes(scores, operands.shape(input));
  }
  require(scores.size() <= kRank, "there may be at most 4 axes");
  require(!differ(scores.back(), value.back(1)), "keys and values differ in number");
  scores.back() = value.back();
  return scores;
}

/// How many query heads share each key and value head.
Index group_size(const Call& call, const AttentionSettings& settings) {
  const Index shared = call[kKey].rank() > 2 ? call[kKey].shape().back(2) : 1;
  return settings.grouped && shared > 1 ? call.shape.back(2) / shared : 1;
}

Tensor decompose_attention(const Call& call) {
  const AttentionSettings settings = AttentionSettings::from(call.attributes);
  const DType dtype = compute_type(call.dtype);
  const auto number = [&](double value) { return Tensor::scalar(value, dtype); };
  const auto integer = [](Index value) { return Tensor::integers({value}); };
  const auto per_query_head = [&](const Tensor& x) {
    const Index group = group_size(call, settings);
    return cast(group > 1 ? take(x, trunc_div(arange(call.shape.back(2)), integer(group)), -3) : x,
                dtype);
  };

  Tensor scores = matmul(cast(call[kQuery], dtype), swap_axes(per_query_head(call[kKey]), -1, -2));
  scores = mul(scores, number(settings.scale));
  if (settings.soft_cap != 0)
    scores = mul(tanh(div(scores, number(settings.soft_cap))), number(settings.soft_cap));
  if (call.has(kMask)) {
    const Tensor hidden = settings.mask_hides_on ? call[kMask] : logical_not(call[kMask]);
    scores = where(hidden, number(settings.mask_fill), scores);
  }
  if (call.has(kBias)) scores = add(scores, call[kBias]);
  if (settings.causal || settings.window > 0) {
    const Tensor last_seen =
        add(unsqueeze(arange(call.shape.back(1)), {1}), integer(settings.causal_offset));
    const Tensor distance = sub(last_seen, arange(call[kValue].shape().back(1)));
    const Tensor unseen = number(-std::numeric_limits<double>::infinity());
    if (settings.causal) scores = where(lt(distance, integer(0)), unseen, scores);
    if (settings.window > 0) scores = where(ge(distance, integer(settings.window)), unseen, scores);
  }
  Tensor weights = softmax(scores);
  if (settings.zero_undefined_rows) weights = where(is_nan(weights), number(0), weights);
  return cast(matmul(weights, per_query_head(call[kValue])), call.dtype);
}

/// `x` in `dtype`, with its last axis dense and `width` long.
Tensor with_dense_rows(const Tensor& x, DType dtype, Index width) {
  Dims shape = x.rank() > 0 ? x.shape() : Dims{1};
  shape.back() = width;
  const Tensor rows = views::broadcast(x.as(dtype), shape);
  return width <= 1 || rows.strides().back() == 1 ? rows : rows.copy();
}

kernels::HeadArray head_array(const Tensor& x) {
  if (!x) return {};
  const Dims strides = views::broadcast_strides(x, Dims::filled(kRank, 0));
  return {x.data(), strides[0], strides[1], strides[2], strides[3]};
}

Tensor run_attention(const Call& call) {
  if (call.dtype == DType::float64) return decompose_attention(call);
  const AttentionSettings settings = AttentionSettings::from(call.attributes);
  Dims shape = call.shape;
  while (shape.size() < kRank) shape.insert(0, 1);
  const Index keys = call[kValue].shape().back(1);
  const Index key_width = call[kKey].shape().back();
  const bool is_half =
      call[kKey].dtype() == DType::float16 && call[kValue].dtype() == DType::float16;
  const DType key_value_type = is_half ? DType::float16 : DType::float32;

  const Tensor query = with_dense_rows(call[kQuery], DType::float32, key_width);
  const Tensor key = call[kKey].as(key_value_type);
  const Tensor value = call[kValue].as(key_value_type);
  const Tensor bias =
      call.has(kBias) ? with_dense_rows(call[kBias], DType::float32, keys) : Tensor();
  const Tensor mask =
      call.has(kMask) ? with_dense_rows(call[kMask], DType::boolean, keys) : Tensor();
  const Tensor out = Tensor::empty(DType::float32, {shape[0], shape[2], shape[1], shape[3]});
  kernels::attention({.batches = shape[0],
                      .heads = shape[1],
                      .queries = shape[2],
                      .keys = keys,
                      .key_width = key_width,
                      .value_width = shape[3],
                      .group = group_size(call, settings),
                      .query = head_array(query),
                      .key = head_array(key),
                      .value = head_array(value),
                      .key_value_type = key_value_type,
                      .mask = head_array(mask),
                      .bias = head_array(bias),
                      .options = settings,
                      .out = out.data<float>()});
  return views::reshape(views::move_axis(out.as(call.dtype), 1, 2), call.shape);
}

}  // namespace

constexpr Op kAttention{.name = "attention",
                        .required_inputs = 3,
                        .max_inputs = 5,
                        .dtype = attention_dtype,
                        .shape = attention_shape,
                        .run = run_attention,
                        .decompose = decompose_attention};

Family attention_family() {
  static constexpr std::array kOps{&kAttention};
  return kOps;
}

}  // namespace ops
}  // namespace fourlane
