// Copies, elementwise ops and reductions on random views, against scalar loops.

#include "kernels/strided.h"
#include "support.h"
#include "tensor/views.h"

namespace fourlane::testing {
namespace {

class RandomViews {
 public:
  Index below(Index limit) { return static_cast<Index>(generator_() % limit); }

  Dims shape() {
    constexpr std::array<Index, 9> kSizes{1, 2, 3, 4, 5, 9, 33, 100, 1100};
    Dims result;
    for (Index axes = below(5); axes > 0; --axes) {
      const Index size = kSizes[below(kSizes.size())];
      result.push_back(product(result) * size > 30'000 ? 2 : size);
    }
    return result;
  }

  /// Small whole numbers, in a view that may be permuted, stepped, reversed and broadcast.
  Tensor view(const Dims& shape, DType dtype) {
    Dims order;
    for (int axis = 0; axis < shape.size(); ++axis)
      order.insert(below(2) == 0 ? axis : static_cast<int>(below(axis + 1)), axis);
    Dims stored = shape;
    Dims steps = shape;
    for (int axis = 0; axis < shape.size(); ++axis) {
      steps[axis] = std::array<Index, 7>{1, 1, 1, 1, 2, -1, 0}[below(7)];
      stored[static_cast<int>(order[axis])] =
          std::max<Index>(shape[axis] * std::abs(steps[axis]), 1);
    }
    const Tensor values = mul(random(stored, generator_()), Tensor::scalar(11, DType::float32));
    Tensor x = views::permute(cast(cast(values, DType::int32), dtype), order);
    for (int axis = 0; axis < shape.size(); ++axis)
      x = views::narrow(x, axis, steps[axis] < 0 ? shape[axis] - 1 : 0, shape[axis], steps[axis]);
    return x;
  }

  DType dtype() {
    return std::array{DType::float32, DType::float32, DType::float64,
                      DType::int8,    DType::int16,   DType::int64}[below(6)];
  }

 private:
  std::minstd_rand generator_{1};  // NOLINT(cert-msc51-cpp)
};

/// Reads one element through the strides alone.
double element(const Tensor& x, Index index) {
  const Index offset = kernels::offset_of(index, x.shape(), x.strides());
  switch (x.dtype()) {
    case DType::float32: return x.data<float>()[offset];
    case DType::float64: return x.data<double>()[offset];
    case DType::int8: return x.data<std::int8_t>()[offset];
    case DType::int16: return x.data<std::int16_t>()[offset];
    default: return static_cast<double>(x.data<std::int64_t>()[offset]);
  }
}

TEST(Strided, CopiesAndReshapesKeepRowMajorOrder) {
  RandomViews views;
  for (int trial = 0; trial < 300; ++trial) {
    const Tensor x = views.view(views.shape(), views.dtype());
    const Index rows = product(x.shape(), 0, static_cast<int>(views.below(3)));
    for (const Tensor& y : {x.copy(), cast(x, DType::float64), reshape(x, {rows, 1, -1})}) {
      for (Index i = 0; i < x.size(); ++i)
        ASSERT_EQ(element(y, i), element(x, i)) << text_of(x.shape()) << text_of(x.strides());
    }
  }
}

TEST(Strided, ElementwiseOpsReadAnyView) {
  RandomViews views;
  for (int trial = 0; trial < 300; ++trial) {
    const Dims shape = views.shape();
    const Tensor a = views.view(shape, views.dtype());
    const Tensor b = views.view(shape, views.dtype());
    const Tensor difference = sub(a, b);
    const Tensor smaller = where(lt(a, b), a, b);
    for (Index i = 0; i < a.size(); ++i) {
      ASSERT_EQ(element(difference, i), element(a, i) - element(b, i)) << text_of(shape);
      ASSERT_EQ(element(smaller, i), std::min(element(a, i), element(b, i))) << text_of(shape);
    }
  }
}

TEST(Strided, ReductionsReadAnyView) {
  RandomViews views;
  for (int trial = 0; trial < 300; ++trial) {
    const Tensor x = views.view(views.shape(), views.dtype());
    Dims axes;
    Dims kept = x.shape();
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (views.below(2) == 0) continue;
      axes.push_back(axis);
      kept[axis] = 1;
    }
    Dims strides = dense_strides(kept);
    for (const Index axis : axes) strides[static_cast<int>(axis)] = 0;
    std::vector<double> sums(product(kept));
    std::vector<double> peaks(sums.size(), -100);
    std::vector<double> seen(sums.size());
    std::vector<double> positions(sums.size());
    for (Index i = 0; i < x.size(); ++i) {
      const Index target = kernels::offset_of(i, x.shape(), strides);
      sums[target] += element(x, i);
      if (element(x, i) > peaks[target]) positions[target] = seen[target];
      peaks[target] = std::max(peaks[target], element(x, i));
      ++seen[target];
    }
    ASSERT_EQ(sum(x, axes).to_vector<double>(), sums) << text_of(x.shape()) << text_of(axes);
    ASSERT_EQ(max(x, axes, true).to_vector<double>(), peaks);
    ASSERT_EQ(argmax(x, axes).to_vector<double>(), positions);
  }
}

}  // namespace
}  // namespace fourlane::testing
