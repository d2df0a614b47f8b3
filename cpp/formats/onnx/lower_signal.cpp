// Fourier transforms, windows and mel filters.

#include <bit>
#include <numbers>

#include "formats/onnx/idioms.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/fourier.h"
#include "ops/logic.h"
#include "ops/padding.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/trigonometry.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

void check_parts(const Shape& signal) {
  if (signal.size() < 2 || (differ(signal.back(), 1) && differ(signal.back(), 2)))
    fail(ErrorCode::shape_mismatch, "a signal is [..., n, 1] or [..., n, 2], not {}", {signal});
}

Dim positive(Dim size, const char* what) {
  if (size.is_number() && checked_axis_size(size.value()) < 1)
    fail(ErrorCode::invalid_argument, "the {} cannot be {}", {what, size});
  return size;
}

/// `x` with two parts, and `length` positions on the axis. It is float64, since in float32 a weak
/// frequency often cancels to exactly zero, and vocoders divide one part by the other.
Tensor as_complex(const Tensor& x, int axis, Index length) {
  const Dims before = Dims::filled(x.rank(), 0);
  Dims after = before;
  after[axis] = length - x.shape()[axis];
  after.back() = 2 - x.shape().back();
  return pad(x.as(DType::float64), before, after);
}

/// (signal, length?, axis). Attributes: whether it is the inverse; whether it is one-sided.
struct Transform {
  Shape shape;
  bool is_inverse, is_one_sided;
  int axis = -1;
  Dim length = 0;

  explicit Transform(const Operands& operands)
      : shape(operands.shape(0)),
        is_inverse(operands.attributes.flag(0)),
        is_one_sided(operands.attributes.flag(1)) {
    check_parts(shape);
    const Dim given = rules::single_integer(operands, 2);
    if (given.is_number()) {
      axis = normalize_axis(given.value(), shape.size());
      if (axis == shape.size() - 1)
        fail(ErrorCode::invalid_argument, "the last axis holds the parts, and is not transformed");
      const Dim implied = gives_real() ? (shape[axis] - 1) * 2 : shape[axis];
      length = positive(operands.has(1) ? rules::single_integer(operands, 1) : implied, "length");
      shape[axis] = is_one_sided && !is_inverse ? length / 2 + 1 : length;
    } else {
      shape = Shape::filled(shape.size(), Dim::unknown());
    }
    shape.back() = gives_real() ? 1 : 2;
  }

  bool gives_real() const { return is_inverse && is_one_sided; }
};

/// PyTorch exports `angle` in a form that gives -pi for a negative number whose imaginary part is
/// exactly zero, although its models were trained with pi. ONNX Runtime hides that, unless the
/// length is a power of two, as its rounding turns the first frequency slightly clockwise. This
/// turns each one that way, by far less than a rounding error.
Tensor off_the_branch_cut(const Tensor& spectrum) {
  const int last = spectrum.rank() - 1;
  const Tensor real = slice(spectrum, last, 0, 1);
  return concat({real, slice(spectrum, last, 1, 2) - real * 0x1p-60}, last);
}

Tensor run_transform(const Call& call) {
  const Transform plan(TensorOperands(call.inputs, call.attributes));
  const auto length = static_cast<Index>(plan.length.value());
  const Tensor x = as_complex(call[0], plan.axis, length);
  if (plan.gives_real()) return unsqueeze(irfft(x, length, plan.axis), {-1}).as(call.dtype);
  const Tensor result = plan.is_inverse ? ifft(x, plan.axis) : fft(x, plan.axis);
  const Tensor kept = slice(result, plan.axis, 0, call.shape[plan.axis]);
  const bool stays = plan.is_inverse || std::has_single_bit(static_cast<std::size_t>(length));
  return (stays ? kept : off_the_branch_cut(kept)).as(call.dtype);
}

constexpr Op kTransform = private_op(
    "dft", 1, 3, rules::first_floating,
    [](const Operands& operands) { return Transform(operands).shape; }, run_transform);

void lower_dft(NodeImport& node) {
  Value* axis = node.optional_in(2);
  if (axis == nullptr) axis = node.integers({node.opset() < 20 ? node.integer("axis", 1) : -2});
  node.out(node.apply(kTransform, {node.in(0), node.optional_in(1), axis},
                      {node.integer("inverse", 0) != 0, node.integer("onesided", 0) != 0}));
}

/// (signal, step, window?, length?). PyTorch exports a real signal without its last axis.
Shape frames_shape(const Operands& operands) {
  Shape signal = operands.shape(0);
  if (signal.size() == 2) signal.push_back(1);
  if (signal.size() != 3)
    fail(ErrorCode::shape_mismatch, "the signal is [batch, length, parts], not {}", {signal});
  Dim length = operands.has(2) ? shape_with_rank(operands, 2, 1)[0] : signal[1];
  if (operands.has(3)) length = rules::single_integer(operands, 3);
  if (operands.has(2)) require_shape(operands, 2, {length});
  const Dim room = signal[1] - positive(length, "frame length");
  if (room.is_number() && room.value() < 0)
    fail(ErrorCode::shape_mismatch, "a frame of {} is longer than the signal {}", {length, signal});
  return {signal[0], room / positive(rules::single_integer(operands, 1), "step") + 1, length,
          signal[2]};
}

Tensor run_frames(const Call& call) {
  const Tensor x = call[0].dense(call.dtype);
  const Index parts = call.shape[3];
  const Index step = call.shape[1] > 1 ? static_cast<Index>(call[1].item<std::int64_t>()) : 0;
  const Tensor frames = x.view(call.shape, {x.shape()[1] * parts, step * parts, parts, 1});
  return call.has(2) ? frames * unsqueeze(call[2], {1}) : frames.copy();
}

constexpr Op kFrames = private_op(
    "frames", 2, 4, [](const Operands&) { return DType::float64; }, frames_shape, run_frames);

void lower_stft(NodeImport& node) {
  node.out(node.like_input(
      node.apply(kTransform, {node.apply(kFrames, node.inputs()), nullptr, node.integers({2})},
                 {false, node.integer("onesided", 1) != 0})));
}

/// A sum of cosines of 0, 1, 2... turns over the window.
void lower_window(NodeImport& node, std::initializer_list<double> coefficients) {
  Value* size = node.cast(node.in(0), DType::int64);
  Value* steps = node.cast(positions(node, size), DType::float64);
  const auto number = [&](double value) { return number_like(node, steps, value); };
  Value* period = node.apply(kSub, {size, number(node.integer("periodic", 1) != 0 ? 0 : 1)});
  Value* turns = node.apply(kDiv, {steps, period});
  Value* sum = number(0);
  double frequency = 0;
  for (const double coefficient : coefficients) {
    Value* wave = node.apply(kCos, {node.apply(kMul, {turns, number(frequency)})});
    sum = node.apply(kMultiplyAdd, {wave, number(coefficient), sum});
    frequency += 2 * std::numbers::pi;
  }
  node.out(node.cast(sum, dtype_attribute(node, "output_datatype", DType::float32)));
}

void lower_hann(NodeImport& node) { lower_window(node, {0.5, -0.5}); }

void lower_blackman(NodeImport& node) { lower_window(node, {0.42, -0.5, 0.08}); }

void lower_hamming(NodeImport& node) {
  if (node.opset() < 29) {
    lower_window(node, {25.0 / 46, -21.0 / 46});
  } else {
    lower_window(node, {node.real("alpha", 0.54F), -node.real("beta", 0.46F)});
  }
}

Shape mel_shape(const Operands& operands) {
  return {rules::single_integer(operands, 1) / 2 + 1, rules::single_integer(operands, 0)};
}

/// (bands, transform length, sample rate, lowest frequency, highest). Attribute: the dtype.
Tensor mel_filters(const Call& call) {
  constexpr double kCornerHertz = 700;
  const Index bands = call.shape[1];
  const auto pitch = [&](int input) {
    return log1p(call[input].as(DType::float64) / kCornerHertz);
  };
  const Tensor pitches =
      pitch(3) + arange(bands + 2, DType::float64) * ((pitch(4) - pitch(3)) / (bands + 2));
  const Tensor edges = floor(expm1(pitches) * kCornerHertz * (call[1] + 1) / call[2]);
  const Tensor low = slice(edges, 0, 0, bands);
  const Tensor centre = slice(edges, 0, 1, bands + 1);
  const Tensor high = slice(edges, 0, 2, bands + 2);
  const Tensor bins = unsqueeze(arange(call.shape[0], DType::float64), {1});
  const Tensor slopes =
      where(lt(bins, centre), (bins - low) / (centre - low), (high - bins) / (high - centre));
  return where(eq(bins, centre), 1, maximum(slopes, 0)).as(call.dtype);
}

constexpr Op kMelFilters =
    private_op("melWeightMatrix", 5, 5, rules::named_dtype, mel_shape, mel_filters);

void lower_mel_weight_matrix(NodeImport& node) {
  node.out(node.apply(kMelFilters, node.inputs(),
                      {dtype_attribute(node, "output_datatype", DType::float32)}));
}

constexpr Lowering kTable[] = {
    {"BlackmanWindow", lower_blackman},
    {"DFT", lower_dft},
    {"HammingWindow", lower_hamming},
    {"HannWindow", lower_hann},
    {"MelWeightMatrix", lower_mel_weight_matrix},
    {"STFT", lower_stft},
};

}  // namespace

Lowerings signal_lowerings() { return kTable; }

}  // namespace fourlane::onnx
