#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

#include <vector>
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

class TensorOperands final : public Operands {
 public:
  TensorOperands(Inputs inputs, const Attributes& fields) : Operands(fields), inputs_(inputs) {}

  int count() const override { return static_cast<int>(inputs_.size()); }
  bool has(int input) const override { return input < count() && inputs_[input] != nullptr; }
  DType dtype(int input) const override { return inputs_[input]->dtype(); }
  bool has_shape(int /*input*/) const override { return true; }
  Shape shape(int input) const override { return to_shape(inputs_[input]->shape()); }
  Shape integers(int input) const override;
  const Tensor* tensor(int input) const override { return inputs_[input]; }

 private:
  Inputs inputs_;
};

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

  /// An input cast to float32 or float64, whichever holds it.
  Tensor floating(int input) const;
};

/// What a gradient rule is asked: given the cotangent of an op's result, that of one input.
/// The answer may be broadcast or in another dtype, or be no tensor for zero. A rule must use only
/// ops, so that it can be differentiated and traced in its turn.
struct Backward {
  const Op& op;
  /// One that was left out is no tensor.
  std::span<const Tensor> inputs;
  const Attributes& attributes;
  const Tensor& output;
  const Tensor& cotangent;
  int input;
  /// What other uses of the input have contributed so far, if anything.
  Tensor& total;

  const Tensor& operator[](int index) const { return inputs[index]; }
  bool has(int index) const { return index < std::ssize(inputs) && inputs[index]; }
  Shape integers(int index) const;

  /// For a gradient that is mostly zeros: takes the total, and gives `adder(total, operands...)`,
  /// in place where it can.
  Tensor add_to_total(const Op& adder, std::vector<Tensor> operands,
                      const Attributes& fields) const;
};

using GradientRule = Tensor (*)(const Backward&);

inline Tensor no_gradient(const Backward& /*b*/) { return {}; }
inline Tensor same_gradient(const Backward& b) { return b.cotangent; }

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
  /// The two rules validate the inputs and describe the result. A composite may lack the second.
  DType (*dtype)(const Operands&);
  Shape (*shape)(const Operands&);
  Tensor (*run)(const Call&);

  /// For a fused op: the same result from simpler ops. It is the oracle in tests, serves the
  /// inputs that the kernel does not, and gives the gradient if there is no rule for that.
  Tensor (*decompose)(const Call&) = nullptr;
  GradientRule gradient = nullptr;
  const Elementwise* elementwise = nullptr;
  /// The op only rearranges the elements of its first so many inputs.
  int rearranged_inputs = 0;
  /// The input that may be packed to panels when it is constant, if any.
  int packable_input = -1;
  /// Bit i is set if the op writes to input i.
  std::uint32_t written_inputs = 0;

  /// Whether the op is nothing but its decomposition.
  bool is_composite() const { return run == decompose; }
};

/// Gives `result` in the call's dtype, and not as a view of an input.
Tensor finish_composite(const Call& call, const Tensor& result);

/// The record of an op that `Compute` builds from other ops. Tapes and traces see only those, so
/// it must read no elements but those of shapes and axes.
template <auto Compute>
consteval Op composite(const char* name, int required, int most, DType (*dtype)(const Operands&),
                       Shape (*shape)(const Operands&) = nullptr) {
  const auto run = [](const Call& call) { return finish_composite(call, Compute(call)); };
  return {.name = name,
          .required_inputs = required,
          .max_inputs = most,
          .dtype = dtype,
          .shape = shape,
          .run = run,
          .decompose = run};
}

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

/// An input that is left out is no tensor.
Tensor apply_all(const Op& op, const std::vector<Tensor>& inputs,
                 const Attributes& attributes = {});

/// For an op whose second input is a shape or a list of axes.
Tensor apply_with_list(const Op& op, const Tensor& x, const Dims& list,
                       const Attributes& attributes = {});

/// A borrowed tensor, or a number.
struct Operand {
  Operand(const Tensor& value) : tensor(&value) {}
  Operand(double value) : number(value) {}

  const Tensor* tensor = nullptr;
  double number = 0;
};

/// For up to three operands. A number is a `weak_scalar` beside the last tensor.
Tensor apply_mixed(const Op& op, std::initializer_list<Operand> operands);

/// For passing a tensor that may be absent as an optional input.
inline const Tensor* optional(const Tensor& tensor) { return tensor ? &tensor : nullptr; }

/// The elements of an integer tensor that has at most `kMaxRank` of them.
Shape read_integers(const Tensor& tensor);

/// A number as an operand beside a tensor of type `partner`: it takes that type if the type is
/// floating or holds it exactly, and is int64 or float64 otherwise.
Tensor weak_scalar(double value, DType partner);

}  // namespace fourlane
