#pragma once

#include "kernels/gemm_plan.h"

namespace fourlane {

struct ProductTiming {
  double nanoseconds;
  kernels::GemmPlan plan;
  kernels::CostCounts counts;
};

/// The mean time of a float32 product of `sizes`: rows, depth and columns. A plan with no strip
/// rows stands for the cost model's own, on at most its threads.
ProductTiming time_product(const Dims& sizes, bool is_packed, kernels::GemmPlan plan, int repeats);

}  // namespace fourlane
