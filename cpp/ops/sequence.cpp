#include "ops/sequence.h"

#include <cmath>
#include <vector>

#include <numbers>
#include "core/thread_pool.h"
#include "kernels/rotate.h"
#include "kernels/strided.h"
#include "ops/arithmetic.h"
#include "ops/arranging.h"
#include "ops/creation.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/trigonometry.h"
#include "ops/unary.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

Shape rotated_shape(const Operands& operands) {
  const Shape x = operands.shape(0);
  const Shape table = operands.shape(1);
  if (x.empty() || table.empty() || differ(min(table.back() * 2, x.back()), table.back() * 2)) {
    fail(ErrorCode::shape_mismatch, "the tables {} are too wide for {}", {table, x});
  }
  Shape pairs = x;
  pairs.back() = table.back();
  const Shape all =
      rules::broadcast_shapes(rules::broadcast_shapes(pairs, table), operands.shape(2));
  if (!std::ranges::equal(all, pairs, [](Dim a, Dim b) { return !differ(a, b); }))
    fail(ErrorCode::shape_mismatch, "the tables {} do not fit {}", {table, x});
  return x;
}

Tensor rotated(const Call& call) {
  const Tensor& x = call[0];
  const Index pairs = call[1].shape().back();
  const bool interleaved = call.attributes.flag(0);
  const Tensor first = interleaved ? slice(x, -1, 0, 2 * pairs, 2) : slice(x, -1, 0, pairs);
  const Tensor second =
      interleaved ? slice(x, -1, 1, 2 * pairs, 2) : slice(x, -1, pairs, 2 * pairs);
  std::vector parts{multiply_add(second, -call[2], first * call[1]),
                    multiply_add(first, call[2], second * call[1])};
  if (interleaved) {
    Dims shape = call.shape;
    shape.back() = 2 * pairs;
    parts = {reshape(stack(parts, -1), shape)};
  }
  if (2 * pairs < call.shape.back()) parts.push_back(slice(x, -1, 2 * pairs, call.shape.back()));
  return finish_composite(call, parts.size() == 1 ? parts[0] : concat(parts, -1));
}

Tensor run_rotate(const Call& call) {
  if (call.dtype == DType::float64) return rotated(call);
  const Index width = call.shape.back();
  const Index pairs = call[1].shape().back();
  const Dims rows = call.shape.first(call.shape.size() - 1);
  const auto dense_rows = [&](int input, Index length) {
    Dims shape = rows;
    shape.push_back(length);
    const Tensor all = views::broadcast(call[input].as(DType::float32), shape);
    return all.strides().back() == 1 ? all : all.copy();
  };
  const Tensor x = dense_rows(0, width);
  const Tensor cosines = dense_rows(1, pairs);
  const Tensor sines = dense_rows(2, pairs);
  // Heads that lie side by side stay so, and can be joined again without a copy.
  Tensor out = Tensor::empty_like(x, DType::float32, call.shape);
  if (out.strides().back() != 1) out = Tensor::empty(DType::float32, call.shape);
  const bool interleaved = call.attributes.flag(0);
  constexpr double kCyclesToFindRows = 100;
  parallel_ranges(product(rows), kCyclesToFindRows + static_cast<double>(width),
                  [&](Index begin, Index end) {
                    for (Index index = begin; index < end; ++index) {
                      const auto row = [&](const Tensor& all) {
                        return all.data<float>() + kernels::offset_of(index, rows, all.strides());
                      };
                      kernels::rotate_row(width, pairs, interleaved, row(x), row(cosines),
                                          row(sines), row(out));
                    }
                  });
  return out.as(call.dtype);
}

/// Angles are float64, since a late position would lose its fraction in float32.
Tensor rotary_embedding(const Call& call) {
  const Index width = call.attributes.integer(3);
  if (call[0].rank() < 2 || width < 0 || width % 2 != 0) {
    fail(ErrorCode::shape_mismatch,
         "needs [..., positions, width] and an even number of features to turn, not {} and {}",
         {call.shape, width});
  }
  const Tensor positions =
      call.has(1) ? cast(call[1], DType::float64) : arange(call.shape.back(1), DType::float64);
  const Tensor frequencies =
      pow(Tensor::scalar(call.attributes.real(1), DType::float64),
          arange(width / 2, DType::float64) / (static_cast<double>(width) / -2));
  Tensor angles = unsqueeze(positions + call.attributes.real(2), {-1}) * frequencies;
  if (call.dtype != DType::float64) {
    constexpr double kTurn = 2 * std::numbers::pi;
    angles = cast(angles - round(angles / kTurn) * kTurn, DType::float32);
  }
  return apply_all(kRotate, {call[0], cos(angles), sin(angles)}, {call.attributes.flag(0)});
}

enum CacheInput : std::uint8_t { kFresh, kStarts, kLength, kPast };

Shape cache_shape(const Operands& operands) {
  Shape shape = operands.shape(kFresh);
  const Shape past = operands.has(kPast) ? operands.shape(kPast) : shape;
  if (shape.size() != 4 || past.size() != 4 || differ(shape[0], past[0]) ||
      differ(shape[1], past[1]) || differ(shape[3], past[3]) ||
      differ(product(operands.shape(kStarts)), shape[0])) {
    fail(ErrorCode::shape_mismatch, "entries {} and starts {} do not fit the cache {}",
         {shape, operands.shape(kStarts), past});
  }
  shape[2] = max(rules::single_integer(operands, kLength), operands.has(kPast) ? past[2] : Dim(0));
  return shape;
}

Tensor run_extend_cache(const Call& call) {
  const Index count = call[kFresh].shape()[2];
  const Index past_length = call.has(kPast) ? call[kPast].shape()[2] : 0;
  const Tensor zero = Tensor::scalar(0, call.dtype);
  const std::vector<std::int64_t> starts = call[kStarts].to_vector<std::int64_t>();
  Tensor out = call.output();
  for (Index item = 0; item < call.shape[0]; ++item) {
    if (starts[item] < 0 || starts[item] > std::min(past_length, call.shape[2] - count)) {
      fail(ErrorCode::index_out_of_range,
           "{} entries cannot follow the first {} of a cache that grows from {} to {}",
           {count, starts[item], past_length, call.shape[2]});
    }
    const auto start = static_cast<Index>(starts[item]);
    const auto part = [&](const Tensor& x, Index first, Index length) {
      return views::narrow(views::narrow(x, 0, item, 1), 2, first, length);
    };
    if (start > 0) part(call[kPast], 0, start).as(call.dtype).copy_to(part(out, 0, start));
    part(call[kFresh], 0, count).copy_to(part(out, start, count));
    const Tensor unused = part(out, start + count, call.shape[2] - start - count);
    views::broadcast(zero, unused.shape()).copy_to(unused);
  }
  return out;
}

}  // namespace

constexpr Op kRotate{.name = "rotate",
                     .required_inputs = 3,
                     .max_inputs = 3,
                     .dtype = rules::first_floating,
                     .shape = rotated_shape,
                     .run = run_rotate,
                     .decompose = rotated};
constexpr Op kRotary =
    composite<rotary_embedding>("rotary", 1, 2, rules::first_floating, rules::first_shape);
constexpr Op kExtendCache{.name = "extendCache",
                          .required_inputs = 3,
                          .max_inputs = 4,
                          .dtype = rules::first_dtype,
                          .shape = cache_shape,
                          .run = run_extend_cache};

Family sequence_family() {
  static constexpr std::array kOps{&kRotate, &kRotary, &kExtendCache};
  return kOps;
}

}  // namespace fourlane::ops
