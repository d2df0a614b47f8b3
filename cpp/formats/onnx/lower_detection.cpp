// Operators on the boxes of object detectors.

#include <cmath>

#include "formats/onnx/idioms.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/sorting.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

/// Each box is its two lower bounds and then its two upper ones.
float overlap(const float* a, const float* b) {
  const auto shared = [&](int axis) {
    return std::max(std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]), 0.0F);
  };
  const auto area = [](const float* box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const float both = shared(0) * shared(1);
  return both > 0 ? both / (area(a) + area(b) - both) : 0;
}

Tensor bounds_of(const Tensor& boxes, bool are_centred) {
  const Tensor first = slice(boxes, 2, 0, 2);
  const Tensor second = slice(boxes, 2, 2, 4);
  return are_centred ? concat({first - second / 2, first + second / 2}, 2)
                     : concat({minimum(first, second), maximum(first, second)}, 2);
}

/// (boxes, scores, most per class?, greatest overlap?, least score?) gives a vector of triples of
/// image, class and box. Attribute: whether a box is a centre and a size.
Tensor suppress_overlaps(const Call& call) {
  const TensorOperands operands(call.inputs, call.attributes);
  const Dims shape = to_dims(shape_with_rank(operands, 1, 3));
  require_shape(operands, 0, {shape[0], shape[2], 4});
  const auto has = [&](int input) { return call.has(input) && call[input].size() > 0; };
  const std::int64_t limit = has(2) ? call[2].item<std::int64_t>() : 0;
  const float greatest_overlap = has(3) ? call[3].item<float>() : 0;
  const Tensor bounds =
      bounds_of(call[0].as(DType::float32), call.attributes.flag(0)).dense(DType::float32);
  const Tensor scores = reshape(call[1], {shape[0] * shape[1], shape[2]});
  std::vector<std::int64_t> triples;
  for (Index row = 0; row < scores.shape()[0]; ++row) {
    const Tensor own = select(scores, 0, row);
    const Tensor candidates = has(4) ? select(nonzero(gt(own, call[4])), 0, 0) : arange(shape[2]);
    const Tensor order = take(candidates, argsort(take(own, candidates), 0, true));
    const float* boxes = bounds.data<float>() + row / shape[1] * shape[2] * 4;
    std::vector<const float*> kept;
    for (const std::int64_t box : order.to_vector<std::int64_t>()) {
      if (std::ssize(kept) >= limit) break;
      const auto hides = [&](const float* better) {
        return overlap(boxes + box * 4, better) > greatest_overlap;
      };
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(boxes + box * 4);
      triples.insert(triples.end(), {row / shape[1], row % shape[1], box});
    }
  }
  return Tensor::integers(triples);
}

constexpr Op kSuppressOverlaps =
    private_op("nonMaxSuppression", 2, 5, rules::int64, nullptr, suppress_overlaps);

void lower_non_max_suppression(NodeImport& node) {
  Value* triples =
      node.apply(kSuppressOverlaps, node.inputs(), {node.integer("center_point_box", 0) != 0});
  node.out(node.apply(kReshape, {triples, node.integers({-1, 3})}));
}

constexpr Lowering kTable[] = {
    {"NonMaxSuppression", lower_non_max_suppression},
};

}  // namespace

Lowerings detection_lowerings() { return kTable; }

}  // namespace fourlane::onnx
