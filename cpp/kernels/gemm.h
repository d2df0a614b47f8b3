#pragma once

#include "core/dims.h"
#include "core/layout.h"
#include "kernels/elementwise.h"
#include "kernels/panels.h"
#include "kernels/patches.h"

namespace fourlane::kernels {

/// c = activation(a * b + bias) + residual, with `a` [rows, depth] and `b` [depth, columns].
template <class T>
struct Gemm {
  Index rows, columns, depth;
  /// Dense along the depth.
  const T* a;
  Index a_stride;
  /// With a panel layout, the strides are the bytes between slabs and between panels.
  StridedMatrix b;
  Layout b_layout = Layout::strided;
  T* c;
  Index c_stride;

  /// One value per column, or null.
  const T* bias = nullptr;
  BlockFunction activation = nullptr;
  /// Laid out like `c`, or null.
  const T* residual = nullptr;
  /// Adds the residual before the activation instead.
  bool activates_residual = false;
  /// Adds the product to what `c` holds, in place of a bias.
  bool accumulates = false;
  /// If not null, row i of `a` is patch `first_patch + i` of the array at `a`.
  const Patches* patches = nullptr;
  Index first_patch = 0;
};

/// Repeats a product over leading axes. Results, and residuals, follow each other densely.
struct GemmBatch {
  Dims shape{}, a_strides{}, b_strides{};
};

/// Threaded. `T` is float, double or int64.
template <class T>
void gemm(const Gemm<T>& problem, const GemmBatch& batch = {});

/// The elements of scratch that `gemm_serial` needs for a `b` of at most this size.
template <class T>
Index gemm_scratch_size(Index depth, Index columns);

/// One product on the calling thread, for kernels that do their own threading.
template <class T>
void gemm_serial(const Gemm<T>& problem, T* scratch);

}  // namespace fourlane::kernels
