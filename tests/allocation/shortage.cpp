#include "shortage.h"

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

namespace fourlane::testing {
namespace {

std::atomic<std::int64_t> blocks = 0;
std::atomic<std::int64_t> successes_left = INT64_MAX;
std::atomic<bool> lasts = false;

bool must_fail() {
  const std::int64_t left = successes_left--;
  return left == 0 || (left < 0 && lasts);
}

void* allocate(std::size_t alignment, std::size_t size) {
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, size) == 0 ? memory : nullptr;
}

void* new_block(std::size_t alignment, std::size_t size) {
  void* memory = must_fail() ? nullptr : allocate(alignment, size);
  if (memory == nullptr) throw std::bad_alloc();
  ++blocks;
  return memory;
}

void delete_block(void* memory) {
  if (memory != nullptr) --blocks;
  std::free(memory);
}

}  // namespace

std::int64_t live_blocks() { return blocks; }

Shortage::Shortage(std::int64_t successes, bool is_lasting) {
  lasts = is_lasting;
  successes_left = successes;
}

Shortage::~Shortage() { successes_left = INT64_MAX; }

bool Shortage::has_struck() { return successes_left < 0; }

}  // namespace fourlane::testing

using namespace fourlane::testing;

/// The storage pool calls this, and tries a second time if it fails.
extern "C" void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  thread_local bool is_second_try = false;
  if (std::exchange(is_second_try, false)) return nullptr;
  is_second_try = must_fail();
  return is_second_try ? nullptr : allocate(alignment, size);
}

// The forms for arrays, and those that do not throw, call these.
void* operator new(std::size_t size) { return new_block(alignof(std::max_align_t), size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return new_block(static_cast<std::size_t>(alignment), size);
}
void operator delete(void* memory) noexcept { delete_block(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { delete_block(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  delete_block(memory);
}
