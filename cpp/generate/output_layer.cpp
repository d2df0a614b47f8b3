#include "generate/output_layer.h"

#include <numeric>

#include "kernels/integer.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/integer_products.h"
#include "ops/matmul.h"
#include "ops/packing.h"
#include "ops/quantization.h"
#include "ops/reduction.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "simd/simd.h"

namespace fourlane::generate {
namespace {

using simd::F32;

Tensor take_tokens(const Tensor& x, std::span<const std::int32_t> tokens) {
  return take(x, Tensor::from(tokens, {std::ssize(tokens)}));
}

/// A vector rounded to multiples of `size`, each of them from -127 to 127.
///
/// Rounding moves an element by at most half a level. So the dot product of two vectors, in levels,
/// is at most that of their rounded forms plus the `error` of each.
struct Levels {
  float size, error;

  Levels(const float* x, Index count, std::uint8_t* out) {
    constexpr int kMost = 127;
    const auto [least, most] = kernels::value_range(x, count);
    size = least == most ? 1 : std::max(-least, most) / kMost;
    kernels::quantize(x, count, size, 0, -kMost, kMost, out);
    F32 sum{};
    simd::for_each_vector<float>(count, [&](auto load, auto) { sum += simd::abs(load(x)); });
    // The part beyond a half covers the rounding of floats.
    error = 0.501F * simd::sum_lanes(sum) / size + 0.125F * static_cast<float>(count);
  }
};

}  // namespace

OutputLayer::OutputLayer(const OutputWeights& weights, Tokens shortlist)
    : rows_(transpose(weights.matrix).dense()), tokens_(std::move(shortlist)) {
  const auto per_token = [&](const Tensor& x) {
    return per_column(x ? x : zeros({}), vocabulary_size(), DType::float32);
  };
  if (weights.scale) {
    scales_ = per_token(weights.scale);
    zero_points_ = per_token(weights.zero_point);
  }
  biases_ = per_token(weights.bias);

  check(tokens_);
  std::ranges::sort(tokens_);
  tokens_.erase(std::ranges::unique(tokens_).begin(), tokens_.end());
  if (tokens_.empty()) {
    tokens_.resize(vocabulary_size());
    std::iota(tokens_.begin(), tokens_.end(), 0);
  }
  listed_biases_ = take_tokens(biases_, tokens_);
}

void OutputLayer::check(std::span<const std::int32_t> tokens) const {
  for (const std::int32_t token : tokens) {
    if (token < 0 || token >= vocabulary_size()) {
      fail(ErrorCode::invalid_argument, "token {} is not among the model's {}",
           {token, vocabulary_size()});
    }
  }
}

Tensor OutputLayer::decoded_rows(std::span<const std::int32_t> tokens) const {
  const Tensor rows = take_tokens(rows_, tokens);
  if (!scales_) return rows.dense(DType::float32);
  const auto per_row = [&](const Tensor& x) { return unsqueeze(take_tokens(x, tokens), {1}); };
  return apply_all(ops::kDequantize, {rows, per_row(scales_), per_row(zero_points_)}).dense();
}

Tensor OutputLayer::logits_of(const Tensor& hidden, std::span<const std::int32_t> tokens) const {
  return apply_all(ops::kLinear,
                   {hidden, transpose(decoded_rows(tokens)), take_tokens(biases_, tokens)});
}

Tensor OutputLayer::logits(const Tensor& hidden) {
  if (!packed_) {
    const auto listed = [&](const Tensor& x) {
      return std::ssize(tokens_) < vocabulary_size() ? take_tokens(x, tokens_) : x;
    };
    const Tensor matrix = transpose(listed(rows_));
    packed_ = scales_ ? pack_quantized_weight(matrix, listed(scales_), listed(zero_points_))
                      : pack_weight(matrix);
  }
  return apply(ops::kLinear, {&hidden, &packed_, &listed_biases_});
}

void OutputLayer::measure_spread() {
  constexpr Index kSamples = 512;
  Tokens sample;
  for (Index i = 0; i < std::ssize(tokens_); i += divide_up(std::ssize(tokens_), kSamples))
    sample.push_back(tokens_[i]);
  const Tensor rows = decoded_rows(sample);
  center_ = mean(rows, {0});
  const Tensor deviations = mean(abs(rows - center_), {0});
  spread_ = deviations + (mean(deviations) / 100 + 1e-12);
}

void OutputLayer::prepare_bounds() {
  constexpr Index kRowsAtOnce = 64;
  const Index count = std::ssize(tokens_);
  const Index width = rows_.shape()[1];
  measure_spread();
  const Tensor levels = Tensor::empty(DType::int8, {count, width});
  level_sizes_ = Tensor::empty(DType::float32, {count});
  level_errors_ = Tensor::empty(DType::float32, {count});
  for (Index first = 0; first < count; first += kRowsAtOnce) {
    const std::span some = std::span(tokens_).subspan(first, std::min(kRowsAtOnce, count - first));
    const Tensor rows = (decoded_rows(some) - center_) / spread_;
    for (Index row = 0; row < rows.shape()[0]; ++row) {
      const Levels rounded(rows.data<float>() + row * width, width,
                           levels.data<std::uint8_t>() + (first + row) * width);
      level_sizes_.data<float>()[first + row] = rounded.size;
      level_errors_.data<float>()[first + row] = rounded.error;
    }
  }
  packed_levels_ = ops::pack_integer_weight(transpose(levels));
}

Tensor OutputLayer::upper_bounds(const Tensor& hidden) {
  if (!packed_levels_) prepare_bounds();
  const Index rows = hidden.shape()[0];
  const Index width = hidden.shape()[1];
  const Tensor levels = Tensor::empty(DType::int8, hidden.shape());
  const Tensor balanced = (hidden * spread_).dense();
  const Tensor offsets = matmul(hidden, center_);
  std::vector<Levels> rounded;
  rounded.reserve(rows);
  for (Index row = 0; row < rows; ++row) {
    rounded.emplace_back(balanced.data<float>() + row * width, width,
                         levels.data<std::uint8_t>() + row * width);
  }
  const Tensor dots = apply(ops::kIntegerLinear, {&levels, &packed_levels_});
  const Index columns = std::ssize(tokens_);
  for (Index row = 0; row < rows; ++row) {
    const F32 size = simd::splat(rounded[row].size);
    const F32 error = simd::splat(rounded[row].error);
    const F32 offset = simd::splat(offsets.data<float>()[row]);
    float* bounds = dots.data<float>() + row * columns;
    simd::transform(
        bounds, columns,
        [&](F32 dot, F32 weight_size, F32 weight_error, F32 bias) {
          return (simd::to_float((simd::I32)dot) + weight_error + error) * weight_size * size +
                 bias + offset;
        },
        bounds, level_sizes_.data<float>(), level_errors_.data<float>(),
        listed_biases_.data<float>());
  }
  return {dots.storage(), DType::float32, dots.shape(), dots.strides()};
}

Vocabulary::Vocabulary(OutputLayer& layer, std::span<const std::int32_t> also)
    : layer_(layer), tokens_(layer.tokens()), columns_(layer.vocabulary_size(), -1) {
  for (Index column = 0; column < std::ssize(tokens_); ++column) columns_[tokens_[column]] = column;
  for (const std::int32_t token : also) {
    // The source may have a vocabulary of its own, and a larger one.
    if (token < 0 || token >= std::ssize(columns_) || columns_[token] >= 0) continue;
    columns_[token] = std::ssize(tokens_);
    tokens_.push_back(token);
  }
}

Tensor Vocabulary::extended(const Tensor& scores, const Tensor& hidden) const {
  const std::span others = std::span(tokens_).subspan(layer_.tokens().size());
  return others.empty() ? scores : concat({scores, layer_.logits_of(hidden, others)}, 1).dense();
}

}  // namespace fourlane::generate
