#include "core/thread_pool.h"

#include <array>
#include <atomic>
#include <bit>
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
    // The plain stores come first, so that the cache lines of all shares are fetched at once.
    for (int owner = 0; owner < threads; ++owner) {
      shares_[owner].end = static_cast<Index>(std::int64_t{count} * (owner + 1) / threads);
      shares_[owner].task = &task;
    }
    ++job_;
    for (int owner = threads - 1; owner >= 0; --owner) {
      const Index begin = owner > 0 ? shares_[owner - 1].end : 0;
      shares_[owner].ticket =
          std::bit_cast<std::uint64_t>(Ticket{static_cast<std::int32_t>(shares_[owner].end - begin),
                                              static_cast<std::uint16_t>(threads), job_});
    }
    if (sleepers_ > 0) {
      ++wakings_;
      wake_all(wakings_);
    }

    awaited_ += static_cast<std::uint32_t>(count);
    for (int owner = 0; owner < threads; ++owner) awaited_ -= drain(shares_[owner], 0);
    // A page's main thread may not sleep, and the tasks that remain are already running.
    while (finished_ != awaited_) {
    }
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  /// One exchange checks the job's thread limit and claims a task. The job cannot end while a task
  /// is claimed, which makes the share's other fields safe to read.
  struct Ticket {
    std::int32_t unclaimed;
    std::uint16_t threads, job;
  };

  /// All that a thread needs to begin is in one cache line, as each costs a trip between cores.
  struct alignas(64) Share {
    std::atomic<std::uint64_t> ticket = 0;
    Index end = 0;
    const FunctionRef<void(Index, int)>* task = nullptr;
  };

  /// Gives the number of tasks that it ran.
  static std::uint32_t drain(Share& share, int thread) {
    std::uint32_t done = 0;
    for (std::uint64_t bits = share.ticket;;) {
      auto ticket = std::bit_cast<Ticket>(bits);
      if (ticket.unclaimed == 0 || thread >= ticket.threads) return done;
      const Index unclaimed = ticket.unclaimed--;
      if (!share.ticket.compare_exchange_weak(bits, std::bit_cast<std::uint64_t>(ticket))) continue;
      (*share.task)(share.end - unclaimed, thread);
      ++done;
      bits = share.ticket;
    }
  }

  /// Spins for long enough to bridge the serial gaps within a model. Returns whether a job came.
  static bool spin_until(const auto& has_job) {
    constexpr double kSpinMilliseconds = 0.5;
    constexpr int kPollsPerClockRead = 4096;
    const auto poll = [&] {
      for (int i = 0; i < kPollsPerClockRead; ++i) {
        if (has_job()) return true;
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
    const auto own_ticket = [&] { return std::bit_cast<Ticket>(shares_[thread].ticket.load()); };
    while (true) {
      const Ticket seen = own_ticket();
      for (int step = 0; step < seen.threads; ++step) {
        const std::uint32_t done = drain(shares_[(thread + step) % seen.threads], thread);
        if (done > 0) finished_ += done;
      }
      const auto has_job = [&] { return own_ticket().job != seen.job; };
      if (thread < size_ && spin_until(has_job)) continue;
      const int wakings = wakings_;
      ++sleepers_;
      if (!has_job()) sleep_while_equal(wakings_, wakings);
      --sleepers_;
    }
  }

  std::array<Share, kMaxThreads> shares_{};
  /// The tasks that the other threads have ever finished. It wraps, as `awaited_` does.
  alignas(64) std::atomic<std::uint32_t> finished_ = 0;
  alignas(64) std::atomic<bool> busy_ = false;
  std::uint32_t awaited_ = 0;
  std::uint16_t job_ = 0;
  alignas(64) std::atomic<int> wakings_ = 0;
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
