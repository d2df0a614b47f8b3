#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "fourlane.h"
#include "ops/registry.h"

namespace fourlane::testing {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

/// Uniform in [-1, 1), and the same on every run.
inline Tensor random(const Dims& shape, unsigned seed = 1, DType dtype = DType::float32) {
  std::minstd_rand generator(seed * 7919 + 13);
  const Tensor values = Tensor::empty(DType::float64, shape);
  for (double& value : std::span(values.data<double>(), values.size())) {
    value = static_cast<double>(generator() % 2'000'000) / 1e6 - 1;
  }
  return values.as(dtype);
}

inline std::string text_of(const Dims& shape) { return format_text("{}", {shape}); }

/// The same shape, and values within `tolerance`. NaN matches only NaN.
inline AssertionResult near(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.shape() != expected.shape()) {
    return AssertionFailure() << "shape " << text_of(actual.shape()) << ", expected "
                              << text_of(expected.shape());
  }
  const auto a = actual.to_vector<double>();
  const auto b = expected.to_vector<double>();
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i])) ||
        std::abs(a[i] - b[i]) <= tolerance)
      continue;
    return AssertionFailure() << "element " << i << " of " << text_of(actual.shape()) << " is "
                              << a[i] << ", expected " << b[i];
  }
  return AssertionSuccess();
}

/// Runs `compute` on 1, 2, 3 and 5 threads, and compares the bits.
template <class Compute>
AssertionResult is_same_on_any_threads(const Compute& compute) {
  const Tensor expected = compute().dense();
  for (const int threads : {2, 3, 5}) {
    set_thread_count(threads);
    const Tensor actual = compute().dense();
    set_thread_count(1);
    if (std::memcmp(actual.data(), expected.data(), expected.size() * size_of(expected.dtype())) !=
        0) {
      return AssertionFailure() << "the result differs on " << threads << " threads";
    }
  }
  return AssertionSuccess();
}

/// Checks a fused op against its decomposition.
inline AssertionResult matches_decomposition(const Op& op, const std::vector<const Tensor*>& inputs,
                                             const Attributes& attributes, double tolerance) {
  const Tensor fused = fourlane::apply(op, inputs, attributes);
  return near(fused, op.decompose({op, inputs, attributes, fused.dtype(), fused.shape(), 0}),
              tolerance);
}

/// The message of the error that `body` throws.
template <class Body>
std::string error_of(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace fourlane::testing
