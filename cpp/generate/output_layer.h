#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tensor/tensor.h"

namespace fourlane::generate {

using Tokens = std::vector<std::int32_t>;

/// logits = hidden * (matrix - zero_point) * scale + bias
struct OutputWeights {
  /// [width, vocabulary]: floats, or 8-bit integers.
  Tensor matrix{};
  /// Each is absent, one value, or one value per token.
  Tensor scale{}, zero_point{}, bias{};
};

/// The product that turns a decoder's hidden states, float32 [rows, width], into logits. It packs
/// its weights on first use, in the form that the caller turns out to need.
class OutputLayer {
 public:
  /// With an empty shortlist it covers the whole vocabulary.
  OutputLayer(const OutputWeights& weights, Tokens shortlist);

  Index vocabulary_size() const { return rows_.shape()[0]; }
  /// The token of each column of `logits` and `upper_bounds`.
  const Tokens& tokens() const { return tokens_; }

  Tensor logits(const Tensor& hidden);
  /// Values that no logit exceeds. They come from 8-bit weights, so they read a quarter of the
  /// bytes, and are close enough to rule out all but a few tokens as the best.
  Tensor upper_bounds(const Tensor& hidden);
  /// The logits of a few tokens, which need not be on the shortlist.
  Tensor logits_of(const Tensor& hidden, std::span<const std::int32_t> tokens) const;

  /// Fails unless all are in the vocabulary.
  void check(std::span<const std::int32_t> tokens) const;

 private:
  Tensor decoded_rows(std::span<const std::int32_t> tokens) const;
  void measure_spread();
  void prepare_bounds();

  /// [vocabulary, width]. A tied embedding's bytes are shared.
  Tensor rows_;
  /// One value per token. The first two are absent for floats.
  Tensor scales_, zero_points_, biases_;

  Tokens tokens_;
  /// These follow `tokens_`.
  Tensor listed_biases_, packed_, packed_levels_, level_sizes_, level_errors_;
  /// Per element of a hidden state, over all tokens. A state's largest elements meet weights that
  /// hardly vary, so the weights are standardised, and the state scaled, before both are rounded.
  Tensor center_, spread_;
};

/// The tokens that one translation may use, as the columns of its scores: those of the output
/// layer, and then any others that it asks for.
class Vocabulary {
 public:
  Vocabulary(OutputLayer& layer, std::span<const std::int32_t> also);

  std::int32_t token(Index column) const { return tokens_[column]; }
  /// Negative for a token that is left out.
  Index column(std::int32_t token) const { return columns_[token]; }

  const OutputLayer& layer() const { return layer_; }
  Tensor logits(const Tensor& hidden) const { return extended(layer_.logits(hidden), hidden); }
  Tensor upper_bounds(const Tensor& hidden) const {
    return extended(layer_.upper_bounds(hidden), hidden);
  }

 private:
  Tensor extended(const Tensor& scores, const Tensor& hidden) const;

  OutputLayer& layer_;
  Tokens tokens_;
  std::vector<Index> columns_;
};

}  // namespace fourlane::generate
