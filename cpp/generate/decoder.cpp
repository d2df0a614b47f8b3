#include "generate/decoder.h"

#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/attention.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/registry.h"
#include "ops/stored_weights.h"
#include "tensor/views.h"

namespace fourlane {
namespace {

/// Enough tokens to repay unpacking the weights, and few enough for a stage to end soon.
constexpr Index kMaxBatch = 128;

Tensor project(const Tensor& x, const Affine& projection, const Attributes& activation = {},
               const Tensor& residual = {}) {
  return apply(ops::kLinear,
               {&x, &projection.weight, optional(projection.bias), optional(residual)}, activation);
}

Tensor last_rows(const Tensor& x, Index count) {
  return views::narrow(x, 0, x.shape()[0] - count, count);
}

}  // namespace

Decoder::Decoder(Architecture model, std::vector<KvCache> caches, Index context_length)
    : model_(std::move(model)),
      caches_(std::move(caches)),
      context_length_(context_length),
      rotary_(model_.rotary, context_length),
      activation_{ops::op_id(model_.activation->name)},
      norm_attributes_{-1, model_.epsilon} {
  if (model_.windowed_rotary) windowed_rotary_.emplace(*model_.windowed_rotary, context_length);
  if (!model_.output) model_.output.weight = model_.embedding;
}

void Decoder::require_fits(std::span<const std::int32_t> added, Index length) const {
  if (length > context_length_)
    fail(ErrorCode::invalid_argument, "{} tokens do not fit in a context of {}",
         {length, context_length_});
  for (const std::int32_t token : added) {
    if (token < 0 || token >= model_.vocabulary)
      fail(ErrorCode::index_out_of_range, "token {} is not in a vocabulary of {}",
           {token, model_.vocabulary});
  }
}

Index Decoder::begin(std::span<const std::int32_t> sequence, Index rows) {
  if (rows < 1 || rows > std::ssize(sequence))
    fail(ErrorCode::invalid_argument, "{} tokens cannot give {} rows of logits",
         {sequence.size(), rows});
  require_fits(sequence, std::ssize(sequence));
  const Index shared = std::ranges::mismatch(tokens_, sequence).in1 - tokens_.begin();
  cached_ = std::min({cached_, shared, std::ssize(sequence) - rows});
  tokens_ = std::vector(sequence.begin(), sequence.end());
  ask_for_logits(rows);
  return cached_;
}

void Decoder::append(std::int32_t token) {
  require_fits({&token, 1}, std::ssize(tokens_) + 1);
  tokens_.push_back(token);
  ask_for_logits(1);
}

void Decoder::ask_for_logits(Index rows) {
  stage_ = 0;
  logits_ = Tensor::empty(DType::float32, {rows, model_.vocabulary});
}

void Decoder::reset() {
  tokens_.clear();
  cached_ = stage_ = 0;
  stream_ = normalized_ = logits_ = {};
}

bool Decoder::step(const Budget& budget) {
  const Index last_stage = 2 * std::ssize(model_.layers) + 1;
  while (cached_ < std::ssize(tokens_)) {
    if (stage_ == 0) {
      embed();
    } else if (stage_ == last_stage) {
      predict();
    } else if (stage_ % 2 == 1) {
      attend(stage_ / 2);
    } else {
      feed_forward(model_.layers[stage_ / 2 - 1]);
    }
    stage_ = stage_ == last_stage ? 0 : stage_ + 1;
    if (budget.is_spent()) break;
  }
  return cached_ == std::ssize(tokens_);
}

Tensor Decoder::normalize(const Tensor& x, const Affine& norm) const {
  if (!norm) return x;
  return apply(model_.has_centered_norms ? ops::kLayerNorm : ops::kRmsNorm,
               {&x, &norm.weight, optional(norm.bias)}, norm_attributes_);
}

void Decoder::add_to_stream(const Tensor& x, const Affine& projection, const Affine& norm) {
  stream_ = norm ? stream_ + normalize(project(x, projection), norm)
                 : project(x, projection, {}, stream_);
}

void Decoder::embed() {
  const Index left = std::ssize(tokens_) - cached_;
  const Index count = divide_up(left, divide_up(left, kMaxBatch));
  batch_end_ = cached_ + count;
  stream_ = stored_rows(model_.embedding, tokens().subspan(cached_, count));
  if (model_.embedding_scale != 1) stream_ = stream_ * model_.embedding_scale;
  rotary_.move_to(cached_, count);
  if (windowed_rotary_) windowed_rotary_->move_to(cached_, count);
}

void Decoder::attend(Index index) {
  const DecoderLayer& layer = model_.layers[index];
  const Rotary& rotary = layer.window > 0 && windowed_rotary_ ? *windowed_rotary_ : rotary_;
  Index count = batch_end_ - cached_;
  normalized_ = normalize(stream_, layer.attention_norm);
  const Tensor fused =
      layer.query_key_value ? project(normalized_, layer.query_key_value) : Tensor();
  const auto heads = [&](const Affine& projection, Index first, Index number) {
    const Index width = model_.head_width;
    return views::reshape(fused ? views::narrow(fused, 1, first * width, number * width)
                                : project(normalized_, projection),
                          {count, number, width});
  };
  const Index shared = model_.key_value_heads;
  Tensor queries = rotary.apply(normalize(heads(layer.query, 0, model_.heads), layer.query_norm));
  KvCache& cache = caches_[index];
  cache.write(cached_,
              rotary.apply(normalize(heads(layer.key, model_.heads, shared), layer.key_norm)),
              heads(layer.value, model_.heads + shared, shared));

  if (index + 1 == std::ssize(model_.layers)) {
    // Past the last cache, only the tokens whose logits are wanted matter.
    count = std::clamp<Index>(batch_end_ - (std::ssize(tokens_) - logits_.shape()[0]), 0, count);
    for (Tensor* rows : {&queries, &stream_, &normalized_}) *rows = last_rows(*rows, count);
  }
  const Index first = batch_end_ - count;
  const Index begin = layer.window > 0 ? std::max<Index>(first + 1 - layer.window, 0) : 0;
  const AttentionSettings settings{{.scale = model_.attention_scale,
                                    .soft_cap = model_.attention_cap,
                                    .causal = true,
                                    .causal_offset = first - begin,
                                    .window = layer.window},
                                   true};
  const Tensor mixed = attention(views::move_axis(queries, 0, 1), cache.keys(begin, batch_end_),
                                 cache.values(begin, batch_end_), settings);
  add_to_stream(
      views::reshape(views::move_axis(mixed, 0, 1), {count, model_.heads * model_.head_width}),
      layer.attention_output, layer.after_attention_norm);
}

void Decoder::feed_forward(const DecoderLayer& layer) {
  const Tensor x =
      layer.feed_forward_norm ? normalize(stream_, layer.feed_forward_norm) : normalized_;
  const Index width = model_.hidden_width;
  Tensor hidden;
  if (layer.gate) {
    hidden = project(x, layer.gate, activation_) * project(x, layer.up);
  } else if (layer.up.weight.shape()[1] == width) {
    hidden = project(x, layer.up, activation_);
  } else {
    const Tensor both = project(x, layer.up);
    const Tensor gate = views::narrow(both, 1, 0, width);
    hidden = apply(*model_.activation, {&gate}) * views::narrow(both, 1, width, width);
  }
  add_to_stream(hidden, layer.down, layer.after_feed_forward_norm);
}

void Decoder::predict() {
  Tensor rows = project(normalize(stream_, model_.output_norm), model_.output);
  if (model_.logit_cap != 0) rows = tanh(rows / model_.logit_cap) * model_.logit_cap;
  const Index count = rows.shape()[0];
  if (count == logits_.shape()[0]) {
    logits_ = std::move(rows);
  } else if (count > 0) {
    const Index end = logits_.shape()[0] - (std::ssize(tokens_) - batch_end_);
    rows.copy_to(views::narrow(logits_, 0, end - count, count));
  }
  cached_ = batch_end_;
}

}  // namespace fourlane
