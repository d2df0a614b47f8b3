#pragma once

// Random tensors. The first input of each is a generator: a uint64 vector of a seed and a counter,
// which the op advances.

#include <cstdint>

#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (generator, shape). Attributes: the dtype, and the two parameters of the distribution.
extern const Op kRandomUniform, kRandomNormal, kRandomInteger;
/// (generator). Attributes: the dtype; the length.
extern const Op kRandomPermutation;
/// (generator, logits). Draws one position of the last axis, with the odds of its softmax.
extern const Op kRandomCategorical;
/// (generator, x). Attribute: the share of elements to zero. The rest are scaled to keep the mean.
extern const Op kDropout;

}  // namespace ops

inline Tensor make_generator(std::uint64_t seed) {
  return Tensor::from({seed, std::uint64_t{0}}, {2});
}

/// In [low, high).
inline Tensor random_uniform(const Tensor& generator, const Dims& shape, double low = 0,
                             double high = 1, DType dtype = DType::float32) {
  return apply_with_list(ops::kRandomUniform, generator, shape, {dtype, low, high});
}

inline Tensor random_normal(const Tensor& generator, const Dims& shape, double mean = 0,
                            double deviation = 1, DType dtype = DType::float32) {
  return apply_with_list(ops::kRandomNormal, generator, shape, {dtype, mean, deviation});
}

/// In [low, high), both within 2^53.
inline Tensor random_integer(const Tensor& generator, const Dims& shape, std::int64_t low,
                             std::int64_t high, DType dtype = DType::int64) {
  return apply_with_list(ops::kRandomInteger, generator, shape, {dtype, low, high});
}

inline Tensor random_permutation(const Tensor& generator, Index length) {
  return apply(ops::kRandomPermutation, {&generator}, {DType::int64, length});
}

inline Tensor random_categorical(const Tensor& generator, const Tensor& logits) {
  return apply(ops::kRandomCategorical, {&generator, &logits});
}

inline Tensor dropout(const Tensor& generator, const Tensor& x, double rate) {
  return apply(ops::kDropout, {&generator, &x}, {rate});
}

}  // namespace fourlane
