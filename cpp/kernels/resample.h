#pragma once

// Pooling, resizing and their gradients all mix the positions of one axis at a time.

#include <span>
#include <vector>

#include "core/dims.h"

namespace fourlane::kernels {

/// A sparse matrix that says which input positions make each output position of one axis.
struct Taps {
  Index input_size = 0;
  /// The taps of output i are those from `starts[i]` up to `starts[i + 1]`.
  std::vector<Index> starts{0};
  std::vector<Index> sources;
  std::vector<double> weights;

  Index output_size() const { return std::ssize(starts) - 1; }

  void add(Index source, double weight);
  void finish_output() { starts.push_back(std::ssize(sources)); }

  static Taps identity(Index size);
  Taps transposed() const;
};

/// Resamples the middle axes of a dense `[outer, axes..., inner]` array that is not empty, by
/// weighted sums or else by the largest tap. `T` is float or double. Threaded.
template <class T>
void resample(const T* x, Index outer, std::span<const Taps> axes, Index inner, bool takes_maximum,
              T* out);

}  // namespace fourlane::kernels
