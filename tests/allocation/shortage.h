#pragma once

// Linking shortage.cpp replaces the program's allocator with one that counts, and can fail.

#include <cstdint>

namespace fourlane::testing {

/// The blocks that `new` has given and `delete` has not taken back.
std::int64_t live_blocks();

/// While it exists, an allocation fails after so many have succeeded, on whichever thread.
class Shortage {
 public:
  /// If it is lasting, all later allocations fail too.
  Shortage(std::int64_t successes, bool is_lasting);
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage();

  static bool has_struck();
};

}  // namespace fourlane::testing
