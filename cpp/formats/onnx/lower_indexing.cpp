// Operators that write by index, select, and sort.

#include "formats/onnx/idioms.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/padding.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/scans.h"
#include "ops/shaping.h"
#include "ops/sorting.h"
#include "ops/statistics.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

void lower_scatter(NodeImport& node) {
  constexpr int kMeanReduction = 5;
  const std::int64_t axis = &node.op() == &kScatter ? node.integer("axis", 0) : 0;
  const int reduction = choice(node, "reduction", {"none", "add", "mul", "max", "min", "mean"});
  if (reduction != kMeanReduction) {
    node.out(node.apply(node.op(), node.inputs(), {axis, reduction}));
    return;
  }
  const auto add_up = [&](Value* target, Value* values) {
    return node.apply(node.op(), {target, node.in(1), values}, {axis, Combine::add});
  };
  const DType dtype = node.in(0)->type.dtype;
  Value* x = is_floating(dtype) || dtype == DType::uint64 ? node.widen(node.in(0))
                                                          : node.cast(node.in(0), DType::int64);
  Value* counts = add_up(filled_like(node, x, 1), node.number(1));
  node.out(node.like_input(
      node.apply(is_floating(dtype) ? kDiv : kFloorDiv, {add_up(x, node.in(2)), counts})));
}

/// (cache, update, starts?). Attributes: the axis; whether positions wrap around.
Tensor write_to_cache(const Call& call) {
  const int axis = normalize_axis(call.attributes.integer(0), call.shape.size());
  if (axis == 0) fail(ErrorCode::invalid_argument, "the axis cannot be that of the batch");
  Shape expected = to_shape(call.shape);
  expected[axis] = Dim::unknown();
  require_shape(TensorOperands(call.inputs, call.attributes), 1, expected);
  const auto along = [&](const Tensor& vector, int place) {
    Dims shape = Dims::filled(call.shape.size(), 1);
    shape[place] = vector.size();
    return reshape(vector, shape);
  };
  Tensor places = along(arange(call[1].shape()[axis]), axis);
  if (call.has(2)) places = places + along(call[2], 0);
  if (call.attributes.flag(1)) places = mod(places, call.shape[axis]);
  return scatter(call[0], expand(places, call[1].shape()), call[1], axis);
}

constexpr Op kWriteToCache =
    private_op("tensorScatter", 2, 3, rules::first_dtype, rules::first_shape, write_to_cache);

void lower_tensor_scatter(NodeImport& node) {
  node.out(node.apply(kWriteToCache, node.inputs(),
                      {node.integer("axis", -2), choice(node, "mode", {"linear", "circular"})}));
}

void lower_top_k(NodeImport& node) {
  const std::int64_t axis = node.integer("axis", -1);
  node.attribute("sorted");  // The result always is.
  Value* count = node.opset() < 10 ? node.integers({required_integer(node, "k")}) : node.in(1);
  Value* places =
      node.apply(kArgsort, {node.in(0), count}, {axis, node.integer("largest", 1) != 0});
  node.out(node.apply(kGather, {node.in(0), places}, {axis}));
  node.out(places, 1);
}

/// The input, flattened if the node has no axis.
Value* input_or_its_elements(NodeImport& node) {
  return node.attribute("axis") != nullptr
             ? node.in(0)
             : node.apply(kReshape, {node.in(0), node.integers({-1})});
}

void lower_compress(NodeImport& node) {
  Value* kept = node.apply(kSqueeze, {node.apply(kNonzero, {node.in(1)}), node.integers({0})});
  node.out(node.apply(kTake, {input_or_its_elements(node), kept}, {node.integer("axis", 0)}));
}

Shape length_of_axis(const Operands& operands) {
  const Shape shape = operands.shape(0);
  return {shape[normalize_axis(operands.attributes.integer(0), shape.size())]};
}

/// (x). Gives equal slices equal numbers. Attributes: the axis; whether the numbers follow the
/// slices' values, rather than their first appearances.
Tensor number_slices(const Call& call) {
  const Index count = call.shape[0];
  if (count == 0) return call.output();
  const int axis = normalize_axis(call.attributes.integer(0), call[0].rank());
  Dims axes{axis};
  for (int other = 0; other < call[0].rank(); ++other) {
    if (other != axis) axes.push_back(other);
  }
  const Tensor rows = reshape(transpose(call[0], axes), {count, call[0].size() / count});
  Tensor order = arange(count);
  for (Index column = rows.shape()[1] - 1; column >= 0; --column)
    order = take(order, argsort(take(select(rows, 1, column), order)));
  const Tensor sorted = take(rows, order);
  const Tensor later = slice(sorted, 0, 1, count);
  const Tensor earlier = slice(sorted, 0, 0, count - 1);
  const Tensor same = logical_or(eq(later, earlier), logical_and(is_nan(later), is_nan(earlier)));
  const Tensor starts = pad(logical_not(all(same, {1})), {1}, {0}, 1);
  Tensor numbers = cast(cumsum(starts, 0), DType::int64) - 1;
  if (!call.attributes.flag(1))
    numbers = take(argsort(argsort(masked_select(order, starts))), numbers);
  return put(numbers, order, numbers);
}

constexpr Op kNumberSlices =
    private_op("unique", 1, 1, rules::int64, length_of_axis, number_slices);

void lower_unique(NodeImport& node) {
  Value* x = input_or_its_elements(node);
  const std::int64_t axis = node.integer("axis", 0);
  Value* numbers = node.apply(kNumberSlices, {x}, {axis, node.integer("sorted", 1) != 0});
  Value* one = node.integers({1});
  Value* highest = node.apply(kMax, {node.apply(kConcat, {numbers, node.integers({-1})})});
  Value* groups = node.apply(kAdd, {highest, one});
  const auto gather_up = [&](Value* start, Value* values, Combine combine) {
    return node.apply(kPut, {node.apply(kExpand, {start, groups}), numbers, values}, {0, combine});
  };
  Value* count = node.sizes(numbers);
  Value* firsts = gather_up(count, positions(node, count), Combine::minimum);
  node.out(node.apply(kTake, {x, firsts}, {axis}));
  node.out(firsts, 1);
  node.out(numbers, 2);
  node.out(gather_up(node.integers({0}), one, Combine::add), 3);
}

void lower_one_hot(NodeImport& node) {
  const std::int64_t axis = node.integer("axis", -1);
  Value* indices = node.cast(node.in(0), DType::int64);
  Value* depth = node.apply(kReshape, {node.cast(node.in(1), DType::int64), node.integers({})});
  if (node.opset() >= 11) {
    indices = node.apply(kWhere, {node.apply(kLt, {indices, number_like(node, indices, 0)}),
                                  node.apply(kAdd, {indices, depth}), indices});
  }
  indices = node.apply(kUnsqueeze, {indices, node.integers({axis})});
  Value* is_hot =
      node.apply(kEq, {indices, along_axis(node, positions(node, depth), indices, axis)});
  node.out(node.apply(kTake, {node.in(2), node.cast(is_hot, DType::int32)}));
}

void lower_eye_like(NodeImport& node) {
  Value* x = node.in(0);
  if (x->rank() >= 0 && x->rank() != 2)
    fail(ErrorCode::invalid_model, "the input must be a matrix");
  Value* rows = node.apply(kUnsqueeze, {positions(node, node.size(x, 0)), node.integers({1})});
  Value* diagonal = node.apply(kAdd, {rows, node.integers({node.integer("k", 0)})});
  node.out(node.cast(node.apply(kEq, {positions(node, node.size(x, 1)), diagonal}),
                     dtype_attribute(node, "dtype", x->type.dtype)));
}

/// (x, lengths). Attribute: which of the first two axes is the batch's.
Tensor reverse_sequences(const Call& call) {
  const int batch_axis = call.attributes.integer(0);
  const Tensor x = swap_axes(call[0], batch_axis, 0);
  const Tensor steps = arange(x.rank() > 1 ? x.shape()[1] : 0);
  const Tensor lengths = reshape(call[1], {x.shape()[0], 1});
  const Tensor sources = unsqueeze(where(lt(steps, lengths), lengths - 1 - steps, steps), {2});
  return swap_axes(apply(kGatherNd, {&x, &sources}, {1}), batch_axis, 0);
}

constexpr Op kReverseSequences =
    private_op("reverseSequence", 2, 2, rules::first_dtype, rules::first_shape, reverse_sequences);

void lower_reverse_sequence(NodeImport& node) {
  const std::int64_t batch_axis = node.integer("batch_axis", 1);
  if ((batch_axis != 0 && batch_axis != 1) || node.integer("time_axis", 0) != 1 - batch_axis)
    fail(ErrorCode::invalid_model, "batch_axis and time_axis must be 0 and 1, in either order");
  node.out(node.apply(kReverseSequences, node.inputs(), {batch_axis}));
}

/// (x). Attribute: the dtype.
Tensor reinterpret(const Call& call) {
  const Tensor& x = call[0];
  // Kernels rely on a bool being 0 or 1.
  const DType dtype = call.dtype == DType::boolean ? DType::uint8 : call.dtype;
  return Tensor(x.storage(), dtype, x.shape(), x.strides(), x.offset()).as(call.dtype);
}

constexpr Op kReinterpret =
    private_op("bitCast", 1, 1, rules::named_dtype, rules::first_shape, reinterpret);

void lower_bit_cast(NodeImport& node) {
  node.required_attribute("to");
  const DType from = node.in(0)->type.dtype;
  const DType to = dtype_attribute(node, "to", from);
  if (size_of(from) != size_of(to))
    fail(ErrorCode::invalid_model, "{} and {} differ in width", {from, to});
  node.out(node.apply(kReinterpret, {node.in(0)}, {to}));
}

constexpr Lowering kTable[] = {
    {"BitCast", lower_bit_cast},
    {"Compress", lower_compress},
    {"EyeLike", lower_eye_like},
    {"NonZero", lower_directly, &kNonzero},
    {"OneHot", lower_one_hot},
    {"ReverseSequence", lower_reverse_sequence},
    {"Scatter", lower_scatter, &kScatter},
    {"ScatterElements", lower_scatter, &kScatter},
    {"ScatterND", lower_scatter, &kScatterNd},
    {"TensorScatter", lower_tensor_scatter},
    {"TopK", lower_top_k},
    {"Unique", lower_unique},
};

}  // namespace

Lowerings indexing_lowerings() { return kTable; }

}  // namespace fourlane::onnx
