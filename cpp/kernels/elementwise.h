#pragma once

// The elementwise driver. It broadcasts, gathers and converts operands into cache-sized dense
// blocks, so each function needs just one dense loop per compute type, and a chain of functions
// runs over a block before the next is touched.

#include <array>
#include <cstdint>
#include <span>

#include "core/dims.h"
#include "core/dtype.h"

namespace fourlane::kernels {

/// How much of an operand that repeats one value a loop may read.
inline constexpr Index kRepeatedBytes = 128;

/// A dense loop over up to three operands of one type. `out` may be one of the operands. Bit i of
/// `repeated` says that operand i is one value, written out over `kRepeatedBytes`.
using BlockFunction = void (*)(void* out, Index count, const void* a, const void* b, const void* c,
                               unsigned repeated);

/// Writes a value of 1, 4 or 8 bytes out over `kRepeatedBytes`.
void repeat_value(const void* value, Index size, void* target);

/// Applies a function of one operand in place.
inline void apply_in_place(BlockFunction function, void* values, Index count) {
  function(values, count, values, values, values, 0);
}

inline constexpr int kMaxElementwiseInputs = 8;
inline constexpr int kMaxElementwiseSteps = 12;

struct ElementwiseStep {
  BlockFunction function;
  /// Inputs are numbered first, then the results of the steps.
  std::array<std::uint8_t, 3> operands;
};

struct ElementwiseInput {
  const void* data;
  DType dtype;
  /// One per axis of the output.
  Dims strides;
};

struct ElementwiseProgram {
  DType compute_type;
  std::span<const ElementwiseInput> inputs;
  /// With no steps, the first input is converted.
  std::span<const ElementwiseStep> steps;
  double cycles_per_element;
};

/// Writes the last step's result to the dense `out`, which may be a dense input. Threaded.
void run_elementwise(const ElementwiseProgram& program, const Dims& shape, DType out_type,
                     void* out);

}  // namespace fourlane::kernels
