#include "generate/translator_cache.h"

#include "tensor/views.h"

namespace fourlane::generate {

using views::narrow;

constexpr int kPositionAxis = 2;

BatchCache::BatchCache(const Tensor& first, Index copies, Index spare_positions) : copies_(copies) {
  if (first.rank() != 4)
    fail(ErrorCode::invalid_model, "keys and values must have 4 axes, not {}", {first.shape()});
  const Dims& shape = first.shape();
  rows_ = shape[0] * copies;
  length_ = shape[kPositionAxis];
  buffer_ = Tensor::empty(first.dtype(), {rows_, shape[1], length_ + spare_positions, shape[3]});
  for (Index copy = 0; copy < copies; ++copy)
    first.copy_to(narrow(view(), 0, copy, shape[0], copies));
}

Tensor BatchCache::view() const {
  return narrow(narrow(buffer_, 0, 0, rows_), kPositionAxis, 0, length_);
}

void BatchCache::reserve_position() {
  if (length_ < buffer_.shape()[kPositionAxis]) return;
  buffer_ = BatchCache(view(), 1, length_).buffer_;
}

void BatchCache::append(const Tensor& extended) {
  ++length_;
  const Tensor all = view();
  if (extended.shape() != all.shape() || extended.dtype() != all.dtype()) {
    fail(ErrorCode::invalid_model, "the decoder gave keys or values of {}, not {}",
         {extended.shape(), all.shape()});
  }
  if (extended.storage() == all.storage()) return;
  narrow(extended, kPositionAxis, length_ - 1, 1)
      .copy_to(narrow(all, kPositionAxis, length_ - 1, 1));
}

void BatchCache::copy_row(Index from, Index to, Index first) {
  if (from == to || first == length_) return;
  const Tensor part = narrow(buffer_, kPositionAxis, first, length_ - first);
  narrow(part, 0, from, 1).copy_to(narrow(part, 0, to, 1));
}

void BatchCache::remove(Index sentence) {
  rows_ -= copies_;
  for (Index copy = 0; copy < copies_; ++copy) copy_row(rows_ + copy, sentence * copies_ + copy, 0);
}

}  // namespace fourlane::generate
