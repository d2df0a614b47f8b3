#include "graph/inspection.h"

#include <cmath>

#include "graph/model.h"
#include "ops/attention.h"
#include "ops/convolution.h"
#include "ops/integer_products.h"
#include "ops/matmul.h"

namespace fourlane::graph {
namespace {

double size_from_end(const Tensor& tensor, int place) {
  return static_cast<double>(tensor.shape()[tensor.rank() - place]);
}

/// The elements of one filter.
double filter_size(const Tensor& filters) {
  return static_cast<double>(filters.size()) /
         static_cast<double>(std::max<Index>(filters.shape()[0], 1));
}

/// Counts what the plain algorithm does, so a kernel that skips work can pass the limit.
double multiply_adds(const Op* op, Inputs inputs, const Tensor& result) {
  if (op == nullptr || result.size() == 0) return 0;
  const auto outputs = static_cast<double>(result.size());
  if (op == &ops::kConv || op == &ops::kIntegerConv) return outputs * filter_size(*inputs[1]);
  if (op == &ops::kConvTranspose)
    return static_cast<double>(inputs[0]->size()) * filter_size(*inputs[1]);
  if (op == &ops::kAttention) {
    const double scores = outputs / size_from_end(result, 1) * size_from_end(*inputs[1], 2);
    return scores * (size_from_end(*inputs[0], 1) + size_from_end(result, 1));
  }
  if (op == &ops::kMatmul || op == &ops::kLinear || op == &ops::kIntegerLinear)
    return outputs * size_from_end(*inputs[0], 1);
  return 0;
}

bool holds_nan(const Tensor& tensor) {
  if (!tensor || !is_floating(tensor.dtype()) || tensor.layout() != Layout::strided) return false;
  const Tensor values = tensor.dense(DType::float32);
  return std::any_of(values.data<float>(), values.data<float>() + values.size(),
                     [](float value) { return std::isnan(value); });
}

}  // namespace

void Profiler::after_node(const Node& node, Inputs inputs, const Tensor& result) {
  Event event{&node, start_, now_milliseconds(), {}, result.shape(), 0};
  event.operations = 2 * multiply_adds(node.op, inputs, result);
  for (const Tensor* input : inputs) {
    if (input != nullptr) event.input_shapes.push_back(input->shape());
  }
  events_.push_back(std::move(event));
}

void NanCheck::after_node(const Node& node, Inputs /*inputs*/, const Tensor& result) {
  if (holds_nan(result)) {
    fail(ErrorCode::invalid_argument, "{} gave the first NaN of the run, in a result of shape {}",
         {kernel_name(node), result.shape()});
  }
}

}  // namespace fourlane::graph
