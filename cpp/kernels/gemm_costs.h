#pragma once

// Written by tests/bench/fit-costs.mjs. Nanoseconds for each `CostTerm`, by `HostClass`.

#include "kernels/gemm_plan.h"

namespace fourlane::kernels {

inline constexpr CostCounts kCostWeights[] = {
    // v8
    {0.13F, 0.01F, 0.05F, 0.13F, 0, 0.1F, 2, 0.2F, 10, 0.4F, 2, 0.1F, 0.005F, 0.05F, 50, 600, 0.3F,
     100},
    // older_v8
    {0.13F, 0.01F, 0.05F, 0.13F, 1, 0.2F, 2, 0.2F, 10, 0.4F, 2, 0.1F, 0.005F, 0.05F, 50, 600, 0.3F,
     100},
    // widening_v8
    {0.13F, 0.01F, 0.05F, 0.13F, 0, 0.1F, 2, 0.2F, 10, 0.4F, 2, 0.1F, 0.005F, 0.05F, 50, 600, 0.3F,
     100},
    // javascript_core
    {0.13F, 0.01F, 0.05F, 0.13F, 1, 0.2F, 2, 0.2F, 10, 0.4F, 2, 0.1F, 0.005F, 0.05F, 50, 600, 0.3F,
     100},
    // spider_monkey
    {0.13F, 0.01F, 0.05F, 0.13F, 1, 0.2F, 2, 0.2F, 10, 0.4F, 2, 0.1F, 0.005F, 0.05F, 50, 600, 0.3F,
     100},
};

}  // namespace fourlane::kernels
