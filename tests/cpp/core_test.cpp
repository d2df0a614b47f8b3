#include <atomic>
#include <thread>

#include "support.h"

namespace fourlane::testing {
namespace {

TEST(Storage, CountsLiveBytesAndFreesWithTheLastReference) {
  const std::size_t before = live_storage_bytes();
  Storage first(1000);
  Storage second = first;
  first = {};
  EXPECT_EQ(live_storage_bytes(), before + 1000);
  second = {};
  EXPECT_EQ(live_storage_bytes(), before);
}

TEST(Storage, BlocksOfEverySizeAreAlignedAndLargeEnough) {
  for (Index size = 0; size < 20'000'000; size += size / 9 + 1) {
    const Storage storage(size);
    const Storage neighbour(size);
    std::memset(neighbour.data(), 2, size);
    std::memset(storage.data(), 1, size);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(storage.data()) % 64, 0U);
    ASSERT_EQ(neighbour.size(), size);
    ASSERT_EQ(std::count(neighbour.data<char>(), neighbour.data<char>() + size, 2), size);
  }
}

TEST(Storage, RefusesSizesThatOverflow) {
  EXPECT_THROW(Tensor::empty(DType::float32, {1 << 30, 1 << 30, 1 << 30}), Error);
  EXPECT_THROW(Tensor::empty(DType::float32, {0, 1 << 30, 1 << 30, 1 << 30}), Error);
  EXPECT_THROW(Tensor::empty(DType::float32, {-1}), Error);
}

TEST(ThreadPool, RunsEachTaskOnceWithinTheThreadLimit) {
  set_thread_count(4);
  for (int job = 0; job < 2000; ++job) {
    const int threads = 1 + job % 4;
    std::vector<std::atomic<int>> runs(job % 37);
    std::atomic<bool> over_limit = false;
    parallel_tasks(std::ssize(runs), threads, [&](Index index, int thread) {
      ++runs[index];
      if (thread >= threads) over_limit = true;
    });
    ASSERT_EQ(std::count(runs.begin(), runs.end(), 1), std::ssize(runs));
    ASSERT_FALSE(over_limit);
  }
  set_thread_count(1);
}

TEST(ThreadPool, WakesSleepingWorkers) {
  set_thread_count(2);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  // Neither task ends until both have begun, which takes two threads.
  std::atomic<int> begun = 0;
  std::atomic<int> met = 0;
  parallel_tasks(2, 2, [&](Index, int) {
    ++begun;
    for (const Budget patience(20'000); begun < 2 && !patience.is_spent();)
      std::this_thread::yield();
    met += begun == 2 ? 1 : 0;
  });
  set_thread_count(1);
  EXPECT_EQ(met, 2);
}

TEST(ThreadPool, RunsNestedAndConcurrentJobsOnTheCaller) {
  set_thread_count(2);
  std::atomic<int> total = 0;
  const auto nested = [&] {
    for (int job = 0; job < 100; ++job) {
      parallel_tasks(4, 2, [&](Index, int) { parallel_tasks(5, 2, [&](Index, int) { ++total; }); });
    }
  };
  std::thread other(nested);
  nested();
  other.join();
  set_thread_count(1);
  EXPECT_EQ(total, 2 * 100 * 4 * 5);
}

TEST(Symbolic, SimplifiesWhatShapeArithmeticNeeds) {
  SymbolTable table;
  const Dim batch = table.symbol(0);
  const Dim length = table.symbol(1);
  EXPECT_TRUE(batch * length * 768 / (length * 64 * batch) == 12);
  EXPECT_TRUE((batch + 1) * (batch - 1) == batch * batch - 1);
  EXPECT_TRUE(min(length, length + 3) == length);
  EXPECT_TRUE(broadcast(broadcast(batch, length), batch) == broadcast(batch, length));
  EXPECT_FALSE(batch == length);
  EXPECT_FALSE((length - 1).is_non_negative());
  EXPECT_FALSE(Dim::unknown() == Dim::unknown());
  EXPECT_TRUE((Dim(INT64_MAX) + 1).is_unknown());
}

TEST(Symbolic, RandomExpressionsEvaluateLikeIntegers) {
  std::minstd_rand generator(1);  // NOLINT(cert-msc51-cpp)
  int checked = 0;
  for (int trial = 0; trial < 500; ++trial) {
    SymbolTable table;
    const auto small = [&] { return static_cast<std::int64_t>(generator() % 9 + 1); };
    const std::array sizes{small(), small()};
    std::vector<std::pair<Dim, std::int64_t>> pool{
        {table.symbol(0), sizes[0]}, {table.symbol(1), sizes[1]}, {3, 3}, {-2, -2}};
    for (int step = 0; step < 5; ++step) {
      const auto [a, x] = pool[generator() % pool.size()];
      const auto [b, y] = pool[generator() % pool.size()];
      const std::array<std::pair<Dim, std::int64_t>, 6> results{
          {{a + b, x + y},
           {a - b, x - y},
           {a * b, x * y},
           {y != 0 ? a / b : a, y != 0 ? x / y : x},
           {min(a, b), std::min(x, y)},
           {max(a, b), std::max(x, y)}}};
      const auto [dim, expected] = pool.emplace_back(results[generator() % results.size()]);
      if (dim.is_unknown()) continue;
      ASSERT_TRUE(dim.evaluate([&](int symbol) { return Dim(sizes[symbol]); }) == expected);
      ASSERT_TRUE(expected >= 0 || !dim.is_non_negative());
      ++checked;
    }
  }
  EXPECT_GT(checked, 2400);
}

}  // namespace
}  // namespace fourlane::testing
