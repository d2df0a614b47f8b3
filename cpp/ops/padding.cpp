#include "ops/padding.h"

#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "tensor/views.h"

namespace fourlane {
namespace ops {
namespace {

Shape padded_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  const Shape before = operands.integers(1);
  const Shape after = operands.integers(2);
  bool fits = before.size() == shape.size() && after.size() == shape.size();
  for (int axis = 0; fits && axis < shape.size(); ++axis) {
    for (const Dim amount : {before[axis], after[axis]}) {
      fits = fits && (!amount.is_number() ||
                      (amount.value() >= -kMaxAxisSize && amount.value() <= kMaxAxisSize));
    }
    shape[axis] = shape[axis] + before[axis] + after[axis];
    fits = fits && (!shape[axis].is_number() || shape[axis].value() >= 0);
  }
  if (!fits)
    fail(ErrorCode::shape_mismatch, "cannot pad {} by {} before and {} after",
         {operands.shape(0), before, after});
  if (operands.has(3) && differ(product(operands.shape(3)), 1))
    fail(ErrorCode::shape_mismatch, "the padding must be one value, not {}", {operands.shape(3)});
  return shape;
}

/// What remains of an axis after cropping, and where it lies in the result.
struct Kept {
  Index start, length, place;

  Kept(const Call& call, const Shape& befores, int axis) {
    const std::int64_t size = call[0].shape()[axis];
    const std::int64_t before = befores[axis].value();
    const std::int64_t end = std::clamp<std::int64_t>(call.shape[axis] - before, 0, size);
    start = static_cast<Index>(std::clamp<std::int64_t>(-before, 0, end));
    length = static_cast<Index>(end) - start;
    place = static_cast<Index>(std::clamp<std::int64_t>(before, 0, call.shape[axis]));
  }
};

Tensor run_pad(const Call& call) {
  const Tensor value =
      call.has(3) ? views::reshape(call[3].as(call.dtype), {}) : Tensor::scalar(0, call.dtype);
  Tensor out = Tensor::empty_like(call[0], call.dtype, call.shape);
  const auto fill = [&](const Tensor& part) {
    views::broadcast(value, part.shape()).copy_to(part);
  };
  // Filling all of a small result costs less than filling each border.
  const bool is_small = out.size() <= 4096;
  if (is_small) fill(out.view({out.size()}, {1}, 0));
  const Shape befores = call.integers(1);
  Tensor inside = out;
  Tensor x = call[0];
  for (const Index number : views::memory_order(out)) {
    const auto axis = static_cast<int>(number);
    const auto [start, length, place] = Kept(call, befores, axis);
    if (place == 0 && length == call.shape[axis] && length == x.shape()[axis]) continue;
    if (!is_small) {
      fill(views::narrow(inside, axis, 0, place));
      fill(views::narrow(inside, axis, place + length, call.shape[axis] - place - length));
    }
    inside = views::narrow(inside, axis, place, length);
    x = views::narrow(x, axis, start, length);
  }
  x.copy_to(inside);
  return out;
}

Tensor pad_gradient(const Backward& b) {
  const auto negated = [&](int input) {
    Dims amounts;
    for (const Dim amount : read_integers(b[input]))
      amounts.push_back(static_cast<Index>(-amount.value()));
    return Tensor::integers(amounts);
  };
  if (b.input == 0) {
    const Tensor before = negated(1);
    const Tensor after = negated(2);
    return apply(kPad, {&b.cotangent, &before, &after});
  }
  const Tensor inside = ones(b[0].shape(), DType::boolean);
  return where(apply(kPad, {&inside, &b[1], &b[2]}), 0, b.cotangent);
}

Index source_of(Index position, Index length, PadMode mode) {
  if (mode == PadMode::edge || length == 1) return std::clamp<Index>(position, 0, length - 1);
  const std::int64_t period = mode == PadMode::wrap
                                  ? length
                                  : 2 * std::int64_t{length} - (mode == PadMode::reflect ? 2 : 0);
  const std::int64_t phase = (position % period + period) % period;
  return static_cast<Index>(phase < length ? phase
                                           : period - phase - (mode == PadMode::symmetric ? 1 : 0));
}

Tensor extend(const Call& call) {
  Tensor x = call[0];
  const Shape befores = call.integers(1);
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const auto [start, length, place] = Kept(call, befores, axis);
    const Index size = call.shape[axis];
    if (length < x.shape()[axis]) x = slice(x, axis, start, start + length);
    if (length == size) continue;
    if (length == 0) fail(ErrorCode::shape_mismatch, "cannot extend the empty axis {}", {axis});
    const auto border = [&, length = length](Index first, Index count) {
      const Tensor sources = Tensor::empty(DType::int64, {count});
      for (Index i = 0; i < count; ++i)
        sources.data<std::int64_t>()[i] =
            source_of(first + i, length, static_cast<PadMode>(call.attributes.integer(0)));
      return take(x, sources, axis);
    };
    x = concat({border(-place, place), x, border(length, size - place - length)}, axis);
  }
  return x;
}

}  // namespace

constexpr Op kPad{.name = "pad",
                  .required_inputs = 3,
                  .max_inputs = 4,
                  .dtype = rules::first_dtype,
                  .shape = padded_shape,
                  .run = run_pad,
                  .gradient = pad_gradient};
constexpr Op kExtend = composite<extend>("extend", 3, 3, rules::first_dtype, padded_shape);

Family padding_family() {
  static constexpr std::array kOps{&kPad, &kExtend};
  return kOps;
}

}  // namespace ops

Tensor pad(const Tensor& x, const Dims& before, const Dims& after, double value) {
  return apply_all(ops::kPad, {x, Tensor::integers(before), Tensor::integers(after),
                               Tensor::scalar(value, x.dtype())});
}

Tensor pad(const Tensor& x, const Dims& before, const Dims& after, PadMode mode) {
  return apply_all(ops::kExtend, {x, Tensor::integers(before), Tensor::integers(after)}, {mode});
}

}  // namespace fourlane
