#pragma once

#include "tensor/tensor.h"

namespace fourlane::generate {

/// One layer's keys, or its values, for a batch of sentences. Each sentence has the same number of
/// neighbouring rows. Rows and positions come and go without moving the others.
class BatchCache {
 public:
  /// Gives each row of `first`, [sentences, heads, positions, width], to `copies` rows.
  BatchCache(const Tensor& first, Index copies, Index spare_positions);

  /// [rows, heads, positions, width]
  Tensor view() const;

  /// Leaves room for one more position behind the view.
  void reserve_position();
  /// Takes in the view with one more position, unless that was written in place.
  void append(const Tensor& extended);

  /// Copies a row's positions from `first` on.
  void copy_row(Index from, Index to, Index first);
  /// Drops a sentence. The last one takes its place.
  void remove(Index sentence);

 private:
  Tensor buffer_;
  Index copies_, rows_, length_;
};

}  // namespace fourlane::generate
