#pragma once

#include "kernels/elementwise.h"

namespace fourlane::kernels {

/// What follows a product while its result is still cached: activation(sums + bias) + residual.
template <class T>
struct Epilogue {
  /// One value per column, or null.
  const T* bias = nullptr;
  BlockFunction activation = nullptr;
  /// Laid out like the result, or null.
  const T* residual = nullptr;
  /// Adds the residual before the activation instead.
  bool activates_residual = false;
  /// If not 0, the activation is min(max(x, 0), ceiling), on float32.
  float ceiling = 0;

  /// For a kernel that can `rectify` its sums. Unless it gives 0, `finish` no longer activates.
  float take_ceiling() {
    if (ceiling == 0 || (activates_residual && residual != nullptr)) return 0;
    activation = nullptr;
    return ceiling;
  }

  /// Finishes `count` values that already have their bias, and lie `offset` into the result.
  void finish(T* values, Index offset, Index count) const;

  /// For the part of the result that begins `offset` elements on, in column `column`.
  Epilogue part(Index offset, Index column) const {
    return {bias != nullptr ? bias + column : nullptr, activation,
            residual != nullptr ? residual + offset : nullptr, activates_residual, ceiling};
  }
};

}  // namespace fourlane::kernels
