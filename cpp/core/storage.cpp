#include "core/storage.h"

#include <array>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <new>

namespace fourlane {
namespace {

using Block = Storage::Block;

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kMaxIdleBytes = 0;  // Reuse would hide use-after-free from the sanitizer.
#else
constexpr std::size_t kMaxIdleBytes = std::size_t{64} << 20;
#endif
constexpr int kLog2MaxPooled = 24;
constexpr int kLog2ClassesPerOctave = 3;
constexpr int kLog2Line = 6;
constexpr int kClassCount = (kLog2MaxPooled - kLog2Line + 1) << kLog2ClassesPerOctave;

struct SizeClass {
  /// Negative for sizes that are not pooled.
  int index;
  std::size_t capacity;
};

/// Rounds up by at most an eighth, so that tensors of nearby sizes reuse each other's blocks.
SizeClass size_class(Index size) {
  const auto lines = static_cast<std::size_t>(divide_up(std::max<Index>(size, 1), 1 << kLog2Line));
  if (size > Index{1} << kLog2MaxPooled) return {-1, lines << kLog2Line};
  const int shift =
      std::max(static_cast<int>(std::bit_width(lines - 1)) - 1 - kLog2ClassesPerOctave, 0);
  const std::size_t steps = ((lines - 1) >> shift) + 1;
  return {(shift << kLog2ClassesPerOctave) + static_cast<int>(steps), steps << shift << kLog2Line};
}

/// Free lists by size class. The most recently freed block, the likeliest in cache, goes first.
class Pool {
 public:
  Block* take(Index size) {
    const SizeClass kind = size_class(size);
    const std::scoped_lock lock(mutex_);
    void* memory = nullptr;
    if (kind.index >= 0 && idle_[kind.index] != nullptr) {
      memory = std::exchange(idle_[kind.index], idle_[kind.index]->next_free);
      idle_bytes_ -= kind.capacity;
    } else {
      memory = allocate_block(kind.capacity);
      if (memory == nullptr) return nullptr;
    }
    live_bytes_ += static_cast<std::size_t>(size);
    return new (memory) Block{1, size, nullptr};
  }

  void give_back(Block* block) {
    const SizeClass kind = size_class(block->size);
    const std::scoped_lock lock(mutex_);
    live_bytes_ -= static_cast<std::size_t>(block->size);
    if (kind.index < 0 || kind.capacity > kMaxIdleBytes) {
      std::free(block);
      return;
    }
    // Starting afresh, rather than refusing the block, lets the pool follow a change of workload.
    if (idle_bytes_ + kind.capacity > kMaxIdleBytes) free_idle_blocks();
    block->next_free = std::exchange(idle_[kind.index], block);
    idle_bytes_ += kind.capacity;
  }

  std::size_t live_bytes() {
    const std::scoped_lock lock(mutex_);
    return live_bytes_;
  }

  /// Gives false if there were none.
  bool shed_idle_blocks() {
    const std::scoped_lock lock(mutex_);
    const bool had_any = idle_bytes_ > 0;
    free_idle_blocks();
    return had_any;
  }

 private:
  void* allocate_block(std::size_t capacity) {
    void* memory = std::aligned_alloc(alignof(Block), sizeof(Block) + capacity);
    if (memory != nullptr) return memory;
    free_idle_blocks();
    return std::aligned_alloc(alignof(Block), sizeof(Block) + capacity);
  }

  void free_idle_blocks() {
    for (Block*& head : idle_) {
      while (head != nullptr) std::free(std::exchange(head, head->next_free));
    }
    idle_bytes_ = 0;
  }

  std::mutex mutex_;
  std::array<Block*, kClassCount> idle_{};
  std::size_t idle_bytes_ = 0;
  std::size_t live_bytes_ = 0;
};

constinit Pool pool;

#ifdef __wasm__
// Idle blocks could fill the rest of the heap, and so make every `new` fail from then on.
[[gnu::constructor]] void share_heap_with_new() {
  std::set_new_handler([] {
    if (!pool.shed_idle_blocks()) throw std::bad_alloc();
  });
}
#endif

}  // namespace

Storage::Storage(Index size) {
  if (size >= 0 && size <= kMaxTensorBytes) block_ = pool.take(size);
  if (block_ == nullptr) fail(ErrorCode::out_of_memory, "cannot allocate {} bytes", {size});
}

void Storage::drop(Block* block) {
  if (block->references.fetch_sub(1, std::memory_order_acq_rel) == 1) pool.give_back(block);
}

std::size_t live_storage_bytes() { return pool.live_bytes(); }

Storage allocate(const Dims& counts, Index element_size) {
  check_shape(counts, element_size);
  return Storage(product(counts) * element_size);
}

}  // namespace fourlane
