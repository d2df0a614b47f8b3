#include "ops/shaping.h"

#include "ops/arithmetic.h"
#include "ops/in_place.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "tensor/views.h"

namespace fourlane {
namespace ops {
namespace {

/// A symbolic size that might be negative could be a -1, so it tells nothing.
Dim as_size(Dim dim) { return dim.is_number() || dim.is_non_negative() ? dim : Dim::unknown(); }

Shape reshape_shape(const Operands& operands) {
  const Shape wanted = operands.integers(1);
  const bool knows_input = operands.has_shape(0);
  const Shape input = knows_input ? operands.shape(0) : Shape::filled(kMaxRank, Dim::unknown());
  const auto mismatch = [&] {
    fail(ErrorCode::shape_mismatch, "cannot reshape {} to {}", {input, wanted});
  };
  Shape shape = wanted;
  int inferred = -1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (operands.attributes.flag(0)) {
      if (axis < input.size()) shape[axis] = or_if_zero(shape[axis], input[axis]);
      if (axis >= input.size() && shape[axis] == 0) mismatch();
    }
    if (shape[axis] == -1 && inferred < 0) {
      inferred = axis;
      shape[axis] = 1;
    } else if (shape[axis].is_number() && shape[axis].value() < 0) {
      mismatch();
    }
    shape[axis] = as_size(shape[axis]);
  }
  if (inferred >= 0) {
    if (product(shape) == 0) mismatch();
    shape[inferred] = product(input) / product(shape);
  }
  if (differ(product(input), product(shape))) mismatch();
  return shape;
}

Tensor run_reshape(const Call& call) { return views::reshape(call[0], call.shape); }

Shape transpose_shape(const Operands& operands) {
  const Shape input = operands.shape(0);
  Shape shape;
  for (const Index axis : transpose_order(operands.attributes, input.size()))
    shape.push_back(input[static_cast<int>(axis)]);
  return shape;
}

Tensor run_transpose(const Call& call) {
  return views::permute(call[0], transpose_order(call.attributes, call[0].rank()));
}

Shape squeeze_shape(const Operands& operands) {
  const Shape input = operands.shape(0);
  const auto named =
      rules::axis_set(operands.has(1) ? operands.integers(1) : Shape{}, input.size());
  Shape shape;
  for (int axis = 0; axis < input.size(); ++axis) {
    if (named[axis] && differ(input[axis], 1)) {
      fail(ErrorCode::shape_mismatch, "axis {} of {} does not have size 1", {axis, input});
    }
    const bool drops = operands.has(1) ? named[axis] : rules::require_number(input[axis]) == 1;
    if (!drops) shape.push_back(input[axis]);
  }
  return shape;
}

Shape unsqueeze_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  const Shape axes = operands.integers(1);
  const auto named = rules::axis_set(axes, shape.size() + axes.size());
  for (int axis = 0; axis < named.size(); ++axis) {
    if (named[axis]) shape.insert(axis, 1);
  }
  return shape;
}

Shape expand_shape(const Operands& operands) {
  Shape wanted = operands.integers(1);
  for (Dim& size : wanted)
    size = size.is_number() ? checked_axis_size(size.value()) : as_size(size);
  return rules::broadcast_shapes(operands.shape(0), wanted);
}

Tensor run_expand(const Call& call) { return views::broadcast(call[0], call.shape); }

/// Resolves a slice bound that may count from the end, and clamps it to `[low, high]`.
Dim clamp_bound(Dim bound, Dim size, Dim low, Dim high) {
  if (bound.is_number() && bound.value() >= kMaxAxisSize) return high;
  if (bound.is_number() && bound.value() < -kMaxAxisSize) return low;
  if (bound.is_non_negative()) return min(bound, high);
  return bound.is_number() ? max(bound + size, low) : Dim::unknown();
}

struct AxisSlice {
  int axis;
  Dim start, length;
  std::int64_t step;
};

/// Works for both `Operands` and `Call`.
template <class Source>
PerAxis<AxisSlice> axis_slices(const Shape& input, const Source& source) {
  const Shape starts = source.integers(1);
  const Shape ends = source.integers(2);
  const Shape steps = source.has(4) ? source.integers(4) : Shape::filled(starts.size(), 1);
  Shape axes = source.has(3) ? source.integers(3) : Shape{};
  while (!source.has(3) && axes.size() < starts.size()) axes.push_back(axes.size());
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    fail(ErrorCode::invalid_argument, "starts {}, ends {}, axes {} and steps {} differ in length",
         {starts, ends, axes, steps});
  }
  rules::axis_set(axes, input.size());

  PerAxis<AxisSlice> slices;
  for (int i = 0; i < starts.size(); ++i) {
    const int axis = normalize_axis(axes[i].value(), input.size());
    const std::int64_t step =
        std::clamp(rules::require_number(steps[i]), -kMaxAxisSize, kMaxAxisSize);
    if (step == 0) fail(ErrorCode::invalid_argument, "the step cannot be 0");
    const Dim size = input[axis];
    const Dim low = step > 0 ? 0 : -1;
    Dim start = clamp_bound(starts[i], size, low, size + low);
    if (step < 0 && source.attributes.flag(0)) start = min(max(start, 0), size - 1);
    const Dim end = clamp_bound(ends[i], size, low, size + low);
    const Dim distance = max(step > 0 ? end - start : start - end, 0);
    slices.push_back({axis, start, divide_up(distance, Dim(std::abs(step))), step});
  }
  return slices;
}

Shape slice_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  for (const AxisSlice& slice : axis_slices(operands.shape(0), operands))
    shape[slice.axis] = slice.length;
  return shape;
}

Tensor slice_of(Tensor view, const Call& call) {
  for (const auto& [axis, start, length, step] : axis_slices(to_shape(view.shape()), call)) {
    view = views::narrow(view, axis, static_cast<Index>(start.value()),
                         static_cast<Index>(length.value()), static_cast<Index>(step));
  }
  return view;
}

Tensor run_slice(const Call& call) { return slice_of(call[0], call); }

constexpr int kSliceInputs = 5;

Tensor slice_gradient(const Backward& b) {
  std::vector<Tensor> operands(b.inputs.begin() + 1, b.inputs.end());
  operands.resize(kSliceInputs - 1);
  operands.push_back(b.cotangent);
  return b.add_to_total(kAddToSlice, std::move(operands), b.attributes);
}

Tensor run_add_to_slice(const Call& call) {
  if (!call.has(kSliceInputs)) fail(ErrorCode::invalid_argument, "the values are missing");
  Tensor out = (call.expiring & 1U) != 0 && call[0].is_dense() ? call[0] : call[0].copy();
  modify(slice_of(out, call), kAdd, {&call[kSliceInputs]});
  return out;
}

Tensor add_to_slice_gradient(const Backward& b) {
  if (b.input == 0) return b.cotangent;
  return apply_all(kSlice, {b.cotangent, b[1], b[2], b[3], b[4]}, b.attributes);
}

Tensor reshape_gradient(const Backward& b) { return reshape(b.cotangent, b[0].shape()); }

Tensor transpose_gradient(const Backward& b) {
  return transpose(b.cotangent, views::inverse_order(transpose_order(b.attributes, b[0].rank())));
}

Tensor concat_gradient(const Backward& b) {
  const int axis = normalize_axis(b.attributes.integer(0), b.output.rank());
  Index start = 0;
  for (int part = 0; part < b.input; ++part) start += b[part].shape()[axis];
  return slice(b.cotangent, axis, start, start + b[b.input].shape()[axis]);
}

Shape concat_shape(const Operands& operands) {
  const Shape first = operands.shape(0);
  const int joined = normalize_axis(operands.attributes.integer(0), first.size());
  Shape shape = first;
  for (int input = 1; input < operands.count(); ++input) {
    const Shape part = operands.shape(input);
    bool fits = part.size() == shape.size();
    for (int axis = 0; fits && axis < shape.size(); ++axis) {
      fits = axis == joined || !differ(shape[axis], part[axis]);
      if (axis != joined && part[axis].is_number()) shape[axis] = part[axis];
    }
    if (!fits) {
      fail(ErrorCode::shape_mismatch, "shapes may differ only on axis {}: {} and {}",
           {joined, first, part});
    }
    shape[joined] = shape[joined] + part[joined];
  }
  return shape;
}

Tensor run_concat(const Call& call) {
  const int axis = normalize_axis(call.attributes.integer(0), call.shape.size());
  Tensor out = Tensor::empty_like(call[0], call.dtype, call.shape);
  Index start = 0;
  for (const Tensor* part : call.inputs) {
    part->as(call.dtype).copy_to(views::narrow(out, axis, start, part->shape()[axis]));
    start += part->shape()[axis];
  }
  return out;
}

consteval Op view_op(const char* name, int required, int most, Shape (*shape)(const Operands&),
                     Tensor (*run)(const Call&), GradientRule gradient = reshape_gradient) {
  return {.name = name,
          .required_inputs = required,
          .max_inputs = most,
          .dtype = rules::first_dtype,
          .shape = shape,
          .run = run,
          .gradient = gradient,
          .rearranged_inputs = 1};
}

}  // namespace

Dims transpose_order(const Attributes& attributes, int rank) {
  Dims order = attributes.list(0);
  if (order.empty()) {
    for (int axis = rank - 1; axis >= 0; --axis) order.push_back(axis);
  }
  if (order.size() != rank)
    fail(ErrorCode::invalid_argument, "the order {} does not name all {} axes", {order, rank});
  rules::axis_set(to_shape(order), rank);
  for (Index& axis : order) axis = normalize_axis(axis, rank);
  return order;
}

constexpr Op kReshape = view_op("reshape", 2, 2, reshape_shape, run_reshape);
constexpr Op kTranspose =
    view_op("transpose", 1, 1, transpose_shape, run_transpose, transpose_gradient);
constexpr Op kSqueeze = view_op("squeeze", 1, 2, squeeze_shape, run_reshape);
constexpr Op kUnsqueeze = view_op("unsqueeze", 2, 2, unsqueeze_shape, run_reshape);
constexpr Op kExpand = view_op("expand", 2, 2, expand_shape, run_expand, same_gradient);
constexpr Op kSlice = view_op("slice", 3, 5, slice_shape, run_slice, slice_gradient);

constexpr Op kAddToSlice{.name = "addToSlice",
                         .required_inputs = 3,
                         .max_inputs = 6,
                         .dtype = rules::first_dtype,
                         .shape = rules::first_shape,
                         .run = run_add_to_slice,
                         .gradient = add_to_slice_gradient};
constexpr Op kConcat{.name = "concat",
                     .required_inputs = 1,
                     .max_inputs = kAnyNumber,
                     .dtype = rules::promoted,
                     .shape = concat_shape,
                     .run = run_concat,
                     .gradient = concat_gradient,
                     .rearranged_inputs = kAnyNumber};

Family shaping_family() {
  static constexpr std::array kOps{&kReshape, &kTranspose, &kSqueeze,    &kUnsqueeze,
                                   &kExpand,  &kSlice,     &kAddToSlice, &kConcat};
  return kOps;
}

}  // namespace ops

Tensor reshape(const Tensor& x, const Dims& shape) {
  return apply_with_list(ops::kReshape, x, shape);
}

Tensor transpose(const Tensor& x, const Dims& order) {
  return apply(ops::kTranspose, {&x}, {order});
}

Tensor swap_axes(const Tensor& x, int first, int second) {
  return transpose(x, swapped_order(x.rank(), first, second));
}

Dims swapped_order(int rank, int first, int second) {
  Dims order;
  while (order.size() < rank) order.push_back(order.size());
  std::swap(order[normalize_axis(first, rank)], order[normalize_axis(second, rank)]);
  return order;
}

Tensor squeeze(const Tensor& x, const Dims& axes) {
  return apply_with_list(ops::kSqueeze, x, axes);
}

Tensor unsqueeze(const Tensor& x, const Dims& axes) {
  return apply_with_list(ops::kUnsqueeze, x, axes);
}

Tensor expand(const Tensor& x, const Dims& shape) {
  return apply_with_list(ops::kExpand, x, shape);
}

Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t end, std::int64_t step) {
  const Tensor starts = Tensor::integers({start});
  const Tensor ends = Tensor::integers({end});
  const Tensor axes = Tensor::integers({axis});
  const Tensor steps = Tensor::integers({step});
  return apply(ops::kSlice, {&x, &starts, &ends, &axes, &steps});
}

Tensor select(const Tensor& x, int axis, Index index) {
  return squeeze(slice(x, axis, index, index == -1 ? kMaxAxisSize : std::int64_t{index} + 1),
                 {axis});
}

Tensor flip(const Tensor& x, int axis) { return slice(x, axis, -1, INT64_MIN, -1); }

Tensor concat(const std::vector<Tensor>& parts, int axis) {
  return apply_all(ops::kConcat, parts, {axis});
}

}  // namespace fourlane
