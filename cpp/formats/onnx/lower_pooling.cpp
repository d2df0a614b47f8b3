// Pooling, and the operators that undo a sliding window.

#include "formats/onnx/idioms.h"
#include "kernels/scatter.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/padding.h"
#include "ops/pooling.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/statistics.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

/// Where the elements of [taps, windows] lie in a flattened plane, unless that is in the padding.
struct TapRuns {
  Window window;
  Dims image, counts, shape;
  /// Between the elements of a run.
  Index step;

  TapRuns(const Window& fitted, const Dims& image_shape)
      : window(fitted), image(image_shape), step(window.strides.back()) {
    for (int axis = 0; axis < window.size.size(); ++axis)
      counts.push_back(checked_axis_size(window.output_size(axis, image[axis + 2]).value()));
    check_shape(window.size, 1);
    check_shape(counts, 1);
    shape = {product(window.size), product(counts)};
    check_shape(shape, 1);
  }

  /// There may be one for each element of `shape`, so list them only beside a tensor of that size.
  std::vector<kernels::Run> list() const {
    const int last = window.size.size() - 1;
    std::vector<kernels::Run> runs;
    if (product(shape) == 0) return runs;
    for (Index tap = 0; tap < shape[0]; ++tap) {
      const auto first_place = [&](int axis) {
        return std::int64_t{tap / product(window.size, axis + 1) % window.size[axis]} *
                   window.dilations[axis] -
               window.before[axis];
      };
      // The windows of an axis whose tap lies in the image.
      const auto inside = [&](int axis) {
        const auto reaching = [&](std::int64_t place) {
          const std::int64_t stride = window.strides[axis];
          return static_cast<Index>(std::clamp<std::int64_t>(
              (place - first_place(axis) + stride - 1) / stride, 0, counts[axis]));
        };
        return std::pair{reaching(0), reaching(image[axis + 2])};
      };
      // One run along the last axis, repeated along each of the others.
      const std::size_t start = runs.size();
      const auto [first, end] = inside(last);
      if (first >= end) continue;
      runs.push_back({tap * shape[1] + first,
                      static_cast<Index>(first_place(last) + std::int64_t{first} * step),
                      end - first});
      for (int axis = last - 1; axis >= 0; --axis) {
        const std::vector<kernels::Run> inner(runs.begin() + static_cast<Index>(start), runs.end());
        runs.resize(start);
        const auto [low, high] = inside(axis);
        const Index source_stride = product(counts, axis + 1);
        const Index target_stride = product(image, axis + 3);
        std::int64_t place = first_place(axis) + std::int64_t{low} * window.strides[axis];
        for (Index i = low; i < high; ++i, place += window.strides[axis]) {
          for (const kernels::Run& run : inner)
            runs.push_back({run.source + i * source_stride,
                            run.target + static_cast<Index>(place) * target_stride, run.length});
        }
      }
    }
    return runs;
  }
};

/// The same as a tensor. A tap in the padding lies just past the plane's end.
Tensor tap_positions(const Attributes& attributes, const Dims& image) {
  const TapRuns taps(Window::from(attributes, image.size()).fitted_to(image), image);
  Tensor places = Tensor::empty(DType::int64, taps.shape);
  auto* all = places.data<std::int64_t>();
  std::fill_n(all, places.size(), product(image, 2));
  for (const auto [source, target, length] : taps.list()) {
    for (Index i = 0; i < length; ++i) all[source + i] = target + i * taps.step;
  }
  return places;
}

/// (x, maxima). Attributes: a `Window`; whether a plane is counted column by column.
Tensor locate_maxima(const Call& call) {
  if (call[1].size() == 0) return call.output();
  const Dims& image = call[0].shape();
  const Index planes = product(image, 0, 2);
  const Index area = product(image, 2);
  const Tensor places = tap_positions(call.attributes, image);
  const Tensor taps = take(pad(reshape(call[0], {planes, area}), {0, 0}, {0, 1}), places, 1);
  const Tensor maxima = reshape(call[1], {planes, 1, places.shape()[1]});
  const Tensor wins = logical_and(logical_or(eq(taps, maxima), is_nan(taps)), lt(places, area));
  Tensor found = gather(places, argmax(cast(wins, DType::int32), {1}), 0);
  if (call.attributes.flag(Window::kAttributeCount)) {
    Dims reversed;
    for (int axis = 2; axis < image.size(); ++axis) reversed.insert(0, image[axis]);
    found = take(reshape(transpose(reshape(arange(area), reversed)), {area}), found);
  }
  return reshape(found + reshape(arange(planes) * area, {planes, 1}), call.shape);
}

constexpr Op kLocateMaxima = private_op(
    "maxPoolIndices", 2, 2, rules::int64,
    [](const Operands& operands) { return operands.shape(1); }, locate_maxima);

Window pooling_window(NodeImport& node) {
  node.required_attribute("kernel_shape");
  return window_attributes(node);
}

void lower_max_pool(NodeImport& node) {
  const Window window = pooling_window(node);
  const bool by_columns = node.integer("storage_order", 0) != 0;
  Value* maxima = node.apply(kMaxPool, {node.in(0)}, window.to_attributes());
  node.out(maxima);
  if (node.wants_output(1))
    node.out(node.apply(kLocateMaxima, {node.in(0), maxima}, window.to_attributes({by_columns})),
             1);
}

void lower_average_pool(NodeImport& node) {
  const bool counts_padding = node.integer("count_include_pad", 0) != 0;
  node.out(
      node.apply(kAveragePool, {node.in(0)}, pooling_window(node).to_attributes({counts_padding})));
}

void lower_lp_pool(NodeImport& node) {
  const auto order = static_cast<double>(node.integer("p", 2));
  Value* x = node.widen(node.in(0));
  Value* powers = node.apply(kPow, {node.apply(kAbs, {x}), number_like(node, x, order)});
  constexpr bool kOnlySums = true;
  Value* sums =
      node.apply(kAveragePool, {powers}, pooling_window(node).to_attributes({false, kOnlySums}));
  node.out(node.like_input(node.apply(kPow, {sums, number_like(node, x, 1 / order)})));
}

void lower_global_pool(NodeImport& node) {
  Value* x = node.in(0);
  const Attributes attributes =
      &node.op() == &kNorm ? Attributes{true, node.integer("p", 2)} : Attributes{true};
  node.out(node.apply(node.op(), {x, axes_from(node, x, 2)}, attributes));
}

/// (x, indices, shape?). Attributes: a `Window`.
Shape unpooled_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  require_shape(operands, 1, shape);
  if (operands.has(2)) return operands.integers(2);
  const Window window = Window::from(operands.attributes, shape.size());
  for (int axis = 0; axis < window.size.size(); ++axis) {
    shape[axis + 2] = (shape[axis + 2] - 1) * window.strides[axis] + window.size[axis] -
                      window.before[axis] - window.after[axis];
  }
  return shape;
}

constexpr Op kUnpool =
    private_op("maxUnpool", 2, 3, rules::first_dtype, unpooled_shape, [](const Call& call) {
      check_shape(call.shape, size_of(call.dtype));
      const Tensor nothing = expand(zeros({1}, call.dtype), {product(call.shape)});
      return reshape(put(nothing, call[1], call[0]), call.shape);
    });

void lower_max_unpool(NodeImport& node) {
  node.out(node.apply(kUnpool, node.inputs(), pooling_window(node).to_attributes()));
}

/// (columns, image sizes, block sizes). Attributes: a `Window` without its size.
Shape folded_shape(const Operands& operands) {
  const Shape columns = shape_with_rank(operands, 0, 3);
  Shape shape = operands.integers(1);
  shape.insert(0, columns[1] / product(operands.integers(2)));
  shape.insert(0, columns[0]);
  return shape;
}

Tensor fold_columns(const Call& call) {
  const Dims& image = call.shape;
  Window window = Window::from(call.attributes, image.size());
  window.size = to_dims(call.integers(2));
  const TapRuns taps(Window::from(window.to_attributes(), image.size()).fitted_to(image), image);
  require_shape(TensorOperands(call.inputs, call.attributes), 0,
                {image[0], Dim(image[1]) * taps.shape[0], taps.shape[1]});
  const Tensor sums = zeros(image, compute_type(call.dtype));
  if (sums.size() == 0) return sums.as(call.dtype);
  kernels::add_runs(sums.dtype(), taps.list(), taps.step, product(image, 0, 2),
                    call[0].dense(sums.dtype()).data(), product(taps.shape), sums.data(),
                    product(image, 2));
  return sums.as(call.dtype);
}

constexpr Op kFoldColumns =
    private_op("col2im", 3, 3, rules::first_dtype, folded_shape, fold_columns);

void lower_col2im(NodeImport& node) {
  node.out(node.apply(kFoldColumns, node.inputs(), window_attributes(node).to_attributes()));
}

constexpr Lowering kTable[] = {
    {"AveragePool", lower_average_pool},
    {"Col2Im", lower_col2im},
    {"GlobalAveragePool", lower_global_pool, &kMean},
    {"GlobalLpPool", lower_global_pool, &kNorm},
    {"GlobalMaxPool", lower_global_pool, &kMax},
    {"LpPool", lower_lp_pool},
    {"MaxPool", lower_max_pool},
    {"MaxUnpool", lower_max_unpool},
};

}  // namespace

Lowerings pooling_lowerings() { return kTable; }

}  // namespace fourlane::onnx
