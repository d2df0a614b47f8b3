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

namespace ops {

/// (query, key, value, bias?, mask?), each `[..., heads, positions, width]` with 2 to 4 axes;
/// the bias and the bool mask broadcast to the scores. Attributes: `AttentionSettings`.
extern const Op kAttention;

}  // namespace ops

/// `bias` and `mask` may be absent.
inline Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                        const AttentionSettings& settings, const Tensor& bias = {},
                        const Tensor& mask = {}) {
  return apply(ops::kAttention, {&query, &key, &value, optional(bias), optional(mask)},
               settings.to_attributes());
}

}  // namespace fourlane
