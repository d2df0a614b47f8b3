#include "generate/kv_cache.h"

#include "tensor/views.h"

namespace fourlane {

KvCache::KvCache(DType dtype, Index heads, Index positions, Index width)
    : keys_(Tensor::empty(dtype, {heads, positions, width})),
      values_(Tensor::empty(dtype, keys_.shape())) {}

void KvCache::write(Index first, const Tensor& keys, const Tensor& values) {
  const auto put = [&](const Tensor& entries, const Tensor& cache) {
    views::move_axis(entries.as(cache.dtype()), 0, 1)
        .copy_to(views::narrow(cache, 1, first, entries.shape()[0]));
  };
  put(keys, keys_);
  put(values, values_);
}

Tensor KvCache::keys(Index begin, Index end) const {
  return views::narrow(keys_, 1, begin, end - begin);
}

Tensor KvCache::values(Index begin, Index end) const {
  return views::narrow(values_, 1, begin, end - begin);
}

}  // namespace fourlane
