#pragma once

// Rotary position embeddings, with the scalings that lengthen a model's context.

#include <vector>

#include "tensor/tensor.h"

namespace fourlane {

struct RotarySettings {
  /// How many pairs of a head's features turn.
  Index pairs = 0;
  bool rotates_neighbours = false;
  double base = 10000;
  /// Divides the frequencies: all of them, or under YaRN those that are slow.
  double stretch = 1;
  bool is_yarn = false;
  /// YaRN blends between the pairs that turn so many times over the original context.
  double fast_turns = 32, slow_turns = 1;
  Index original_context = 0;
  double magnitude = 1;
  /// Optional, one for each pair. The long ones serve a context beyond the original one.
  Tensor divisors, long_divisors;
};

class Rotary {
 public:
  Rotary(const RotarySettings& settings, Index context_length);

  /// Sets the positions that `apply` takes.
  void move_to(Index first, Index count);
  /// Turns [positions, heads, width].
  Tensor apply(const Tensor& x) const;

 private:
  std::vector<double> frequencies_;
  double magnitude_;
  bool rotates_neighbours_;
  Tensor cosines_, sines_;
};

}  // namespace fourlane
