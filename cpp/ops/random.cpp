#include "ops/random.h"

#include <cmath>
#include <mutex>

#include "kernels/random.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/logic.h"
#include "ops/reduction.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/sorting.h"
#include "ops/unary.h"

namespace fourlane::ops {
namespace {

Shape random_shape(const Operands& operands) {
  if (operands.dtype(0) != DType::uint64 || !(operands.shape(0) == Shape{2})) {
    fail(ErrorCode::invalid_argument, "a generator is uint64 [2], not {} {}",
         {operands.dtype(0), operands.shape(0)});
  }
  return operands.integers(1);
}

DType real_dtype(const Operands& operands) {
  const DType dtype = rules::named_dtype(operands);
  if (!is_floating(dtype)) fail(ErrorCode::dtype_mismatch, "gives floats, not {}", {dtype});
  if (!std::isfinite(operands.attributes.real(1)) || !std::isfinite(operands.attributes.real(2))) {
    fail(ErrorCode::invalid_argument, "the parameters must be finite");
  }
  return dtype;
}

/// Runs of one model on several threads share its generators.
std::mutex drawing;

/// Lets `draw(state, out)` fill a tensor, and advances the generator.
template <class Draw>
Tensor generate(const Call& call, DType dtype, const Draw& draw) {
  Tensor out = Tensor::empty(dtype, call.shape);
  auto* words = call[0].data<std::uint64_t>();
  const std::scoped_lock lock(drawing);
  kernels::RandomState state{words[0], words[call[0].strides()[0]]};
  draw(state, out);
  words[call[0].strides()[0]] = state.counter;
  return out.as(call.dtype);
}

Tensor run_uniform(const Call& call) {
  const double low = call.attributes.real(1);
  const double high = call.attributes.real(2);
  if (high < low) fail(ErrorCode::invalid_argument, "the upper bound is below the lower");
  const Tensor values = with_floating_type(call.dtype, [&]<class T>(T) {
    return generate(call, dtype_of<T>(), [&](kernels::RandomState& state, const Tensor& out) {
      kernels::random_uniform(state, static_cast<T>(low), static_cast<T>(high), out.size(),
                              out.data<T>());
    });
  });
  // Rounding to 16 bits can reach the upper bound.
  return size_of(call.dtype) == 2 ? where(lt(values, high), values, low) : values;
}

Tensor run_normal(const Call& call) {
  if (call.attributes.real(2) < 0)
    fail(ErrorCode::invalid_argument, "the standard deviation is negative");
  return with_floating_type(call.dtype, [&]<class T>(T) {
    return generate(call, dtype_of<T>(), [&](kernels::RandomState& state, const Tensor& out) {
      kernels::random_normal(state, static_cast<T>(call.attributes.real(1)),
                             static_cast<T>(call.attributes.real(2)), out.size(), out.data<T>());
    });
  });
}

bool holds(DType dtype, double value) {
  return value == std::trunc(value) && std::abs(value) <= 0x1p53 &&
         Tensor::scalar(value, dtype).item<double>() == value;
}

Tensor run_integer(const Call& call) {
  const double low = call.attributes.real(1);
  const double high = call.attributes.real(2);
  if (!(low < high) || !holds(call.dtype, low) || !holds(call.dtype, high - 1)) {
    fail(ErrorCode::invalid_argument,
         "the bounds must be whole numbers that {} holds, with low < high", {call.dtype});
  }
  return generate(call, DType::int64, [&](kernels::RandomState& state, const Tensor& out) {
    const auto first = static_cast<std::int64_t>(low);
    kernels::random_integers(state, first,
                             static_cast<std::uint64_t>(static_cast<std::int64_t>(high) - first),
                             out.size(), out.data<std::int64_t>());
  });
}

Tensor permutation(const Call& call) {
  const double last = call.attributes.real(1) - 1;
  if (last > 0 && !holds(call.dtype, last))
    fail(ErrorCode::invalid_argument, "the length must be a whole number that {} holds",
         {call.dtype});
  return argsort(random_uniform(call[0], {call.attributes.integer(1)}, 0, 1, DType::float64));
}

/// The largest logit after Gumbel noise is added.
Tensor categorical(const Call& call) {
  const Tensor logits = call.floating(1);
  const Tensor uniform = random_uniform(call[0], logits.shape(), 1e-30, 1, logits.dtype());
  return argmax(logits - log(-log(uniform)), {-1});
}

Tensor drop(const Call& call) {
  const double rate = call.attributes.real(0);
  if (std::isnan(rate) || rate < 0 || rate > 1)
    fail(ErrorCode::invalid_argument, "the rate must be from 0 to 1");
  // The noise reaches 1 just as often as an element is kept.
  const Tensor kept = floor(random_uniform(call[0], call[1].shape(), 1 - rate, 2 - rate));
  return call[1] * (cast(kept, call.dtype) * (rate < 1 ? 1 / (1 - rate) : 0));
}

consteval Op random_op(const char* name, DType (*dtype)(const Operands&),
                       Tensor (*run)(const Call&)) {
  return {.name = name,
          .required_inputs = 2,
          .max_inputs = 2,
          .dtype = dtype,
          .shape = random_shape,
          .run = run,
          .written_inputs = 0b1};
}

}  // namespace

constexpr Op kRandomUniform = random_op("rand", real_dtype, run_uniform);
constexpr Op kRandomNormal = random_op("randn", real_dtype, run_normal);
constexpr Op kRandomInteger = random_op("randint", rules::named_dtype, run_integer);
constexpr Op kRandomPermutation = composite<permutation>("randperm", 1, 1, rules::named_dtype);
constexpr Op kRandomCategorical = composite<categorical>("categorical", 2, 2, rules::int64);
constexpr Op kDropout = composite<drop>("dropout", 2, 2, [](const Operands& operands) {
  return promote_to_floating(operands.dtype(1));
});

Family random_family() {
  static constexpr std::array kOps{&kRandomUniform,     &kRandomNormal,      &kRandomInteger,
                                   &kRandomPermutation, &kRandomCategorical, &kDropout};
  return kOps;
}

}  // namespace fourlane::ops
