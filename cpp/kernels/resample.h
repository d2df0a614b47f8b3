#pragma once

// Average pooling, resizing and their gradients all mix the positions of one axis at a time.

#include <span>
#include <vector>

#include "core/dims.h"

namespace fourlane::kernels {

/// A sparse matrix that says which input positions make each output position of one axis.
struct Taps {
  Index input_size = 0;
  /// The taps of output i are those from `starts[i]` up to `starts[i + 1]`.
  std::vector<Index> starts;
  std::vector<Index> sources;
  std::vector<double> weights;

  /// Makes room for a few taps per output.
  void reserve(Index inputs, Index outputs);

  Index output_size() const { return std::ssize(starts) - 1; }

  [[gnu::always_inline]] void add(Index source, double weight) {
    sources.push_back(source);
    weights.push_back(weight);
  }
  void finish_output() { starts.push_back(std::ssize(sources)); }

  Taps transposed() const;
};

/// The weight of a pixel in a cubic filter with coefficient `a`.
inline double cubic_weight(double distance, double a = -0.75) {
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2) : 0;
}

struct AxisMix {
  int axis;
  Taps taps;
};

/// Resamples some axes, given in order, of a dense array that is not empty. `T` is float or
/// double. Threaded.
template <class T>
void resample(const T* x, const Dims& shape, std::span<const AxisMix> mixes, T* out);

}  // namespace fourlane::kernels
