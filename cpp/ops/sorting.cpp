#include "ops/sorting.h"

#include "kernels/sort.h"
#include "ops/indexing.h"
#include "ops/reduction.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

Shape sorted_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  Dim& length = shape[normalize_axis(operands.attributes.integer(0), shape.size())];
  if (!operands.has(1)) return shape;
  const Dim count = rules::single_integer(operands, 1);
  if ((count.is_number() && count.value() < 0) || differ(min(count, length), count)) {
    fail(ErrorCode::invalid_argument, "cannot take {} of {} values", {count, length});
  }
  length = count;
  return shape;
}

Tensor run_argsort(const Call& call) {
  const int axis = normalize_axis(call.attributes.integer(0), call.shape.size());
  if (call.shape[axis] == 1 && call.attributes.flag(1)) return argmax(call[0], {axis}, true);
  const int last = call.shape.size() - 1;
  const Tensor x = views::move_axis(call[0], axis, last).dense(compute_type(call[0].dtype()));
  Dims shape = x.shape();
  shape.back() = call.shape[axis];
  const Tensor out = Tensor::empty(DType::int64, shape);
  kernels::arg_sort(x.dtype(), x.data(), product(shape, 0, last), x.shape().back(), shape.back(),
                    call.attributes.flag(1), out.data<std::int64_t>());
  return views::move_axis(out, last, axis);
}

Tensor sorted_values(const Call& call) {
  return gather(call[0], apply(kArgsort, call.inputs, call.attributes), call.attributes.integer(0));
}

}  // namespace

constexpr Op kArgsort{.name = "argsort",
                      .required_inputs = 1,
                      .max_inputs = 2,
                      .dtype = rules::int64,
                      .shape = sorted_shape,
                      .run = run_argsort};
constexpr Op kSort = composite<sorted_values>("sort", 1, 2, rules::first_dtype, sorted_shape);

Family sorting_family() {
  static constexpr std::array kOps{&kArgsort, &kSort};
  return kOps;
}

}  // namespace fourlane::ops
