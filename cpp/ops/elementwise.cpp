#include "ops/elementwise.h"

#include <vector>

#include <optional>
#include "core/thread_pool.h"
#include "ops/logic.h"
#include "ops/observer.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

using kernels::ElementwiseStep;
using kernels::kMaxElementwiseInputs;
using kernels::kMaxElementwiseSteps;

/// A read with a large stride wastes most of each cache line, and a tiled copy does not.
bool is_transposed(const Tensor& x) {
  constexpr Index kFitsInCache = 4096;
  return x.size() > kFitsInCache && x.shape().back() > 1 && std::abs(x.strides().back()) >= 16 &&
         std::ranges::count(x.strides(), 0) == 0;
}

/// The order in memory of the full-sized inputs, unless one of them is row-major.
std::optional<Dims> shared_order(const Call& call) {
  std::optional<Dims> order;
  for (const Tensor* input : call.inputs) {
    if (input->shape() != call.shape) continue;
    if (input->is_dense()) return std::nullopt;
    const Dims own = views::memory_order(*input);
    if (!order && !std::ranges::is_sorted(own)) order = own;
  }
  return order;
}

/// A comparison of bytes gives 0 or 1, which is a bool already.
DType written_type(const Call& call, DType compute) {
  return compute == DType::uint8 && call.op.dtype == rules::boolean ? compute : call.dtype;
}

Tensor run_in_row_order(const Call& call, DType compute, std::span<const ElementwiseStep> steps,
                        double cycles) {
  const auto count = static_cast<int>(call.inputs.size());
  std::array<kernels::ElementwiseInput, kMaxElementwiseInputs> inputs;
  std::vector<Tensor> copies;
  for (int i = 0; i < count; ++i) {
    const Tensor& x = is_transposed(call[i]) ? copies.emplace_back(call[i].dense()) : call[i];
    inputs[i] = {x.data(), x.dtype(), views::broadcast_strides(x, call.shape)};
  }
  Tensor out = call.output_in_place(count);
  kernels::run_elementwise({compute, std::span(inputs).first(count), steps, cycles}, call.shape,
                           written_type(call, compute), out.data());
  return out;
}

/// Permuted inputs give a result that is permuted alike, so that nothing needs transposing.
Tensor run_program(const Call& call, DType compute, std::span<const ElementwiseStep> steps,
                   double cycles) {
  const std::optional<Dims> order = shared_order(call);
  if (!order) return run_in_row_order(call, compute, steps, cycles);
  std::vector<Tensor> permuted;
  for (const Tensor* input : call.inputs)
    permuted.push_back(views::permute(views::broadcast(*input, call.shape), *order));
  const std::vector<const Tensor*> inputs = as_inputs(permuted);
  const Call ordered{call.op,      inputs, call.attributes, call.dtype, permuted[0].shape(),
                     call.expiring};
  return views::permute(run_in_row_order(ordered, compute, steps, cycles),
                        views::inverse_order(*order));
}

/// Bytes stay bytes where there is a loop for them.
DType loop_type(const Elementwise& function, DType operand_type) {
  const bool is_byte = operand_type == DType::uint8 || operand_type == DType::boolean;
  return is_byte && function.loop(DType::uint8) != nullptr ? DType::uint8
                                                           : compute_type(operand_type);
}

/// Calls `visit(op, operands)` for each step of a chain.
template <class Visitor>
void for_each_step(const Call& call, const Visitor& visit) {
  for (int step = 0; !call.attributes.field(step).empty(); ++step) {
    Dims operands = call.attributes.list(step);
    const Op& op = op_by_id(static_cast<int>(operands[0]));
    operands.erase(0);
    const auto is_ready = [&](Index operand) {
      return operand >= 0 && operand < std::ssize(call.inputs) + step;
    };
    if (step == kMaxElementwiseSteps || op.elementwise == nullptr ||
        op.elementwise->loop(compute_type(call.dtype)) == nullptr ||
        operands.size() != op.required_inputs || !std::ranges::all_of(operands, is_ready)) {
      fail(ErrorCode::invalid_argument, "step {} is malformed", {step});
    }
    visit(op, operands);
  }
}

Tensor run_chain(const Call& call) {
  const DType compute = compute_type(call.dtype);
  std::array<ElementwiseStep, kMaxElementwiseSteps> steps{};
  std::size_t count = 0;
  double cycles = 0;
  for_each_step(call, [&](const Op& op, const Dims& operands) {
    steps[count].function = op.elementwise->loop(compute);
    std::ranges::copy(operands, steps[count++].operands.begin());
    cycles += op.elementwise->cycles_per_element;
  });
  return run_program(call, compute, std::span(steps).first(count), cycles);
}

Tensor decompose_chain(const Call& call) {
  std::vector<Tensor> values;
  for (const Tensor* input : call.inputs) values.push_back(*input);
  for_each_step(call, [&](const Op& op, const Dims& operands) {
    std::vector<const Tensor*> inputs;
    for (const Index operand : operands) inputs.push_back(&values[operand]);
    values.push_back(fourlane::apply(op, inputs));
  });
  return values.back();
}

/// No type holds both int64 and uint64, but float64 orders them rightly wherever the signs differ.
Tensor compare_across_signs(const Call& call) {
  const auto in = [&](DType dtype) {
    return apply_all(call.op, {call[0].as(dtype), call[1].as(dtype)});
  };
  return where(lt(call[call[0].dtype() == DType::int64 ? 0 : 1], 0), in(DType::float64),
               in(DType::uint64));
}

}  // namespace

Tensor run_elementwise(const Call& call) {
  DType operand_type = call.dtype;
  if (call.dtype == DType::boolean) {
    for (const Tensor* input : call.inputs) operand_type = promote(operand_type, input->dtype());
    const auto is_wide_integer = [](const Tensor* x) {
      return is_integer(x->dtype()) && size_of(x->dtype()) == 8;
    };
    if (operand_type == DType::float64 && std::ranges::all_of(call.inputs, is_wide_integer))
      return compare_across_signs(call);
  }
  const Elementwise& function = *call.op.elementwise;
  const DType compute = loop_type(function, operand_type);
  const auto last = static_cast<std::uint8_t>(call.inputs.size() - 1);
  const ElementwiseStep step{function.loop(compute), {0, std::min<std::uint8_t>(1, last), last}};

  // On one thread, dense operands and single values need no planning.
  const Index count = product(call.shape);
  const auto is_ready = [&](const Tensor* x) {
    const DType dtype = x->dtype() == DType::boolean ? DType::uint8 : x->dtype();
    return dtype == compute && (x->size() == 1 || (x->size() == count && x->is_dense()));
  };
  if (written_type(call, compute) == compute && std::ranges::all_of(call.inputs, is_ready) &&
      threads_for(static_cast<double>(count) * function.cycles_per_element) == 1) {
    std::array<std::array<std::byte, kernels::kRepeatedBytes>, 3> spread;
    std::array<const void*, 3> operands{};
    unsigned repeated = 0;
    for (int i = 0; i < 3; ++i) {
      operands[i] = i <= last ? call[i].data() : operands[last];
      if (i > last || count <= 1 || call[i].size() > 1) continue;
      kernels::repeat_value(operands[i], size_of(compute), spread[i].data());
      operands[i] = spread[i].data();
      repeated |= 1U << i;
    }
    Tensor out = call.output_in_place(last + 1);
    step.function(out.data(), count, operands[0], operands[1], operands[2], repeated);
    return out;
  }
  return run_program(call, compute, {&step, 1}, function.cycles_per_element);
}

constexpr Op kChain{.name = "chain",
                    .required_inputs = 1,
                    .max_inputs = kMaxElementwiseInputs,
                    .dtype = rules::promoted,
                    .shape = rules::broadcast_all,
                    .run = run_chain,
                    .decompose = decompose_chain};

}  // namespace fourlane::ops
