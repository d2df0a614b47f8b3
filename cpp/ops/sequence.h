#pragma once

// What surrounds attention: rotary embeddings and caches.

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (x, cosines, sines). Turns pairs of the first features of `x`, as many as the tables have
/// columns. Attribute: whether the pairs are neighbours, rather than half the span apart.
extern const Op kRotate;

/// (x, positions?). Rotary embedding of [..., positions, width].
/// Attributes: that of `kRotate`; the base; what to add to the positions; how many features turn.
extern const Op kRotary;

/// (entries, starts, length, past?), on [batch, heads, positions, width]. Each item of the batch
/// gets its past up to its start, then its entries, then zeros up to `length` or to the past's
/// length, whichever is more.
extern const Op kExtendCache;

}  // namespace ops

inline Tensor rotary(const Tensor& x, Index offset = 0, double base = 10000,
                     bool interleaved = false) {
  return apply(ops::kRotary, {&x},
               {interleaved, base, offset, x.rank() > 0 ? x.shape().back() : 0});
}

}  // namespace fourlane
