// For ThreadSanitizer, which reports the races. The expectations check that the work was done.

#include <atomic>
#include <set>
#include <thread>

#include "support.h"

namespace fourlane::testing {
namespace {

constexpr int kCallers = 3;

class Threads : public ::testing::Test {
 protected:
  void SetUp() override {
    set_thread_count(3);
    while (started_thread_count() < 3) std::this_thread::yield();
  }
  void TearDown() override { set_thread_count(1); }
};

void on_each_caller(FunctionRef<void(int)> body) {
  std::vector<std::thread> callers;
  callers.reserve(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) callers.emplace_back(body, caller);
  for (std::thread& caller : callers) caller.join();
}

/// Plain memory passes from the caller to the tasks, and back.
void count_tasks(Index count, int threads) {
  std::vector<int> runs(count), per_thread(threads);
  parallel_tasks(count, threads, [&](Index index, int thread) {
    ++runs[index];
    ++per_thread[thread];
    if (index % 8 == 0) std::this_thread::yield();
  });
  EXPECT_EQ(runs, std::vector(count, 1));
}

TEST_F(Threads, AllTakePartInAJob) {
  std::atomic<int> arrived = 0;
  std::vector<std::thread::id> workers(3);
  parallel_tasks(3, 3, [&](Index index, int /*thread*/) {
    workers[index] = std::this_thread::get_id();
    for (++arrived; arrived < 3;) std::this_thread::yield();
  });
  EXPECT_EQ(std::set(workers.begin(), workers.end()).size(), 3);
}

TEST_F(Threads, JobsOfAnySizeFollowEachOtherAcrossSleepsAndResizes) {
  for (int job = 0; job < 600; ++job) {
    if (job % 50 == 0) set_thread_count(2 + job / 50 % 4);
    if (job % 20 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    count_tasks(job % 37, 1 + job % thread_count());
  }
}

TEST_F(Threads, CallersAndNestedJobsShareThePool) {
  on_each_caller([](int /*caller*/) {
    for (int job = 0; job < 100; ++job)
      parallel_tasks(4, 3, [](Index /*index*/, int /*thread*/) { count_tasks(9, 3); });
  });
}

TEST_F(Threads, StorageIsFreedByItsLastHolder) {
  const std::size_t before = live_storage_bytes();
  for (int round = 0; round < 50; ++round) {
    std::vector<Storage> references(kCallers, Storage(kCallers));
    on_each_caller([&](int caller) {
      references[caller].data<char>()[caller] = 1;
      references[caller] = Storage(kCallers);
      references[caller].data<char>()[0] = 1;
    });
  }
  EXPECT_EQ(live_storage_bytes(), before);
}

TEST_F(Threads, KernelsShareTheirWork) {
  const Tensor x = random({201, 333});
  const Tensor heads = random({2, 4, 70, 32});
  const auto check = [](const auto& compute) {
    set_thread_count(1);
    EXPECT_TRUE(is_same_on_any_threads(compute));
  };
  check([&] { return matmul(x, transpose(x, {1, 0})); });
  check([&] { return transpose(x, {1, 0}).copy(); });
  check([&] { return sum(x, {0}); });
  check([&] { return softmax(x, -1); });
  check([&] { return attention(heads, heads, heads, {}); });
  check([&] { return sort(x); });
  check([&] { return conv(random({1, 16, 60, 60}), random({16, 1, 3, 3}), {}, {}, 16); });
  check([&] { return random_normal(make_generator(1), x.shape()); });
}

TEST_F(Threads, OneModelRunsOnSeveralAtOnce) {
  const Model model = onnx::load_file(FIXTURES "/transformers/vit-sdpa-opset17.onnx");
  Dims shape;
  for (const auto& axis : *model.inputs()[0].axes) shape.push_back(axis.size < 0 ? 4 : axis.size);
  const Tensor pixels = random(shape);
  const Tensor expected = model.run({pixels})[0];
  on_each_caller([&](int /*caller*/) {
    for (int run = 0; run < 5; ++run) EXPECT_TRUE(near(model.run({pixels})[0], expected, 0));
  });
}

// The runs of a model share the generator of each random node.
TEST_F(Threads, DrawsFromOneGeneratorNeverRepeat) {
  constexpr int kDraws = 50;
  const auto draw = [](const Tensor& generator) {
    return random_uniform(generator, {1000}, 0, 1, DType::float64).data<double>()[0];
  };
  std::vector<double> together(kCallers * kDraws), in_turn(together.size());
  const Tensor shared = make_generator(1), own = make_generator(1);
  on_each_caller([&](int caller) {
    for (int i = 0; i < kDraws; ++i) together[caller * kDraws + i] = draw(shared);
  });
  for (double& value : in_turn) value = draw(own);
  EXPECT_EQ(std::set(together.begin(), together.end()), std::set(in_turn.begin(), in_turn.end()));
}

}  // namespace
}  // namespace fourlane::testing
