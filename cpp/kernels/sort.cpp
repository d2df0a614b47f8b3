#include "kernels/sort.h"

#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

/// The most picks times keys for which picking beats collecting candidates.
constexpr Index kMaxSelectionWork = 1536;

/// The longest rows, and the most picks times keys, for which a lane takes a row of its own.
constexpr Index kMaxShortRow = 96;
constexpr Index kMaxShortWork = 640;

template <class Key>
struct Item {
  Key key;
  std::uint32_t position;
};

/// Signed integers that are ordered as the values are.
template <class Key, class T>
FOURLANE_INLINE simd::Vector<Key> keys_of(simd::Vector<T> values) {
  using Keys = simd::Vector<Key>;
  constexpr Key kLargest = std::numeric_limits<Key>::max();
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = (Keys)(values + 0);  // Makes the two zeros one.
    return values == values ? (bits < 0 ? bits ^ kLargest : bits) : simd::splat(kLargest);
  } else {
    return std::is_signed_v<T> ? (Keys)values : (Keys)values ^ ~kLargest;
  }
}

template <class Key>
void insertion_sort(Item<Key>* items, Index count) {
  for (Index i = 1; i < count; ++i) {
    const Item<Key> item = items[i];
    Index place = i;
    for (; place > 0 && item.key < items[place - 1].key; --place) items[place] = items[place - 1];
    items[place] = item;
  }
}

/// A stable sort. The two buffers may change places.
template <class Key>
void sort_items(Item<Key>*& items, Item<Key>*& spare, Index count) {
  constexpr Index kMaxInsertionSort = 40;
  if (count <= kMaxInsertionSort) return insertion_sort(items, count);
  constexpr int kDigits = sizeof(Key);
  const auto digit_of = [](Key key, int digit) {
    return static_cast<std::uint8_t>((key ^ std::numeric_limits<Key>::min()) >> (8 * digit));
  };
  std::array<std::array<std::uint32_t, 256>, kDigits> places{};
  for (Index i = 0; i < count; ++i)
    simd::unroll<kDigits>([&](int digit) { ++places[digit][digit_of(items[i].key, digit)]; });
#pragma GCC unroll 1
  for (int digit = 0; digit < kDigits; ++digit) {
    if (places[digit][digit_of(items[0].key, digit)] == static_cast<std::uint32_t>(count)) continue;
    std::uint32_t total = 0;
    for (std::uint32_t& place : places[digit]) total += std::exchange(place, total);
    const Item<Key>* from = items;
    Item<Key>* to = spare;
    for (Index i = 0; i < count; ++i) to[places[digit][digit_of(from[i].key, digit)]++] = from[i];
    std::swap(items, spare);
  }
}

/// Picks the least key `count` times, with no branch to mispredict.
/// The largest key marks what is taken, so it gives false if that one is needed.
template <class Key, class T>
bool select_few(const T* row, Index length, Index count, Key flip, std::int64_t* out) {
  constexpr Index kLanes = simd::kLanes<T>;
  constexpr Key kTaken = std::numeric_limits<Key>::max();
  simd::Vector<Key> lanes{};
  simd::unroll<kLanes>([&](int lane) { lanes[lane] = lane; });
  // Only whole vectors are stored, since a load would have to wait for a narrower store.
  std::array<Key, kMaxSelectionWork + kLanes> keys;
  for (Index i = 0; i < length; i += kLanes) {
    const auto values =
        i + kLanes <= length ? simd::load(row + i) : simd::load_tail(row + i, length - i);
    simd::store(keys.data() + i, lanes < static_cast<Key>(length - i)
                                     ? keys_of<Key, T>(values) ^ flip
                                     : simd::splat(kTaken));
  }
  Key last = -1;
  for (Index pick = 0; pick < count; ++pick) {
    auto least = simd::splat(kTaken);
    auto places = least;
    auto numbers = lanes;
#pragma GCC unroll 1
    for (Index i = 0; i < length; i += kLanes, numbers += static_cast<Key>(kLanes)) {
      const auto next = numbers == last ? simd::splat(kTaken) : simd::load(keys.data() + i);
      simd::store(keys.data() + i, next);
      places = next < least ? numbers : places;
      least = simd::minimum(next, least);
    }
    const auto lower = [](auto a, auto b) { return simd::minimum(a, b); };
    const Key best = simd::fold_lanes(least, lower);
    if (best == kTaken) return false;
    out[pick] = last = simd::fold_lanes(least == best ? places : simd::splat(kTaken), lower);
  }
  return true;
}

/// An insertion sort of up to a vector of rows, one in each lane, that keeps the first `count`.
template <class Key, class T>
void sort_short_rows(const T* x, Index rows, Index length, Index count, Key flip,
                     std::int64_t* out) {
  using Keys = simd::Vector<Key>;
  constexpr Index kLanes = simd::kLanes<T>;
  struct Slot {
    Keys keys, positions;
  };
  std::array<const T*, kLanes> starts;
  simd::unroll<kLanes>(
      [&](int lane) { starts[lane] = x + std::min<Index>(lane, rows - 1) * length; });
  std::array<Slot, kMaxShortRow + 1> slots;
  for (Index i = 0; i < length; ++i) {
    simd::Vector<T> values{};
    simd::unroll<kLanes>([&](int lane) { values[lane] = starts[lane][i]; });
    const Keys keys = keys_of<Key, T>(values) ^ flip;
    Slot carried{keys, simd::splat(static_cast<Key>(i))};
    Slot* slot = slots.data();
#pragma GCC unroll 1
    for (const Slot* end = slot + std::min(i, count); slot != end; ++slot) {
      const Keys moves = keys < slot->keys;
      const Slot change{(slot->keys ^ carried.keys) & moves,
                        (slot->positions ^ carried.positions) & moves};
      *slot = {slot->keys ^ change.keys, slot->positions ^ change.positions};
      carried = {carried.keys ^ change.keys, carried.positions ^ change.positions};
    }
    *slot = carried;
  }
  for (Index row = 0; row < rows; ++row) {
#pragma GCC unroll 1
    for (Index i = 0; i < count; ++i) *out++ = slots[i].positions[row];
  }
}

/// Collects candidates, and whenever `capacity` is reached keeps the best `count`, after which only
/// what beats the last of those is a candidate.
template <class Key, class T>
void sort_row(const T* row, Index length, Index count, Key flip, Index capacity, Item<Key>* items,
              std::int64_t* out) {
  constexpr Index kLanes = simd::kLanes<T>;
  if (count <= length / 2 && count <= kMaxSelectionWork / length &&
      select_few(row, length, count, flip, out))
    return;
  Item<Key>* spare = items + capacity;
  Index size = 0;
  bool has_threshold = false;
  Key threshold = 0;
  for (Index i = 0; i < length; i += kLanes) {
    const Index lanes = std::min(kLanes, length - i);
    const auto keys =
        keys_of<Key, T>(lanes == kLanes ? simd::load(row + i) : simd::load_tail(row + i, lanes)) ^
        flip;
    if (has_threshold && !simd::any((simd::I32)(keys < threshold))) continue;
    simd::unroll<kLanes>([&](int lane) {
      items[size] = {keys[lane], static_cast<std::uint32_t>(i + lane)};
      size += lane < lanes && (!has_threshold || keys[lane] < threshold) ? 1 : 0;
    });
    if (size + kLanes <= capacity) continue;
    sort_items(items, spare, size);
    size = count;
    threshold = items[count - 1].key;
    has_threshold = true;
  }
  sort_items(items, spare, size);
  for (Index i = 0; i < count; ++i) out[i] = items[i].position;
}

}  // namespace

void arg_sort(DType dtype, const void* x, Index rows, Index length, Index count, bool descending,
              std::int64_t* out) {
  if (rows == 0 || count == 0) return;
  with_compute_type(dtype, [&]<class T>(T) {
    using Key = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    constexpr Index kLanes = simd::kLanes<T>;
    if (rows > 1 && length <= kMaxShortRow && count * length <= kMaxShortWork) {
      const auto cycles = static_cast<double>(length * (3 * count + 6));
      return parallel_ranges(divide_up(rows, kLanes), cycles, [&](Index begin, Index end) {
        for (Index row = begin * kLanes; row < end * kLanes; row += kLanes) {
          sort_short_rows<Key>(static_cast<const T*>(x) + row * length,
                               std::min(kLanes, rows - row), length, count, descending ? -1 : 0,
                               out + row * count);
        }
      });
    }
    const Index capacity = (count < length / 4 ? 2 * count : length) + 2 * kLanes;
    const int threads = static_cast<int>(std::min<Index>(
        rows,
        threads_for(static_cast<double>(rows) * static_cast<double>(length + 20 * capacity))));
    const Storage scratch = allocate({threads, 2, capacity}, sizeof(Item<Key>));
    const Index piece = divide_up(rows, 8 * threads);
    parallel_tasks(divide_up(rows, piece), threads, [&](Index task, int thread) {
      for (Index row = task * piece; row < std::min(rows, (task + 1) * piece); ++row) {
        sort_row<Key>(static_cast<const T*>(x) + row * length, length, count, descending ? -1 : 0,
                      capacity, scratch.data<Item<Key>>() + thread * 2 * capacity,
                      out + row * count);
      }
    });
  });
}

}  // namespace fourlane::kernels
