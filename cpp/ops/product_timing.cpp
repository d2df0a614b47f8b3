#include "ops/product_timing.h"

#include "core/budget.h"
#include "kernels/gemm.h"
#include "ops/creation.h"
#include "ops/packing.h"

namespace fourlane {

ProductTiming time_product(const Dims& sizes, bool is_packed, kernels::GemmPlan plan, int repeats) {
  const Tensor a = Tensor::empty(DType::float32, {sizes[0], sizes[1]});
  const Tensor weight = ones({sizes[1], sizes[2]}).dense();
  const Tensor b = is_packed ? pack_weight(weight) : weight;
  const Tensor c = Tensor::empty(DType::float32, {sizes[0], sizes[2]});
  const kernels::Gemm<float> problem{.rows = sizes[0],
                                     .columns = sizes[2],
                                     .depth = sizes[1],
                                     .a = a.data<float>(),
                                     .a_stride = sizes[1],
                                     .b = {b.data(), b.strides()[0], b.strides()[1]},
                                     .b_layout = b.layout(),
                                     .c = c.data<float>(),
                                     .c_stride = sizes[2],
                                     .plan = &plan};
  const kernels::GemmShape shape = kernels::shape_of(problem, 1);
  if (plan.strip_rows == 0) plan = kernels::choose_plan(shape, plan.threads);
  const double start = now_milliseconds();
  for (int repeat = 0; repeat < repeats; ++repeat) {
    // As in a model, the caller has just written the left operand, and goes on to read the result.
    std::memset(a.data(), 0, a.storage().size());
    kernels::gemm(problem);
    for (Index i = 0, size = c.size(); i < size; i += 16) (void)c.data<volatile float>()[i];
  }
  return {(now_milliseconds() - start) * 1e6 / repeats, plan, kernels::count_costs(shape, plan)};
}

}  // namespace fourlane
