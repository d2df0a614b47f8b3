#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "core/error.h"

namespace fourlane {

/// Sizes, strides and offsets. A tensor's bytes always fit in one.
using Index = std::ptrdiff_t;

inline constexpr int kMaxRank = 8;
inline constexpr std::int64_t kMaxAxisSize = INT32_MAX;
/// Leaves room to round any size up to a tile without overflow.
inline constexpr Index kMaxTensorBytes = PTRDIFF_MAX - (1 << 20);

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index step) { return divide_up(value, step) * step; }

[[noreturn]] void fail_rank_limit();

/// One item per axis, stored inline.
template <class T>
class PerAxis {
 public:
  PerAxis() = default;
  PerAxis(std::initializer_list<T> items) {
    for (const T& item : items) push_back(item);
  }
  static PerAxis filled(int count, T item) {
    PerAxis list;
    while (list.size_ < count) list.push_back(item);
    return list;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return items_.data(); }
  T* end() { return items_.data() + size_; }
  const T* begin() const { return items_.data(); }
  const T* end() const { return items_.data() + size_; }
  T& operator[](int axis) { return items_[axis]; }
  const T& operator[](int axis) const { return items_[axis]; }
  /// `back(0)` is the last item, `back(1)` the one before it.
  T& back(int skip = 0) { return items_[size_ - 1 - skip]; }
  const T& back(int skip = 0) const { return items_[size_ - 1 - skip]; }

  void push_back(T item) {
    if (size_ == kMaxRank) fail_rank_limit();
    items_[size_++] = item;
  }
  void insert(int axis, T item) {
    push_back(item);
    for (int i = size_ - 1; i > axis; --i) std::swap(items_[i], items_[i - 1]);
  }
  void erase(int axis) {
    for (int i = axis + 1; i < size_; ++i) std::swap(items_[i], items_[i - 1]);
    --size_;
  }
  /// The first `count` items.
  PerAxis first(int count) const {
    PerAxis list = *this;
    list.size_ = std::clamp(count, 0, size_);
    return list;
  }

  friend bool operator==(const PerAxis& a, const PerAxis& b) {
    if (a.size_ != b.size_) return false;
    for (int axis = 0; axis < a.size_; ++axis) {
      if (!(a[axis] == b[axis])) return false;
    }
    return true;
  }

  friend void append_text(std::string& text, const PerAxis& list) {
    text += '[';
    for (const T& item : list) {
      if (&item != list.begin()) text += ',';
      append_text(text, item);
    }
    text += ']';
  }

 private:
  std::array<T, kMaxRank> items_;
  int size_ = 0;
};

using Dims = PerAxis<Index>;

/// The product of the sizes of axes `[begin, end)`, for a shape that `check_shape` has accepted.
inline Index product(const Dims& shape, int begin = 0, int end = kMaxRank) {
  Index count = 1;
  for (int axis = begin; axis < std::min(end, shape.size()); ++axis) count *= shape[axis];
  return count;
}

/// Narrows the size of one axis, or fails if it is negative or over the limit.
Index checked_axis_size(std::int64_t size);

/// Fails unless a dense tensor of this shape, and any part of it, can be indexed in bytes.
void check_shape(const Dims& shape, Index element_size);

/// Row-major strides, in elements.
Dims dense_strides(const Dims& shape);

/// Maps an axis in `[-rank, rank)` to `[0, rank)`, or fails.
int normalize_axis(std::int64_t axis, int rank);

}  // namespace fourlane
