#pragma once

// Row-wise normalisations of dense float or double arrays. `out` may be `x`.

#include "core/dims.h"

namespace fourlane::kernels {

/// Writes `exp(x - max(x))` for one row and returns its sum: softmax, short of the division.
template <class T>
T exponentiate_row(const T* x, Index length, T* out);

/// Multiplies one row by `factor`.
template <class T>
void scale_row(const T* x, Index length, T factor, T* out);

/// Threaded.
template <class T>
void softmax(const T* x, Index rows, Index length, bool gives_logarithm, T* out);

template <class T>
struct NormParameters {
  /// One value per column, or null.
  const T* weight;
  const T* bias;
  double epsilon;
  /// Layer norm subtracts the mean; RMS norm does not.
  bool centered;
};

/// Threaded.
template <class T>
void normalize(const T* x, Index rows, Index length, const NormParameters<T>& parameters, T* out);

}  // namespace fourlane::kernels
