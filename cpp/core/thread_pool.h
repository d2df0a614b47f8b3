#pragma once

#include <algorithm>

#include "core/dims.h"
#include "core/function_ref.h"

namespace fourlane {

inline constexpr int kMaxThreads = 64;

/// Sets how many threads work on a call, the caller included, and starts those that are missing.
/// It does not wait for them. It must not be called while an op runs. The default is 1.
void set_thread_count(int count);
int thread_count();

/// How many threads have come to life, the caller included.
int started_thread_count();

/// How many threads are worth using on work that takes one thread about `cycles` clock cycles.
inline int threads_for(double cycles) {
  constexpr double kMinCyclesPerThread = 12'000;
  if (cycles < 2 * kMinCyclesPerThread) return 1;
  return static_cast<int>(std::min<double>(cycles / kMinCyclesPerThread, thread_count()));
}

/// Runs `task(index, thread)` for each index in `[0, count)`, on at most `threads` threads.
/// `thread` is below `threads` and indexes per-thread scratch. Tasks must not throw.
void parallel_tasks(Index count, int threads, FunctionRef<void(Index index, int thread)> task);

/// Runs `body(begin, end)` over pieces of `[0, count)`. Where the pieces end depends on the thread
/// count, so results must not. `body` must not throw.
void parallel_ranges(Index count, double cycles_per_item, FunctionRef<void(Index, Index)> body);

}  // namespace fourlane
