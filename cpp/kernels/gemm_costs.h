#pragma once

// Written by tests/bench/fit-costs.mjs. Nanoseconds for each `CostTerm`, by `HostClass`.

#include "kernels/gemm_plan.h"

namespace fourlane::kernels {

inline constexpr CostCounts kCostWeights[] = {
    // v8
    {8.36e-2F, 1.08e-2F, 5.00e-3F, 6.41e-1F, 5.24e-3F, 6.54e-3F, 7.04e-2F,
     1.60e+0F, 5.00e-1F, 2.00e-2F, 2.00e+0F, 5.00e-2F, 2.00e+0F, 2.22e-1F,
     1.00e-2F, 5.02e-1F, 1.84e+2F, 1.27e+3F, 3.62e-1F, 3.21e+2F},
    // older_v8
    {6.65e-2F, 2.04e-1F, 1.09e-2F, 1.00e-2F, 5.00e-3F, 3.24e-2F, 1.61e-1F,
     1.64e+0F, 5.00e-1F, 2.00e-2F, 1.49e+1F, 2.31e-1F, 1.27e+0F, 1.02e-1F,
     1.00e-2F, 3.24e-1F, 2.00e+1F, 1.04e+3F, 5.01e-1F, 5.36e+2F},
    // widening_v8
    {9.04e-2F, 5.21e-2F, 1.64e-1F, 1.36e-1F, 5.08e-2F, 5.92e-4F, 2.00e-2F,
     0,        5.00e-1F, 2.00e-2F, 3.33e+0F, 1.42e-1F, 1.95e+0F, 1.19e-1F,
     1.00e-2F, 1.80e-1F, 2.00e+1F, 6.58e+2F, 2.87e-1F, 5.95e+2F},
    // javascript_core
    {9.60e-2F, 1.35e-1F, 5.28e-2F, 1.00e-2F, 5.00e-3F, 0,        1.49e-1F,
     9.37e-1F, 5.00e-1F, 2.00e-2F, 4.10e+0F, 2.07e-1F, 1.14e+0F, 9.16e-2F,
     1.00e-2F, 5.61e-1F, 2.00e+1F, 6.42e+2F, 6.57e-1F, 1.03e+3F},
    // spider_monkey
    {1.15e-1F, 5.00e-3F, 7.31e-3F, 3.91e-1F, 3.75e-2F, 2.55e-3F, 2.90e-2F,
     1.52e+0F, 5.00e-1F, 2.00e-2F, 2.00e+0F, 5.00e-2F, 2.33e+0F, 2.03e-1F,
     1.00e-2F, 3.65e-1F, 2.00e+1F, 4.93e+2F, 5.61e-1F, 7.01e+2F},
};

}  // namespace fourlane::kernels
