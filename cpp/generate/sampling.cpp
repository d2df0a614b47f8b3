#include "generate/sampling.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.h"
#include "kernels/math.h"
#include "kernels/random.h"
#include "kernels/reduce.h"
#include "kernels/row_fold.h"
#include "kernels/sort.h"

namespace fourlane {
namespace {

using Limits = std::numeric_limits<float>;
using simd::F32;

/// A total order, so that ties go to the lower token.
bool is_likelier(const Candidate& a, const Candidate& b) {
  return a.value > b.value || (a.value == b.value && a.token < b.token);
}

std::int32_t likeliest(std::span<const float> logits) {
  std::int64_t token = 0;
  kernels::arg_reduce(kernels::Reduction::max, DType::float32, logits.data(), 1, std::ssize(logits),
                      &token);
  if (std::isnan(logits[token]))
    fail(ErrorCode::invalid_argument, "sampling: the logit of token {} is NaN", {token});
  if (logits[token] == -Limits::infinity())
    fail(ErrorCode::invalid_argument, "sampling: every logit is -Infinity, so no token is left");
  return static_cast<std::int32_t>(token);
}

double sum(std::span<const float> weights) {
  return kernels::sum_row(weights.data(), std::ssize(weights), 0.0F, [](F32 v) { return v; });
}

double sum(std::span<const Candidate> candidates) {
  double total = 0;
  for (const Candidate& candidate : candidates) total += candidate.value;
  return total;
}

/// The `count` largest values that are not minus infinity, in falling order.
std::vector<Candidate> largest(std::span<const float> values, Index count) {
  std::vector<std::int64_t> order(std::min(count, std::ssize(values)));
  kernels::arg_sort(DType::float32, values.data(), 1, std::ssize(values), std::ssize(order), true,
                    order.data());
  std::vector<Candidate> found;
  for (const std::int64_t token : order) {
    if (values[token] == -Limits::infinity()) break;
    found.push_back({static_cast<std::int32_t>(token), values[token]});
  }
  return found;
}

/// The values that reach `floor`. It skips whole vectors.
std::vector<Candidate> at_least(std::span<const float> values, float floor) {
  const Index count = std::ssize(values);
  std::vector<Candidate> found;
  for (Index start = 0; start < count; start += simd::kLanes<float>) {
    const Index end = std::min(start + simd::kLanes<float>, count);
    if (end < count && !simd::any(simd::load(&values[start]) >= simd::splat(floor))) continue;
    for (Index i = start; i < end; ++i)
      if (values[i] >= floor) found.push_back({static_cast<std::int32_t>(i), values[i]});
  }
  return found;
}

/// Keeps the fewest candidates, but at least one, that weigh `mass`. Halving makes it linear.
void keep_mass(std::vector<Candidate>& candidates, double mass) {
  Index too_few = 0;
  Index enough = std::ssize(candidates);
  while (enough - too_few > 1) {
    const auto undecided = std::span(candidates).subspan(too_few, enough - too_few);
    const Index half = std::ssize(undecided) / 2;
    std::nth_element(undecided.begin(), undecided.begin() + half, undecided.end(), is_likelier);
    const double weight = sum(undecided.first(half));
    if (weight >= mass) {
      enough = too_few + half;
    } else {
      too_few += half;
      mass -= weight;
    }
  }
  candidates.resize(enough);
}

/// The index at which the running sum passes `fraction` of the total. Its weight is never zero.
Index pick(std::span<const float> weights, double fraction) {
  constexpr Index kBlock = 256;
  const auto block_at = [&](Index start) {
    return weights.subspan(start, std::min(kBlock, std::ssize(weights) - start));
  };
  // Rounding may leave the target past the end. Then the last block or index with weight wins.
  double target = fraction * sum(weights);
  double within = 0;
  Index chosen = 0;
  for (Index start = 0; start < std::ssize(weights) && target >= 0; start += kBlock) {
    const double weight = sum(block_at(start));
    if (weight == 0) continue;
    chosen = start;
    within = target;
    target -= weight;
  }
  const auto block = block_at(chosen);
  Index offset = 0;
  for (Index i = 0; i < std::ssize(block) && within >= 0; ++i) {
    if (block[i] > 0) offset = i;
    within -= block[i];
  }
  return chosen + offset;
}

double uniform(std::uint64_t seed, std::uint64_t draw) {
  // A call uses a whole group of counters.
  kernels::RandomState state{seed, draw << 16};
  double value = 0;
  kernels::random_uniform(state, 0.0, 1.0, 1, &value);
  return value;
}

}  // namespace

std::int32_t Sampler::choose(std::span<const float> logits, std::span<const std::int32_t> recent,
                             const SamplingOptions& options, std::uint64_t draw) {
  const auto scores = penalize(logits, recent, options.repetition_penalty);
  const std::int32_t best = likeliest(scores);
  if (options.temperature == 0 || std::isinf(scores[best])) return best;

  weigh(scores, scores[best], options.temperature);
  if (options.top_k > 0 || options.top_p < 1 || options.min_p > 0) filter(scores, options);
  return static_cast<std::int32_t>(pick(weights_, uniform(options.seed, draw)));
}

std::vector<Candidate> Sampler::log_probabilities(std::span<const float> logits, std::int32_t token,
                                                  Index count) {
  const float peak = logits[likeliest(logits)];
  double log_total = 0;
  if (!std::isinf(peak)) {
    weigh(logits, peak, 1);
    log_total = std::log(sum(weights_));
  }
  std::vector<Candidate> found = largest(logits, count);
  found.insert(found.begin(), {token, logits[token]});
  for (auto& [_, value] : found)
    value = static_cast<float>((value == peak ? 0 : value - peak) - log_total);
  return found;
}

std::span<const float> Sampler::penalize(std::span<const float> logits,
                                         std::span<const std::int32_t> recent, float penalty) {
  if (penalty == 1) return logits;
  penalized_.assign(logits.begin(), logits.end());
  for (const std::int32_t token : recent)
    penalized_[token] = logits[token] > 0 ? logits[token] / penalty : logits[token] * penalty;
  return penalized_;
}

void Sampler::weigh(std::span<const float> scores, float peak, float temperature) {
  weights_.resize(scores.size());
  const F32 peaks = simd::splat(peak);
  const F32 scale = simd::splat(std::clamp(1 / temperature, Limits::min(), Limits::max()));
  const auto weight = [&](F32 score) { return math::exp_non_positive((score - peaks) * scale); };
  simd::transform(weights_.data(), std::ssize(scores), weight, scores.data());
}

void Sampler::filter(std::span<const float> scores, const SamplingOptions& options) {
  std::vector<Candidate> kept;
  double total = 0;
  if (options.top_k > 0) {
    kept = largest(scores, options.top_k);
    for (auto& [token, value] : kept) value = weights_[token];
    total = sum(kept);
    std::erase_if(kept, [&](Candidate other) { return other.value < options.min_p; });
  } else {
    total = sum(weights_);
    // Tokens below this share together weigh less than top-p leaves out.
    const auto share =
        static_cast<float>((1 - options.top_p) * total / static_cast<double>(scores.size()));
    kept = at_least(weights_, std::min(std::max(options.min_p, share), 1.0F));
  }
  if (options.top_p < 1) keep_mass(kept, options.top_p * total);
  // In the order of their tokens, candidates give the same draw however they were found.
  std::ranges::fill(weights_, 0.0F);
  for (const auto [token, weight] : kept) weights_[token] = weight;
}

}  // namespace fourlane
