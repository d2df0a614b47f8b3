#pragma once

#include "tensor/tensor.h"

namespace fourlane {

/// The keys and values of one layer, each [heads, positions, width], in float16 or float32.
class KvCache {
 public:
  KvCache(DType dtype, Index heads, Index positions, Index width);

  /// Writes [count, heads, width] from position `first` on.
  void write(Index first, const Tensor& keys, const Tensor& values);

  /// Views of positions `[begin, end)`.
  Tensor keys(Index begin, Index end) const;
  Tensor values(Index begin, Index end) const;

 private:
  Tensor keys_, values_;
};

}  // namespace fourlane
