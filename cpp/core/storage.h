#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

#include "core/dims.h"

namespace fourlane {

/// A counted reference to uninitialised, cache-line-aligned bytes from the pool.
class Storage {
 public:
  /// The header that precedes the bytes.
  struct alignas(64) Block {
    std::atomic<int> references;
    Index size;
    Block* next_free;
  };

  Storage() = default;
  /// Fails with `out_of_memory`.
  explicit Storage(Index size);
  Storage(const Storage& other) : Storage(share(other.block_)) {}
  Storage(Storage&& other) noexcept : block_(other.release()) {}
  Storage& operator=(Storage other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Storage() {
    if (block_ != nullptr) drop(block_);
  }

  explicit operator bool() const { return block_ != nullptr; }
  bool operator==(const Storage&) const = default;

  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(block_ + 1);
  }
  Index size() const { return block_->size; }
  int use_count() const { return block_->references.load(std::memory_order_acquire); }

  // For bindings, which hold references as plain addresses.

  Block* block() const { return block_; }
  /// Gives up this reference without dropping it.
  Block* release() { return std::exchange(block_, nullptr); }
  /// Takes over a reference that `release` gave up.
  static Storage adopt(Block* block) {
    Storage storage;
    storage.block_ = block;
    return storage;
  }
  /// Adds a reference.
  static Storage share(Block* block) {
    if (block != nullptr) block->references.fetch_add(1, std::memory_order_relaxed);
    return adopt(block);
  }

 private:
  static void drop(Block* block);

  Block* block_ = nullptr;
};

/// The bytes of all storage that is in use.
std::size_t live_storage_bytes();

/// Storage for `product(counts)` elements, or an `out_of_memory` error if their size overflows.
Storage allocate(const Dims& counts, Index element_size);

}  // namespace fourlane
