#pragma once

// The steps of the optimisers, each one pass over a parameter, its gradient and its state. They
// follow PyTorch's definitions.

#include <array>
#include <cstdint>

#include "core/dims.h"

namespace fourlane::kernels {

enum class UpdateRule : std::uint8_t { sgd, nesterov, adagrad, adam, adam_w };

struct UpdateSettings {
  UpdateRule rule = UpdateRule::sgd;
  double learning_rate = 0;
  double weight_decay = 0;
  /// SGD's momentum, or Adam's first beta.
  double momentum = 0;
  double second_beta = 0;
  double epsilon = 0;
  /// Counted from 1.
  double step = 1;
};

/// Adam has two arrays of state. The others have one, which plain SGD may leave null. Threaded.
template <class T>
void update(const UpdateSettings& settings, Index count, T* parameter, const T* gradient,
            std::array<T*, 2> state);

}  // namespace fourlane::kernels
