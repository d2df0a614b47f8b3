#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/dims.h"

namespace fourlane {

/// The steps apply in the order of the fields. Each default but the temperature's turns one off.
struct SamplingOptions {
  /// Divides the positive logits of recent tokens, and multiplies their negative ones.
  float repetition_penalty = 1;
  /// Zero takes the likeliest token.
  float temperature = 0;
  Index top_k = 0;
  float top_p = 1;
  float min_p = 0;
  std::uint64_t seed = 0;
};

struct Candidate {
  std::int32_t token;
  float value;
};

/// Chooses tokens from logits. It keeps only working space, so one can serve many sequences.
class Sampler {
 public:
  /// The result depends on the arguments alone: `draw` numbers the random values of a seed.
  /// Fails if a logit is NaN, or all are minus infinity.
  std::int32_t choose(std::span<const float> logits, std::span<const std::int32_t> recent,
                      const SamplingOptions& options, std::uint64_t draw);

  /// The log-probability of `token`, then those of the `count` likeliest tokens that are possible,
  /// in falling order.
  std::vector<Candidate> log_probabilities(std::span<const float> logits, std::int32_t token,
                                           Index count);

 private:
  std::span<const float> penalize(std::span<const float> logits,
                                  std::span<const std::int32_t> recent, float penalty);
  void weigh(std::span<const float> scores, float peak, float temperature);
  void filter(std::span<const float> scores, const SamplingOptions& options);

  std::vector<float> penalized_;
  /// Probabilities, as multiples of the largest.
  std::vector<float> weights_;
};

}  // namespace fourlane
