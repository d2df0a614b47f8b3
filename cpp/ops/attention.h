#pragma once

#include "kernels/attention.h"
#include "ops/op.h"

namespace fourlane {

struct AttentionSettings : kernels::AttentionOptions {
  /// Keys and values may have fewer heads than queries. Otherwise heads broadcast like batches.
  bool grouped = false;

  Attributes to_attributes() const;
  static AttentionSettings from(const Attributes& attributes);
};

/// The steps by which scores become weights.
enum class ScoreStage : std::uint8_t { scaled, capped, masked, weights };

namespace ops {

/// (query, key, value, bias?, mask?, offsets?), the first three `[..., heads, positions, width]`
/// with 2 to 4 axes; the bias and the bool mask broadcast to the scores. The offsets, one or one
/// per item of the batch, add to the causal offset. Attributes: `AttentionSettings`.
extern const Op kAttention;
/// The same, with a `ScoreStage` as one more attribute. Gives the scores at that stage.
extern const Op kAttentionScores;

}  // namespace ops

/// `bias` and `mask` may be absent.
inline Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                        const AttentionSettings& settings, const Tensor& bias = {},
                        const Tensor& mask = {}) {
  return apply(ops::kAttention, {&query, &key, &value, optional(bias), optional(mask)},
               settings.to_attributes());
}

}  // namespace fourlane
