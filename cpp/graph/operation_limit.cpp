#include "graph/operation_limit.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/thread_pool.h"
#include "kernels/tile.h"
#include "simd/simd.h"

namespace fourlane::graph {

double measure_operation_limit(const Budget& budget) {
  constexpr Index kDepth = 256;
  constexpr Index kPanelWidth = 2 * simd::kLanes<float>;
  constexpr Index kColumns = 2 * kPanelWidth;
  constexpr int kRepeats = 400;
  const Index rows = kernels::max_strip_rows();
  const int threads = thread_count();
  // One block of ones serves as both operands.
  const std::vector<float> ones(kDepth * std::max(rows, kColumns), 1);
  const auto multiply = [&](Index /*task*/, int /*thread*/) {
    std::array<float, simd::kTileRows * kColumns> sums;
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      kernels::multiply_strip<float>({.rows = rows,
                                      .columns = kColumns,
                                      .depth = kDepth,
                                      .a = ones.data(),
                                      .a_stride = kDepth,
                                      .b = ones.data(),
                                      .panel_stride = kDepth * kPanelWidth,
                                      .b_stride = kPanelWidth,
                                      .addend = nullptr,
                                      .addend_stride = 0,
                                      .c = sums.data(),
                                      .c_stride = kColumns});
    }
  };
  const double operations =
      2.0 * static_cast<double>(rows * kColumns * kDepth) * kRepeats * threads;
  double best = 0;
  while (best == 0 || !budget.is_spent()) {
    // A browser's clock is coarse, so a sample lasts some milliseconds.
    constexpr double kSampleMilliseconds = 2;
    const double start = now_milliseconds();
    double elapsed = 0;
    int rounds = 0;
    for (; elapsed < kSampleMilliseconds; ++rounds) {
      parallel_tasks(threads, threads, multiply);
      elapsed = now_milliseconds() - start;
    }
    best = std::max(best, operations * rounds * 1000 / elapsed);
  }
  return best;
}

}  // namespace fourlane::graph
