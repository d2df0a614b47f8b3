#pragma once

#include "core/dims.h"
#include "core/function_ref.h"
#include "core/layout.h"
#include "kernels/epilogue.h"
#include "kernels/gemm_plan.h"
#include "kernels/panels.h"
#include "kernels/patches.h"

namespace fourlane::kernels {

/// Takes `count` finished sums of one row, from one column on, while they are cached.
template <class T>
using RowFinisher = FunctionRef<void(T* sums, Index row, Index column, Index count)>;

/// c = a * b, and then the epilogue, with `a` [rows, depth] and `b` [depth, columns].
template <class T>
struct Gemm {
  Index rows = 0, columns = 0, depth = 0;
  /// Dense along the depth.
  const T* a = nullptr;
  Index a_stride = 0;
  /// With a panel layout, the strides are the bytes between slabs and between panels.
  StridedMatrix b{};
  Layout b_layout = Layout::strided;
  T* c = nullptr;
  Index c_stride = 0;
  Epilogue<T> epilogue{};
  /// Adds the product to what `c` holds, in place of a bias.
  bool accumulates = false;
  /// If not null, the rows of `a` are these patches of the array at `a`.
  const Patches* patches = nullptr;
  /// Integer words have this in place of an epilogue, or nothing.
  const RowFinisher<T>* finish = nullptr;
  /// Where this part lies in the whole product.
  Index first_row = 0, first_column = 0;
  /// If not null, it overrules the cost model.
  const GemmPlan* plan = nullptr;
};

/// Repeats a product over leading axes, unless `b` is in a block format. Results, and residuals,
/// follow each other densely.
struct GemmBatch {
  Dims shape{}, a_strides{}, b_strides{};
};

/// Threaded. `T` is float, double or int64; or `Word`, with integer panels.
template <class T>
void gemm(const Gemm<T>& problem, const GemmBatch& batch = {});

/// What the cost model is told of a product.
template <class T>
GemmShape shape_of(const Gemm<T>& problem, Index batches);

/// The elements of scratch that `gemm_serial` needs for a `b` of at most this size.
template <class T>
Index gemm_scratch_size(Index depth, Index columns);

/// One product on the calling thread, for kernels that do their own threading.
template <class T>
void gemm_serial(const Gemm<T>& problem, T* scratch);

}  // namespace fourlane::kernels
