#include "generate/rotary.h"

#include <cmath>
#include <numbers>

#include "ops/sequence.h"

namespace fourlane {
namespace {

/// How much of the stretch a pair takes, from 0 to 1.
double stretched_share(const RotarySettings& settings, double pair) {
  if (!settings.is_yarn) return 1;
  const auto pairs = static_cast<double>(settings.pairs);
  const auto pair_that_turns = [&](double turns) {
    const auto context = static_cast<double>(settings.original_context);
    return pairs * std::log(context / (2 * std::numbers::pi * turns)) / std::log(settings.base);
  };
  const double low = std::max(std::floor(pair_that_turns(settings.fast_turns)), 0.0);
  const double high = std::min(std::ceil(pair_that_turns(settings.slow_turns)), 2 * pairs - 1);
  return std::clamp((pair - low) / std::max(high - low, 0.001), 0.0, 1.0);
}

}  // namespace

Rotary::Rotary(const RotarySettings& settings, Index context_length)
    : magnitude_(settings.magnitude), rotates_neighbours_(settings.rotates_neighbours) {
  if (settings.is_yarn && settings.stretch > 1) magnitude_ *= 1 + 0.1 * std::log(settings.stretch);
  const bool is_long = settings.long_divisors && context_length > settings.original_context;
  const Tensor& divisors = is_long ? settings.long_divisors : settings.divisors;
  for (Index i = 0; i < settings.pairs; ++i) {
    const auto pair = static_cast<double>(i);
    const double share = stretched_share(settings, pair);
    frequencies_.push_back(std::pow(settings.base, -pair / static_cast<double>(settings.pairs)) *
                           (1 - share + share / settings.stretch) /
                           (divisors ? divisors.data<float>()[i] : 1));
  }
}

void Rotary::move_to(Index first, Index count) {
  cosines_ = Tensor::empty(DType::float32, {count, 1, std::ssize(frequencies_)});
  sines_ = Tensor::empty(DType::float32, cosines_.shape());
  auto* cosine = cosines_.data<float>();
  auto* sine = sines_.data<float>();
  for (Index position = first; position < first + count; ++position) {
    for (const double frequency : frequencies_) {
      const double angle = static_cast<double>(position) * frequency;
      *cosine++ = static_cast<float>(magnitude_ * std::cos(angle));
      *sine++ = static_cast<float>(magnitude_ * std::sin(angle));
    }
  }
}

Tensor Rotary::apply(const Tensor& x) const {
  return fourlane::apply(ops::kRotate, {&x, &cosines_, &sines_}, {rotates_neighbours_});
}

}  // namespace fourlane
