// The cost model of the matrix product, and what tests/bench/fit-costs.mjs fits it with.

#include <emscripten/bind.h>

#include "boundary.h"
#include "ops/product_timing.h"

namespace fourlane::bindings {
namespace {

/// Offers a JSON array: the time, the plan, and its counts.
double report_product(Index rows, Index depth, Index columns, bool is_packed, Index strip_rows,
                      int panels, Index block_bytes, int threads, int repeats) {
  return guarded([&] {
    const auto [nanoseconds, plan, counts] = time_product(
        {rows, depth, columns}, is_packed, {strip_rows, block_bytes, threads, panels}, repeats);
    std::string json = format_text(
        "[{},{},{},{}",
        {static_cast<std::int64_t>(nanoseconds), plan.strip_rows, plan.block_bytes, plan.threads});
    for (const float count : counts) append_integer(json += ',', static_cast<std::int64_t>(count));
    return offer_text(json + ']');
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(costs) {
  emscripten::function(
      "setHostClass",
      +[](int host) { kernels::set_host_class(static_cast<kernels::HostClass>(host)); });
  emscripten::function("timeProduct", report_product);
}

}  // namespace fourlane::bindings
