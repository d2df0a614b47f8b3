#include "ops/arranging.h"

#include <cmath>

#include "core/thread_pool.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"

namespace fourlane::ops {
namespace {

Tensor stacked(const Call& call) {
  std::vector<Tensor> parts;
  for (const Tensor* part : call.inputs) {
    if (part->shape() != call[0].shape())
      fail(ErrorCode::shape_mismatch, "shapes differ: {} and {}", {call[0].shape(), part->shape()});
    parts.push_back(unsqueeze(*part, {call.attributes.integer(0)}));
  }
  return concat(parts, call.attributes.integer(0));
}

/// Repeats one axis as a whole, or element by element.
Tensor repeat_axis(const Tensor& x, int axis, Index count, bool as_whole) {
  Dims shape = x.shape();
  const Index length =
      std::exchange(shape[axis], checked_axis_size(std::int64_t{x.shape()[axis]} * count));
  const Index outer = product(shape, 0, axis);
  const Index inner = product(shape, axis + 1);
  const Tensor rows =
      reshape(x, {outer, as_whole ? 1 : length, 1, as_whole ? length * inner : inner});
  return reshape(clone(expand(rows, {1, 1, count, 1})), shape);
}

Shape tiled_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  const Shape counts = operands.integers(1);
  while (shape.size() < counts.size()) shape.insert(0, 1);
  for (int skip = 0; skip < counts.size(); ++skip) {
    if (counts.back(skip).is_number()) checked_axis_size(counts.back(skip).value());
    shape.back(skip) = shape.back(skip) * counts.back(skip);
  }
  return shape;
}

Tensor tiled(const Call& call) {
  const Dims counts = to_dims(call.integers(1));
  Dims shape = call[0].shape();
  while (shape.size() < counts.size()) shape.insert(0, 1);
  Tensor x = reshape(call[0], shape);
  for (int skip = 0; skip < counts.size(); ++skip) {
    if (counts.back(skip) != 1) x = repeat_axis(x, x.rank() - 1 - skip, counts.back(skip), true);
  }
  return x;
}

Tensor repeated(const Call& call) {
  const int axis = normalize_axis(call.attributes.integer(0), call[0].rank());
  const std::span counts = call.attributes.field(1);
  double total = 0;
  for (const double count : counts) {
    if (!(count >= 0) || count != std::trunc(count))
      fail(ErrorCode::invalid_argument, "counts must be whole numbers that are not negative");
    total += count;
  }
  const Index length = checked_axis_size(static_cast<std::int64_t>(std::min(total, 0x1p62)));
  if (counts.size() == 1) return repeat_axis(call[0], axis, length, false);
  if (std::ssize(counts) != call[0].shape()[axis]) {
    fail(ErrorCode::shape_mismatch, "there are {} counts for axis {} of {}",
         {counts.size(), axis, call[0].shape()});
  }
  const Tensor sources = Tensor::empty(DType::int64, {length});
  auto* next = sources.data<std::int64_t>();
  for (Index i = 0; i < std::ssize(counts); ++i)
    next = std::fill_n(next, static_cast<Index>(counts[i]), i);
  return take(call[0], sources, axis);
}

Tensor rolled(const Call& call) {
  const Dims shifts = call.attributes.list(0);
  const Dims axes = call.attributes.list(1);
  if (shifts.size() != axes.size())
    fail(ErrorCode::invalid_argument, "shifts {} and axes {} differ in length", {shifts, axes});
  Tensor x = call[0];
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = normalize_axis(axes[i], x.rank());
    const Index size = x.shape()[axis];
    if (size == 0) continue;
    const Index cut = -shifts[i] % size;
    x = concat({slice(x, axis, cut, size), slice(x, axis, 0, cut)}, axis);
  }
  return x;
}

Shape triangle_shape(const Operands& operands) {
  const Shape shape = operands.shape(0);
  if (shape.size() < 2) fail(ErrorCode::shape_mismatch, "needs at least 2 axes, not {}", {shape});
  return shape;
}

template <bool IsLower>
Tensor triangle(const Call& call) {
  const Index rows = call.shape.back(1);
  const Index columns = call.shape.back();
  const std::int64_t diagonal =
      call.has(1) ? std::clamp<std::int64_t>(call[1].item<std::int64_t>(), -rows, columns) : 0;
  Tensor out = call[0].copy();
  if (out.size() == 0) return out;
  const Index size = size_of(call.dtype);
  auto* const bytes = out.data<std::byte>();
  parallel_ranges(
      out.size() / columns, 20 + static_cast<double>(columns * size) / 32,
      [&](Index begin, Index end) {
        for (Index row = begin; row < end; ++row) {
          const auto edge = static_cast<Index>(
              std::clamp<std::int64_t>(row % rows + diagonal + (IsLower ? 1 : 0), 0, columns));
          const Index count = IsLower ? columns - edge : edge;
          if (count > 0)
            std::memset(bytes + (row * columns + (IsLower ? edge : 0)) * size, 0, count * size);
        }
      });
  return out;
}

template <bool IsLower>
consteval Op triangle_op(const char* name) {
  return {.name = name,
          .required_inputs = 1,
          .max_inputs = 2,
          .dtype = rules::first_dtype,
          .shape = triangle_shape,
          .run = triangle<IsLower>,
          .gradient = [](const Backward& b) {
            return b.input > 0 ? Tensor() : apply(b.op, {&b.cotangent, b.has(1) ? &b[1] : nullptr});
          }};
}

}  // namespace

constexpr Op kStack = composite<stacked>("stack", 1, kAnyNumber, rules::promoted);
constexpr Op kTile = composite<tiled>("tile", 2, 2, rules::first_dtype, tiled_shape);
constexpr Op kRepeat = composite<repeated>("repeat", 1, 1, rules::first_dtype);
constexpr Op kRoll = composite<rolled>("roll", 1, 1, rules::first_dtype, rules::first_shape);
constexpr Op kTril = triangle_op<true>("tril");
constexpr Op kTriu = triangle_op<false>("triu");

Family arranging_family() {
  static constexpr std::array kOps{&kStack, &kTile, &kRepeat, &kRoll, &kTril, &kTriu};
  return kOps;
}

}  // namespace fourlane::ops
