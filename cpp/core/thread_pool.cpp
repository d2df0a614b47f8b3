#include "core/thread_pool.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <thread>

#include "core/budget.h"

namespace fourlane {
namespace {

#if defined(__wasm__) && !defined(__wasm_atomics__)

class Pool {
 public:
  void resize(int /*count*/) {}
  int size() const { return 1; }
  int started() const { return 1; }
  bool try_run(Index /*count*/, int /*threads*/, FunctionRef<void(Index, int)> /*task*/) {
    return false;
  }
};

#else

// Emscripten's own waits wake up on a timer, so wasm uses the instructions directly.
void sleep_while_equal(std::atomic<int>& word, int value) {
#ifdef __wasm__
  __builtin_wasm_memory_atomic_wait32(reinterpret_cast<int*>(&word), value, -1);
#else
  word.wait(value);
#endif
}

void wake_all(std::atomic<int>& word) {
#ifdef __wasm__
  __builtin_wasm_memory_atomic_notify(reinterpret_cast<int*>(&word), kMaxThreads);
#else
  word.notify_all();
#endif
}

/// Each thread has a share of a job's tasks, and takes from the others' when it runs out. So a
/// thread meets the same data from call to call, and one that is late or missing delays nobody.
class Pool {
 public:
  void resize(int count) {
    size_ = count;
    for (; spawned_ < count; ++spawned_) std::thread(&Pool::work, this, spawned_).detach();
  }
  int size() const { return size_; }
  int started() const { return started_; }

  /// Returns false, having done nothing, if the pool is already running a job.
  bool try_run(Index count, int threads, FunctionRef<void(Index, int)> task) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    task_ = &task;
    unfinished_ = count;
    Index begin = 0;
    for (int owner = 0; owner < threads; ++owner) {
      const auto end = static_cast<Index>(std::int64_t{count} * (owner + 1) / threads);
      shares_[owner].end = end;
      shares_[owner].ticket = make_ticket(threads, end - begin);
      begin = end;
    }
    job_threads_ = threads;
    ++generation_;
    if (sleepers_ > 0) wake_all(generation_);

    drain(0);
    // A page's main thread may not sleep, and the tasks that remain are already running.
    while (unfinished_ > 0) {
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  // A ticket holds the job's thread limit beside the count of unclaimed tasks, so one exchange
  // checks both. The job cannot end while a task is claimed, which makes its fields safe to read.
  struct alignas(64) Share {
    std::atomic<std::int64_t> ticket = 0;
    Index end = 0;
  };
  static constexpr int kLimitShift = 48;
  static std::int64_t make_ticket(int limit, Index unclaimed) {
    return (std::int64_t{limit} << kLimitShift) + unclaimed;
  }

  void drain(int thread) {
    const int threads = job_threads_;
    for (int step = 0; step < threads; ++step) {
      Share& share = shares_[(thread + step) % threads];
      for (std::int64_t ticket = share.ticket;;) {
        const auto limit = static_cast<int>(ticket >> kLimitShift);
        const auto unclaimed = static_cast<Index>(ticket - make_ticket(limit, 0));
        if (unclaimed == 0 || thread >= limit) break;
        if (!share.ticket.compare_exchange_weak(ticket, ticket - 1)) continue;
        (*task_)(share.end - unclaimed, thread);
        --unfinished_;
        ticket = share.ticket;
      }
    }
  }

  /// Spins for long enough to bridge the serial gaps within a model. Returns whether a job came.
  bool spin_for_job(int seen) const {
    constexpr double kSpinMilliseconds = 0.5;
    constexpr int kPollsPerClockRead = 4096;
    const auto poll = [&] {
      for (int i = 0; i < kPollsPerClockRead; ++i) {
        if (generation_ != seen) return true;
      }
      return false;
    };
    if (poll()) return true;
    for (const Budget budget(kSpinMilliseconds); !budget.is_spent();) {
      if (poll()) return true;
    }
    return false;
  }

  [[noreturn]] void work(int thread) {
    ++started_;
    while (true) {
      const int seen = generation_;
      drain(thread);
      if (thread < size_ && spin_for_job(seen)) continue;
      ++sleepers_;
      sleep_while_equal(generation_, seen);
      --sleepers_;
    }
  }

  std::array<Share, kMaxThreads> shares_{};
  alignas(64) std::atomic<int> generation_ = 0;
  std::atomic<int> job_threads_ = 0;
  const FunctionRef<void(Index, int)>* task_ = nullptr;
  alignas(64) std::atomic<Index> unfinished_ = 0;
  alignas(64) std::atomic<bool> busy_ = false;
  std::atomic<int> sleepers_ = 0;
  std::atomic<int> size_ = 1;
  std::atomic<int> started_ = 1;
  int spawned_ = 1;
};

#endif

// Never destroyed, since its threads are detached.
constinit Pool pool;

}  // namespace

void set_thread_count(int count) {
  if (count < 1 || count > kMaxThreads) {
    fail(ErrorCode::invalid_argument, "threads must be from 1 to {}, not {}", {kMaxThreads, count});
  }
  pool.resize(count);
}

int thread_count() { return pool.size(); }

int started_thread_count() { return pool.started(); }

void parallel_tasks(Index count, int threads, FunctionRef<void(Index, int)> task) {
  threads = static_cast<int>(std::min<Index>(threads, count));
  if (threads > 1 && pool.try_run(count, threads, task)) return;
  for (Index index = 0; index < count; ++index) task(index, 0);
}

void parallel_ranges(Index count, double cycles_per_item, FunctionRef<void(Index, Index)> body) {
  constexpr Index kPiecesPerThread = 8;
  if (count == 0) return;
  const int threads = threads_for(static_cast<double>(count) * cycles_per_item);
  if (threads == 1) {
    body(0, count);
    return;
  }
  const Index piece = divide_up(count, threads * kPiecesPerThread);
  parallel_tasks(divide_up(count, piece), threads, [&](Index index, int /*thread*/) {
    const Index begin = index * piece;
    body(begin, begin + std::min(piece, count - begin));
  });
}

}  // namespace fourlane
