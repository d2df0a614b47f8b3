#include "ops/matmul.h"

#include "kernels/gemm.h"
#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/fused_output.h"
#include "ops/indexing.h"
#include "ops/reduction.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

Shape product_shape(const Shape& a, const Shape& b) {
  if (a.empty() || b.empty())
    fail(ErrorCode::shape_mismatch, "operands need at least one axis: {} x {}", {a, b});
  if (differ(a.back(), b.back(b.size() > 1 ? 1 : 0))) {
    fail(ErrorCode::shape_mismatch, "inner sizes differ: {} x {}", {a, b});
  }
  Shape shape = rules::broadcast_shapes(a.first(a.size() - 2), b.first(b.size() - 2));
  if (a.size() > 1) shape.push_back(a.back(1));
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

Shape linear_shape(const Operands& operands) {
  Shape shape = product_shape(operands.shape(kLeft), operands.shape(kRight));
  for (const int input : {kBias, kResidual}) {
    if (operands.has(input)) shape = rules::broadcast_shapes(shape, operands.shape(input));
  }
  return shape;
}

const Op* activation_of(const Attributes& attributes) {
  return FusedOutput::activation_in(attributes, 0);
}

DType linear_dtype(const Operands& operands) {
  return activation_of(operands.attributes) != nullptr ? rules::floating(operands)
                                                       : rules::promoted(operands);
}

/// Both operands as matrices in `dtype`, arranged for the kernel.
struct Factors {
  Tensor a, b;
  Dims batch;

  Factors(const Tensor& left, const Tensor& right, DType dtype)
      : a(left.as(dtype)), b(right.layout() == Layout::strided ? right.as(dtype) : right) {
    if (a.rank() == 1) a = views::reshape(a, {1, a.size()});
    if (b.rank() == 1) b = views::reshape(b, {b.size(), 1});
    if ((a.shape().back() > 1 && a.strides().back() != 1) || is_block_format(b.layout()))
      a = a.dense();
    if (b.rank() == 2) {
      // One tall product uses b once, where a batch would use it again for each item.
      Tensor rows = views::try_reshape(a, {product(a.shape(), 0, a.rank() - 1), a.shape().back()});
      if (rows) a = std::move(rows);
    }
    constexpr Index kThin = 3;
    if (b.layout() == Layout::strided && b.shape().back() <= kThin && b.strides().back(1) != 1) {
      const int last = b.rank() - 1;
      b = views::move_axis(views::move_axis(b, last, last - 1).copy(), last, last - 1);
    }
    batch = to_dims(rules::broadcast_shapes(to_shape(batch_of(a)), to_shape(batch_of(b))));
  }

  static Dims batch_of(const Tensor& x) { return x.shape().first(x.rank() - 2); }

  Dims batch_strides(const Tensor& x) const {
    return views::broadcast_strides(x.view(batch_of(x), x.strides().first(x.rank() - 2)), batch);
  }
};

template <class T>
Tensor multiply(const Call& call) {
  constexpr DType kType = dtype_of<T>();
  const Factors factors(call[kLeft], call[kRight], kType);
  const auto& [a, b, batch] = factors;
  FusedOutput output(call, 0);
  Tensor out = Tensor::empty(kType, call.shape);
  const kernels::Gemm<T> problem{.rows = a.shape().back(1),
                                 .columns = b.shape().back(),
                                 .depth = a.shape().back(),
                                 .a = a.data<T>(),
                                 .a_stride = a.strides().back(1),
                                 .b = {b.data(), b.strides().back(1), b.strides().back()},
                                 .b_layout = b.layout(),
                                 .c = out.data<T>(),
                                 .c_stride = b.shape().back(),
                                 .epilogue = output.epilogue<T>(call.shape.size() - 1)};
  kernels::gemm(problem, {batch, factors.batch_strides(a), factors.batch_strides(b)});
  return out;
}

/// Whether every partial sum of a product of integers is exact in float64, which is several times
/// as fast to multiply in.
bool fits_float64(const Tensor& a, const Tensor& b) {
  const auto magnitude = [](const Tensor& x) {
    const Tensor all = reshape(x, {-1});
    return std::max(max(all, {0}).item<double>(), -min(all, {0}).item<double>());
  };
  return magnitude(a) * magnitude(b) * static_cast<double>(a.shape().back()) < 0x1p52;
}

Tensor multiply_integers(const Call& call) {
  check_shape(call.shape, sizeof(std::int64_t));
  // A product that is small, or uses each value only a few times, does not repay the conversions.
  const double work =
      static_cast<double>(product(call.shape)) * static_cast<double>(call[kLeft].shape().back());
  const double values =
      static_cast<double>(call[kLeft].size()) + static_cast<double>(call[kRight].size());
  if (call.inputs.size() > 2 || work < 4 * values + 16384 ||
      !fits_float64(call[kLeft], call[kRight]))
    return multiply<std::int64_t>(call);
  return multiply<double>(call).as(DType::int64);
}

Tensor run_product(const Call& call) {
  if (call[kRight].layout() != Layout::strided && compute_type(call.dtype) != DType::float32) {
    fail(ErrorCode::dtype_mismatch, "a packed weight cannot give {}", {call.dtype});
  }
  if (call.dtype == DType::float64) return multiply<double>(call);
  return (is_floating(call.dtype) ? multiply<float>(call) : multiply_integers(call)).as(call.dtype);
}

Tensor run_matmul(const Call& call) {
  // A transposed matrix times a vector is the vector times the matrix, which needs no copy.
  const Tensor& a = call[kLeft];
  const Tensor& b = call[kRight];
  const bool is_column =
      b.layout() == Layout::strided && (b.rank() == 1 || (b.rank() == 2 && b.shape()[1] == 1));
  if (a.rank() == 2 && is_column && a.strides()[0] == 1 && a.strides()[1] > 1 && a.shape()[0] > 1) {
    return views::reshape(matmul(views::reshape(b, {b.size()}), views::move_axis(a, 0, 1)),
                          call.shape);
  }
  return run_product(call);
}

Tensor decompose_linear(const Call& call) {
  return cast(FusedOutput(call, 0).apply_to(matmul(call[kLeft], call[kRight]), kMaxRank),
              call.dtype);
}

Tensor run_linear(const Call& call) {
  const bool fits_kernel =
      call[kRight].rank() > 1 && FusedOutput(call, 0).fits(call.shape, call.shape.size() - 1) &&
      product_shape(to_shape(call[kLeft].shape()), to_shape(call[kRight].shape())) ==
          to_shape(call.shape);
  return fits_kernel ? run_product(call) : decompose_linear(call);
}

Tensor product_gradient(const Tensor& left, const Tensor& right, Tensor cotangent, int input) {
  const Tensor a = left.rank() == 1 ? unsqueeze(left, {0}) : left;
  const Tensor b = right.rank() == 1 ? unsqueeze(right, {1}) : right;
  if (right.rank() == 1) cotangent = unsqueeze(cotangent, {-1});
  if (left.rank() == 1) cotangent = unsqueeze(cotangent, {-2});
  if (input == kLeft) return matmul(cotangent, swap_axes(b, -1, -2));
  const auto as_rows = [&](const Tensor& x) {
    return b.rank() == 2 && x.rank() > 2
               ? reshape(x, {product(x.shape(), 0, x.rank() - 1), x.shape().back()})
               : x;
  };
  // A weight that is used transposed gets a gradient that lies in memory as the weight does.
  const bool is_transposed = b.strides().back(1) == 1 && b.strides().back() > 1;
  const Tensor gradient =
      is_transposed ? swap_axes(matmul(swap_axes(as_rows(cotangent), -1, -2), as_rows(a)), -1, -2)
                    : matmul(swap_axes(as_rows(a), -1, -2), as_rows(cotangent));
  return right.rank() == 1 ? squeeze(gradient, {-1}) : gradient;
}

Tensor linear_gradient(const Backward& b) {
  if (activation_of(b.attributes) != nullptr)
    fail(ErrorCode::unsupported, "a fused activation has no gradient");
  if (b.input >= kBias) return b.cotangent;
  const Dims shape =
      to_dims(product_shape(to_shape(b[kLeft].shape()), to_shape(b[kRight].shape())));
  return product_gradient(b[kLeft], b[kRight], sum_to_shape(b.cotangent, shape), b.input);
}

constexpr int kIndices = 2;

Tensor decompose_gather(const Call& call) {
  return gather(matmul(call[kLeft], call[kRight]), call[kIndices], -1);
}

/// Multiplies only by the span of columns that the indices reach.
Tensor run_gather(const Call& call) {
  const Tensor& indices = call[kIndices];
  if (indices.size() == 0 || call[kRight].rank() < 2 || !is_signed_integer(indices.dtype()))
    return decompose_gather(call);
  Tensor distinct = indices;
  for (int axis = 0; axis < indices.rank(); ++axis) {
    if (indices.strides()[axis] == 0) distinct = views::narrow(distinct, axis, 0, 1);
  }
  const Tensor list = reshape(distinct, {-1});
  const auto first = min(list, {0}).item<std::int64_t>();
  const auto last = max(list, {0}).item<std::int64_t>();
  if (first < 0 || last >= call[kRight].shape().back()) return decompose_gather(call);
  return gather(matmul(call[kLeft], slice(call[kRight], -1, first, last + 1)),
                expand(distinct - static_cast<double>(first), indices.shape()), -1);
}

}  // namespace

constexpr Op kGatherProduct{
    .name = "gatherProduct",
    .required_inputs = 3,
    .max_inputs = 3,
    .dtype =
        [](const Operands& operands) {
          return promote(operands.dtype(kLeft), operands.dtype(kRight));
        },
    .shape = [](const Operands& operands) { return operands.shape(kIndices); },
    .run = run_gather,
    .decompose = decompose_gather};

constexpr Op kMatmul{.name = "matmul",
                     .required_inputs = 2,
                     .max_inputs = 2,
                     .dtype = rules::promoted,
                     .shape = linear_shape,
                     .run = run_matmul,
                     .gradient = linear_gradient,
                     .packable_input = kRight};

constexpr Op kLinear{.name = "linear",
                     .required_inputs = 2,
                     .max_inputs = 4,
                     .dtype = linear_dtype,
                     .shape = linear_shape,
                     .run = run_linear,
                     .decompose = decompose_linear,
                     .gradient = linear_gradient,
                     .packable_input = kRight};

Family matmul_family() {
  static constexpr std::array kOps{&kMatmul, &kLinear, &kGatherProduct};
  return kOps;
}

}  // namespace fourlane::ops
