#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "core/symbolic.h"
#include "kernels/elementwise.h"
#include "ops/attributes.h"
#include "tensor/tensor.h"

namespace fourlane {

struct Op;

/// What a dtype or shape rule may ask about an op's inputs: real tensors, or values in a graph.
/// Asking for what is not yet known throws, and the graph then treats the result as unknown.
class Operands {
 public:
  explicit Operands(const Attributes& fields) : attributes(fields) {}
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;

  virtual int count() const = 0;
  /// False for an optional input that is left out.
  virtual bool has(int input) const = 0;
  virtual DType dtype(int input) const = 0;
  virtual bool has_shape(int input) const = 0;
  virtual Shape shape(int input) const = 0;
  /// The elements of a short list of integers, such as a shape.
  virtual Shape integers(int input) const = 0;
  /// Null unless the elements are at hand.
  virtual const Tensor* tensor(int input) const = 0;

  const Attributes& attributes;

 protected:
  ~Operands() = default;
};

/// Null stands for an optional input that is left out.
using Inputs = std::span<const Tensor* const>;

/// One application of an op, whose rules have already accepted the inputs.
struct Call {
  const Op& op;
  Inputs inputs;
  const Attributes& attributes;
  DType dtype;
  Dims shape;
  /// Bit i is set if nothing else will read the storage of input i, which may be overwritten.
  std::uint32_t expiring;

  const Tensor& operator[](int input) const { return *inputs[input]; }
  bool has(int input) const { return input < std::ssize(inputs) && inputs[input] != nullptr; }

  /// A new dense tensor for the result.
  Tensor output() const { return Tensor::empty(dtype, shape); }
  /// The same, but an expiring input is reused if one of the first `candidates` fits.
  Tensor output_in_place(int candidates) const;
  /// The elements of an input that is a short list of integers.
  Shape integers(int input) const;
};

/// What makes an op elementwise: a dense loop for each compute type that it accepts.
struct Elementwise {
  std::array<kernels::BlockFunction, kDTypeCount> loops;
  double cycles_per_element;

  kernels::BlockFunction loop(DType dtype) const { return loops[static_cast<std::size_t>(dtype)]; }
};

/// The record of a primitive. Every primitive has one result.
struct Op {
  const char* name;
  int required_inputs;
  int max_inputs;
  /// The two rules validate the inputs and describe the result.
  DType (*dtype)(const Operands&);
  Shape (*shape)(const Operands&);
  Tensor (*run)(const Call&);

  /// For a fused op: the same result from simpler ops. It is the oracle in tests, and serves the
  /// inputs that the kernel does not.
  Tensor (*decompose)(const Call&) = nullptr;
  const Elementwise* elementwise = nullptr;
  /// The op only rearranges the elements of its first so many inputs.
  int rearranged_inputs = 0;
  /// The input that may be packed to panels when it is constant, if any.
  int packable_input = -1;
};

inline constexpr int kAnyNumber = INT32_MAX;

/// Checks the number of inputs and applies the dtype rule.
DType result_dtype(const Op& op, const Operands& operands);

/// Checks the inputs and runs the op. Errors carry its name.
Tensor apply(const Op& op, Inputs inputs, const Attributes& attributes = {},
             std::uint32_t expiring = 0);

inline Tensor apply(const Op& op, std::initializer_list<const Tensor*> inputs,
                    const Attributes& attributes = {}) {
  return apply(op, Inputs(inputs.begin(), inputs.size()), attributes);
}

/// For an op whose second input is a shape or a list of axes.
inline Tensor apply_with_list(const Op& op, const Tensor& x, const Dims& list,
                              const Attributes& attributes = {}) {
  const Tensor integers = Tensor::integers(list);
  return apply(op, {&x, &integers}, attributes);
}

/// For passing a tensor that may be absent as an optional input.
inline const Tensor* optional(const Tensor& tensor) { return tensor ? &tensor : nullptr; }

/// The elements of an integer tensor that has at most `kMaxRank` of them.
Shape read_integers(const Tensor& tensor);

/// A number as an operand beside a tensor of type `partner`: it takes that type if the type is
/// floating or holds it exactly, and is int64 or float64 otherwise.
Tensor weak_scalar(double value, DType partner);

}  // namespace fourlane
