// What the cost model is fitted with: tests/bench/fit-costs.mjs calls it.

#include <emscripten/bind.h>

#include "boundary.h"
#include "core/budget.h"
#include "core/thread_pool.h"
#include "kernels/gemm.h"
#include "ops/creation.h"
#include "ops/packing.h"

namespace fourlane::bindings {
namespace {

/// Multiplies `repeats` times, by the model's own plan if `strip_rows` is 0. Offers the mean time
/// in nanoseconds, the plan, and its counts.
double time_product(Index rows, Index depth, Index columns, bool is_packed, Index strip_rows,
                    int panels, Index block_bytes, int threads, int repeats) {
  return guarded([&] {
    const Tensor a = ones({rows, depth}).copy();
    const Tensor b =
        is_packed ? pack_weight(ones({depth, columns})) : ones({depth, columns}).copy();
    const Tensor c = Tensor::empty(DType::float32, {rows, columns});
    kernels::GemmPlan plan{strip_rows, block_bytes, threads, panels};
    const kernels::Gemm<float> problem{.rows = rows,
                                       .columns = columns,
                                       .depth = depth,
                                       .a = a.data<float>(),
                                       .a_stride = depth,
                                       .b = {b.data(), b.strides()[0], b.strides()[1]},
                                       .b_layout = b.layout(),
                                       .c = c.data<float>(),
                                       .c_stride = columns,
                                       .plan = &plan};
    const kernels::GemmShape shape = kernels::shape_of(problem, 1);
    if (strip_rows == 0) plan = kernels::choose_plan(shape, threads);
    const double start = now_milliseconds();
    for (int repeat = 0; repeat < repeats; ++repeat) {
      // As in a model, the caller has just written the left operand, and goes on to read the
      // result.
      std::fill_n(a.data<float>(), a.size(), 1.0F);
      kernels::gemm(problem);
      for (Index i = 0; i < c.size(); i += 16) (void)c.data<volatile float>()[i];
    }
    std::vector<double> report{
        (now_milliseconds() - start) * 1e6 / repeats, static_cast<double>(plan.strip_rows),
        static_cast<double>(plan.block_bytes), static_cast<double>(plan.threads)};
    for (const float count : kernels::count_costs(shape, plan)) report.push_back(count);
    std::string json;
    for (const double number : report)
      append_integer(json += json.empty() ? '[' : ',', static_cast<std::int64_t>(number));
    return offer_text(json + ']');
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(costs) {
  emscripten::function(
      "setHostClass",
      +[](int host) { kernels::set_host_class(static_cast<kernels::HostClass>(host)); });
  emscripten::function("timeProduct", time_product);
}

}  // namespace fourlane::bindings
