#include "ops/in_place.h"

#include <vector>

#include "ops/registry.h"
#include "ops/rules.h"
#include "tensor/views.h"

namespace fourlane {
namespace ops {
namespace {

void require_writable(const Tensor& target) {
  for (int axis = 0; axis < target.rank(); ++axis) {
    if (target.shape()[axis] > 1 && target.strides()[axis] == 0 && target.size() > 0) {
      fail(ErrorCode::invalid_argument,
           "cannot write to an expanded view, whose elements share memory; clone it first");
    }
  }
}

Shape target_shape(const Operands& operands) {
  const Shape shape = rules::broadcast_all(operands);
  if (!(shape == operands.shape(0))) {
    fail(ErrorCode::shape_mismatch, "the target {} cannot grow to {}", {operands.shape(0), shape});
  }
  return shape;
}

Tensor write(const Tensor& target, const Tensor& source) {
  if (target.is_same_view(source)) return target;
  const Tensor values =
      source.storage() == target.storage() ? source.copy() : source.as(target.dtype());
  views::broadcast(values, target.shape()).copy_to(target);
  return target;
}

Tensor run_assign(const Call& call) {
  require_writable(call[0]);
  return write(call[0], call[1]);
}

const Op& modifying_op(const Attributes& attributes) {
  const Op& op = op_by_id(attributes.integer(0));
  if (op.elementwise == nullptr)
    fail(ErrorCode::invalid_argument, "{} is not elementwise", {op.name});
  return op;
}

DType modified_dtype(const Operands& operands) {
  const DType target = operands.dtype(0);
  const DType result = result_dtype(modifying_op(operands.attributes), operands);
  if ((is_floating(result) && !is_floating(target)) ||
      (target == DType::boolean && result != target)) {
    fail(ErrorCode::dtype_mismatch, "a {} result cannot be written to {}", {result, target});
  }
  return target;
}

Tensor run_modify(const Call& call) {
  const Tensor& target = call[0];
  require_writable(target);
  const bool overlaps = std::ranges::any_of(call.inputs, [&](const Tensor* input) {
    return input->storage() == target.storage() && !input->is_same_view(target);
  });
  return write(target, apply(modifying_op(call.attributes), call.inputs, {}, overlaps ? 0 : 1));
}

kernels::UpdateSettings settings_of(const Attributes& attributes) {
  const int rule = attributes.integer(0);
  if (rule < 0 || rule > static_cast<int>(kernels::UpdateRule::adam_w))
    fail(ErrorCode::invalid_argument, "there is no rule number {}", {rule});
  return {static_cast<kernels::UpdateRule>(rule),
          attributes.real(1),
          attributes.real(2),
          attributes.real(3),
          attributes.real(4),
          attributes.real(5),
          attributes.real(6)};
}

Shape updated_shape(const Operands& operands) {
  using enum kernels::UpdateRule;
  const kernels::UpdateRule rule = settings_of(operands.attributes).rule;
  const int required = rule >= adam ? 4 : rule == sgd ? 2 : 3;
  for (int input = 0; input < 4; ++input) {
    if (!operands.has(input) && input >= required) continue;
    if (!operands.has(input)) fail(ErrorCode::invalid_argument, "input {} is missing", {input});
    if (!is_floating(operands.dtype(input)))
      fail(ErrorCode::dtype_mismatch, "takes floats, not {}", {operands.dtype(input)});
    if (!(operands.shape(input) == operands.shape(0))) {
      fail(ErrorCode::shape_mismatch, "the parameter is {}, but its gradient or state is {}",
           {operands.shape(0), operands.shape(input)});
    }
  }
  return operands.shape(0);
}

Tensor run_update(const Call& call) {
  constexpr int kGradient = 1;
  std::array<Tensor, 4> dense;
  for (int input = 0; input < 4; ++input) {
    if (!call.has(input)) continue;
    if (input != kGradient) require_writable(call[input]);
    dense[input] = call[input].dense(compute_type(call.dtype));
  }
  if (dense[kGradient].storage() == dense[0].storage()) dense[kGradient] = dense[kGradient].copy();
  with_floating_type(call.dtype, [&]<class T>(T) {
    const auto data = [&](int input) { return dense[input] ? dense[input].data<T>() : nullptr; };
    kernels::update<T>(settings_of(call.attributes), call[0].size(), data(0), data(kGradient),
                       {data(2), data(3)});
  });
  for (int input = 0; input < 4; ++input) {
    if (input != kGradient && call.has(input)) write(call[input], dense[input]);
  }
  return call[0];
}

}  // namespace

constexpr Op kAssign{.name = "assign",
                     .required_inputs = 2,
                     .max_inputs = 2,
                     .dtype = rules::first_dtype,
                     .shape = target_shape,
                     .run = run_assign,
                     .written_inputs = 0b1};

constexpr Op kModify{.name = "inPlace",
                     .required_inputs = 1,
                     .max_inputs = 3,
                     .dtype = modified_dtype,
                     .shape = target_shape,
                     .run = run_modify,
                     .written_inputs = 0b1};

constexpr Op kUpdate{.name = "update",
                     .required_inputs = 2,
                     .max_inputs = 4,
                     .dtype = rules::first_dtype,
                     .shape = updated_shape,
                     .run = run_update,
                     .written_inputs = 0b1101};

Family in_place_family() {
  static constexpr std::array kOps{&kAssign, &kModify, &kUpdate};
  return kOps;
}

}  // namespace ops

void modify(const Tensor& target, const Op& op, std::initializer_list<const Tensor*> operands) {
  std::vector<const Tensor*> inputs{&target};
  inputs.insert(inputs.end(), operands);
  fourlane::apply(ops::kModify, inputs, {ops::op_id(op.name)});
}

void update(const kernels::UpdateSettings& settings, const Tensor& parameter,
            const Tensor& gradient, const Tensor& first_state, const Tensor& second_state) {
  apply(ops::kUpdate, {&parameter, &gradient, optional(first_state), optional(second_state)},
        {settings.rule, settings.learning_rate, settings.weight_decay, settings.momentum,
         settings.second_beta, settings.epsilon, settings.step});
}

}  // namespace fourlane
