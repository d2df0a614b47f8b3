#pragma once

#include <cstdint>

#include "core/dims.h"
#include "core/dtype.h"

namespace fourlane::kernels {

/// How scores become weights. The steps apply in the order of these fields.
struct AttentionOptions {
  double scale = 1;
  /// If not 0: score = soft_cap * tanh(score / soft_cap).
  double soft_cap = 0;
  /// The score of a key whose mask equals `mask_hides_on`. The bias is added after this.
  double mask_fill = 0;
  bool mask_hides_on = false;
  /// Query i sees no key after i + causal_offset.
  bool causal = false;
  Index causal_offset = 0;
  /// If not 0, query i sees no key before i + causal_offset - window + 1.
  Index window = 0;
  /// A query whose weights are undefined, as when every score is -inf, gives zeros, not NaN.
  bool zero_undefined_rows = false;
};

/// An array indexed by [batch, head, row, column], with strides in elements.
struct HeadArray {
  const void* data = nullptr;
  Index batch_stride = 0, head_stride = 0, row_stride = 0, column_stride = 0;
};

struct Attention {
  Index batches, heads, queries, keys, key_width, value_width;
  /// Query heads per key and value head.
  Index group;
  /// float32, dense along its rows.
  HeadArray query;
  /// float32 or float16.
  HeadArray key, value;
  DType key_value_type;
  /// Optional, indexed by [batch, head, query, key] and dense along the keys: bool and float32.
  HeadArray mask, bias;
  AttentionOptions options;
  /// Dense [batch, query, head, value_width], the order in which the next projection reads it.
  float* out;
};

/// softmax(scores(query * key^T)) * value, a few queries at a time, so that scores never leave
/// the cache. Threaded.
void attention(const Attention& problem);

}  // namespace fourlane::kernels
