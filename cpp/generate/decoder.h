#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/budget.h"
#include "generate/architecture.h"
#include "generate/kv_cache.h"

namespace fourlane {

/// A language model, with one sequence of tokens and its cache. `DecoderLoader` makes one.
class Decoder {
 public:
  Decoder(Architecture model, std::vector<KvCache> caches, Index context_length);

  Index vocabulary_size() const { return model_.vocabulary; }
  Index context_length() const { return context_length_; }
  std::span<const std::int32_t> tokens() const { return tokens_; }

  /// Makes this the sequence, and asks for the logits of its last `rows` tokens. Gives the length
  /// of the cached prefix that is reused. Work that was under way is dropped.
  Index begin(std::span<const std::int32_t> sequence, Index rows = 1);
  /// Lengthens the sequence, and asks for this token's logits.
  void append(std::int32_t token);
  /// Gives true once the logits are ready.
  bool step(const Budget& budget);
  /// Dense float32 [rows, vocabulary], which the caller may write to.
  const Tensor& logits() const { return logits_; }
  /// Forgets the sequence.
  void reset();

 private:
  void require_fits(std::span<const std::int32_t> added, Index length) const;
  void ask_for_logits(Index rows);

  // A batch of tokens passes through these stages; the middle two come once for each layer.
  void embed();
  void attend(Index index);
  void feed_forward(const DecoderLayer& layer);
  void predict();

  Tensor normalize(const Tensor& x, const Affine& norm) const;
  /// Projects `x`, and adds that to the residual stream.
  void add_to_stream(const Tensor& x, const Affine& projection, const Affine& norm);

  Architecture model_;
  std::vector<KvCache> caches_;
  Index context_length_;
  Rotary rotary_;
  std::optional<Rotary> windowed_rotary_;
  Attributes activation_, norm_attributes_;

  std::vector<std::int32_t> tokens_;
  /// The tokens before `cached_` have passed every layer, and those up to `batch_end_` are on their
  /// way.
  Index cached_ = 0, batch_end_ = 0;
  Index stage_ = 0;
  Tensor stream_, normalized_, logits_;
};

}  // namespace fourlane
