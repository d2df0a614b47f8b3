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

enum AttentionInput : std::uint8_t { kQuery, kKey, kValue, kBias, kMask, kOffsets };
constexpr int kRank = 4;

DType attention_dtype(const Operands& operands) {
  if (operands.has(kMask) && operands.dtype(kMask) != DType::boolean) {
    fail(ErrorCode::dtype_mismatch, "the mask must be bool, not {}", {operands.dtype(kMask)});
  }
  return rules::floating_before(operands, kOffsets);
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
  if (operands.has(kOffsets) && differ(product(operands.shape(kOffsets)), 1)) {
    require(scores.size() == kRank && !differ(product(operands.shape(kOffsets)), scores[0]),
            "there must be one offset, or one for each item of the batch");
  }
  scores.back() = value.back();
  return scores;
}

/// How many query heads share each key and value head.
Index group_size(const Call& call, const AttentionSettings& settings) {
  const Index shared = call[kKey].rank() > 2 ? call[kKey].shape().back(2) : 1;
  return settings.grouped && shared > 1 ? call.shape.back(2) / shared : 1;
}

Tensor per_query_head(const Call& call, int input) {
  const Index group = group_size(call, AttentionSettings::from(call.attributes));
  const Tensor& x = call[input];
  return cast(
      group > 1 ? take(x, trunc_div(arange(call.shape.back(2)), Tensor::integers({group})), -3) : x,
      compute_type(call.dtype));
}

Tensor scores_at(const Call& call, ScoreStage stage) {
  const AttentionSettings settings = AttentionSettings::from(call.attributes);
  const DType dtype = compute_type(call.dtype);
  const auto number = [&](double value) { return Tensor::scalar(value, dtype); };
  const auto integer = [](Index value) { return Tensor::integers({value}); };

  Tensor scores = matmul(cast(call[kQuery], dtype), swap_axes(per_query_head(call, kKey), -1, -2));
  scores = mul(scores, number(settings.scale));
  if (stage == ScoreStage::scaled) return scores;
  if (settings.soft_cap != 0)
    scores = mul(tanh(div(scores, number(settings.soft_cap))), number(settings.soft_cap));
  if (stage == ScoreStage::capped) return scores;
  if (call.has(kMask)) {
    const Tensor hidden = settings.mask_hides_on ? call[kMask] : logical_not(call[kMask]);
    scores = where(hidden, number(settings.mask_fill), scores);
  }
  if (call.has(kBias)) scores = add(scores, call[kBias]);
  if (settings.causal || settings.window > 0) {
    Tensor last_seen =
        add(unsqueeze(arange(call.shape.back(1)), {1}), integer(settings.causal_offset));
    if (call.has(kOffsets)) {
      const Index count = call[kOffsets].size();
      last_seen =
          add(last_seen, reshape(call[kOffsets], count == 1 ? Dims{} : Dims{count, 1, 1, 1}));
    }
    const Tensor distance = sub(last_seen, arange(call[kValue].shape().back(1)));
    const Tensor unseen = number(-std::numeric_limits<double>::infinity());
    if (settings.causal) scores = where(lt(distance, integer(0)), unseen, scores);
    if (settings.window > 0) scores = where(ge(distance, integer(settings.window)), unseen, scores);
  }
  if (stage == ScoreStage::masked) return scores;
  const Tensor weights = softmax(scores);
  return settings.zero_undefined_rows ? where(is_nan(weights), number(0), weights) : weights;
}

Tensor decompose_attention(const Call& call) {
  return cast(matmul(scores_at(call, ScoreStage::weights), per_query_head(call, kValue)),
              call.dtype);
}

Shape scores_shape(const Operands& operands) {
  Shape shape = attention_shape(operands);
  shape.back() = operands.shape(kValue).back(1);
  return shape;
}

Tensor attention_scores(const Call& call) {
  constexpr int kStageField = 9;
  return expand(scores_at(call, static_cast<ScoreStage>(call.attributes.integer(kStageField))),
                call.shape);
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

/// Runs each item of the batch with its own offset, or all together if they share one.
void attend_with_offsets(const kernels::Attention& problem, const Tensor& offsets) {
  constexpr std::int64_t kFarthest = INT32_MAX / 2;
  const std::vector<std::int64_t> list = offsets.to_vector<std::int64_t>();
  for (Index item = 0; item < std::ssize(list); ++item) {
    kernels::Attention part = problem;
    if (list.size() > 1) part.batches = 1;
    const auto advance = [&](kernels::HeadArray& array, DType dtype) {
      if (array.data == nullptr) return;
      array.data =
          static_cast<const std::byte*>(array.data) + item * array.batch_stride * size_of(dtype);
    };
    advance(part.query, DType::float32);
    advance(part.key, part.key_value_type);
    advance(part.value, part.key_value_type);
    advance(part.mask, DType::boolean);
    advance(part.bias, DType::float32);
    part.out += item * part.queries * part.heads * part.value_width;
    part.options.causal_offset = static_cast<Index>(
        std::clamp(std::clamp(list[item], -kFarthest, kFarthest) + part.options.causal_offset,
                   -kFarthest, kFarthest));
    kernels::attention(part);
  }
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
  const kernels::Attention problem{.batches = shape[0],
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
                                   .out = out.data<float>()};
  if (call.has(kOffsets)) {
    attend_with_offsets(problem, call[kOffsets]);
  } else {
    kernels::attention(problem);
  }
  return views::reshape(views::move_axis(out.as(call.dtype), 1, 2), call.shape);
}

}  // namespace

constexpr Op kAttention{.name = "attention",
                        .required_inputs = 3,
                        .max_inputs = 6,
                        .dtype = attention_dtype,
                        .shape = attention_shape,
                        .run = run_attention,
                        .decompose = decompose_attention};
constexpr Op kAttentionScores =
    composite<attention_scores>("attentionScores", 3, 6, attention_dtype, scores_shape);

Family attention_family() {
  static constexpr std::array kOps{&kAttention, &kAttentionScores};
  return kOps;
}

}  // namespace ops
}  // namespace fourlane
