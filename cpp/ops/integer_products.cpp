#include "ops/integer_products.h"

#include <optional>

#include "kernels/gemm.h"
#include "kernels/integer.h"
#include "kernels/strided.h"
#include "ops/arithmetic.h"
#include "ops/convolution.h"
#include "ops/creation.h"
#include "ops/matmul.h"
#include "ops/packing.h"
#include "ops/padding.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane::ops {
namespace {

using kernels::Word;

DType product_dtype(const Operands& operands) {
  for (const int input : {kLeft, kRight}) {
    const DType dtype = operands.dtype(input);
    if (dtype != DType::int8 && dtype != DType::uint8)
      fail(ErrorCode::dtype_mismatch, "takes int8 and uint8, not {}", {dtype});
    if (operands.has(kLeftZero + input) && operands.dtype(kLeftZero + input) != dtype) {
      fail(ErrorCode::dtype_mismatch, "the zero point of {} cannot be {}",
           {dtype, operands.dtype(kLeftZero + input)});
    }
  }
  return operands.has(kProductScale) ? DType::float32 : DType::int32;
}

/// [columns, taps, channels] as int8, with the channels padded to whole words.
Tensor pack_words(const Tensor& weight, DType dtype, const Dims& shape) {
  const Index per_word = kernels::elements_per_word();
  const Index columns = weight.shape()[0];
  const Tensor padded =
      pad(weight, {0, 0, 0}, {0, 0, round_up(weight.shape()[2], per_word) - weight.shape()[2]})
          .dense();
  const Index depth = product(padded.shape(), 1) / per_word;
  const kernels::WeightGeometry geometry = kernels::integer_geometry(depth, columns);
  // The sums of the columns follow the panels.
  const Index sums_start = geometry.slabs * geometry.slab_bytes;
  Storage storage =
      allocate({checked_axis_size(std::int64_t{sums_start} + std::int64_t{columns} * 4)}, 1);
  kernels::pack_integer_weight(padded.data<std::int8_t>(), depth, columns, storage.data(),
                               reinterpret_cast<std::int32_t*>(storage.data() + sums_start));
  Dims strides{geometry.slab_bytes, geometry.panel_bytes};
  while (strides.size() < shape.size()) strides.push_back(0);
  return {std::move(storage), dtype, shape, strides, 0, Layout::integer_panels};
}

/// The left operand as words, with `zero` its zero point in that form.
struct Words {
  Tensor tensor;
  int zero;

  Words(const Tensor& x, int zero_point)
      : zero(zero_point - kernels::word_offset(x.dtype(), zero_point)) {
    const Tensor bytes = x.dense();
    Dims shape = bytes.shape();
    const Index length =
        std::exchange(shape.back(), divide_up(shape.back(), kernels::elements_per_word()));
    if (zero == zero_point && length == shape.back() * 4 && bytes.offset() % 4 == 0) {
      tensor = {bytes.storage(), DType::int32, shape, dense_strides(shape), bytes.offset() / 4};
      return;
    }
    tensor = Tensor::empty(DType::int32, shape);
    kernels::to_words(x.dtype(), bytes.data(), product(shape, 0, shape.size() - 1), length,
                      zero_point - zero, tensor.data<Word>());
  }
};

struct WeightShape {
  Index columns, taps, channels;
};

/// Completes `problem`, whose left operand is set, and runs it.
void multiply(const Call& call, kernels::Gemm<Word> problem, int left_zero, WeightShape shape,
              const kernels::Epilogue<float>& epilogue, const Tensor& out) {
  const Index columns = shape.columns;
  const auto run = [&](const Tensor& weight, Index width, Word* sums,
                       const kernels::RowFinisher<Word>* finish) {
    problem.columns = problem.c_stride = width;
    problem.depth = shape.taps * divide_up(shape.channels, kernels::elements_per_word());
    problem.b = {weight.data(), weight.strides()[0], weight.strides()[1]};
    problem.b_layout = Layout::integer_panels;
    problem.c = sums;
    problem.finish = finish;
    kernels::gemm(problem);
  };
  const Tensor weight =
      call[kRight].layout() == Layout::strided ? pack_integer_weight(call[kRight]) : call[kRight];
  const auto* column_sums =
      reinterpret_cast<const std::int32_t*>(weight.storage().data() + weight.storage().size()) -
      columns;

  const Tensor given_zeros =
      call.has(kRightZero) ? call[kRightZero].dense(DType::int32) : Tensor::from({0}, {});
  const Tensor terms = Tensor::empty(DType::int32, {2, columns});
  auto* column_terms = terms.data<std::int32_t>();
  std::int32_t* zeros = column_terms + columns;
  const auto* given = given_zeros.data<std::int32_t>();
  const Index step = given_zeros.size() > 1 ? 1 : 0;
  const int shift = weight.dtype() == DType::uint8 ? 128 : 0;
  const auto depth = static_cast<std::int32_t>(shape.taps * shape.channels);
  std::int32_t any_zero = 0;
  for (Index column = 0; column < columns; ++column) {
    any_zero |= zeros[column] = given[column * step] - shift;
    column_terms[column] = left_zero * (depth * zeros[column] - column_sums[column]);
  }
  Tensor row_sums;
  if (any_zero != 0) {
    row_sums = Tensor::empty(DType::int32, {problem.rows});
    run(pack_words(ones({1, shape.taps, shape.channels}, DType::int8), DType::int8, {depth, 1}), 1,
        row_sums.data<Word>(), nullptr);
  }

  const Tensor scales =
      call.has(kProductScale) ? per_column(call[kProductScale], columns, DType::float32) : Tensor();
  const kernels::Rescaling rescaling{column_terms,
                                     row_sums ? row_sums.data<std::int32_t>() : nullptr, zeros,
                                     scales ? scales.data<float>() : nullptr, epilogue.bias};
  const auto finish_row = [&](Word* sums, Index row, Index column, Index count) {
    rescaling.apply(sums, row, column, count);
    epilogue.finish(reinterpret_cast<float*>(sums), row * columns + column, count);
  };
  const kernels::RowFinisher<Word> finish(finish_row);
  run(weight, columns, out.data<Word>(), &finish);
}

/// An operand less its zero point, as floats that are wide enough for exact sums of `depth` terms.
/// A vector of zero points runs along `axis`, counted from the end.
Tensor centered(const Call& call, int input, Index depth, int axis) {
  constexpr Index kMaxExactDepth = (1 << 24) / (255 * 255);
  const DType dtype = depth <= kMaxExactDepth ? DType::float32 : DType::float64;
  if (!call.has(kLeftZero + input)) return cast(call[input], dtype);
  const Tensor& zero = call[kLeftZero + input];
  Dims shape = zero.size() == 1 ? Dims{} : zero.shape();
  for (int later = 1; zero.rank() == 1 && zero.size() > 1 && later < -axis; ++later)
    shape.push_back(1);
  return call[input] - cast(reshape(zero, shape), dtype);
}

Tensor finish_sums(const Call& call, const Tensor& sums, int field, int axis) {
  if (!call.has(kProductScale)) return cast(sums, DType::int32);
  Dims shape = call[kProductScale].size() == 1 ? Dims{} : call[kProductScale].shape();
  for (int later = axis + 1; later < sums.rank(); ++later) shape.push_back(1);
  return cast(FusedOutput(call, field)
                  .apply_to(cast(sums, DType::float32) * reshape(call[kProductScale], shape), axis),
              call.dtype);
}

bool has_plain_zero_points(const Call& call, Index columns) {
  return (!call.has(kLeftZero) || call[kLeftZero].size() == 1) &&
         (!call.has(kRightZero) || call[kRightZero].size() == 1 ||
          call[kRightZero].size() == columns);
}

int left_zero_point(const Call& call) {
  return call.has(kLeftZero) ? call[kLeftZero].item<std::int32_t>() : 0;
}

/// Runs the op again without the parts that its kernel could not take, and adds those by ops.
Tensor finish_apart(const Call& call, int field, int axis) {
  std::vector<const Tensor*> inputs(call.inputs.begin(), call.inputs.end());
  inputs.resize(kProductScale);
  inputs[kBias] = inputs[kResidual] = nullptr;
  Attributes attributes;
  for (int kept = 0; kept < field; ++kept) attributes.append(call.attributes.field(kept));
  return finish_sums(call, fourlane::apply(call.op, inputs, attributes), field, axis);
}

Tensor decompose_linear(const Call& call) {
  const Index depth = call[kLeft].shape().back();
  const Tensor sums = matmul(centered(call, kLeft, depth, -2), centered(call, kRight, depth, -1));
  return finish_sums(call, sums, 0, sums.rank() - 1);
}

Tensor run_linear(const Call& call) {
  const Tensor& weight = call[kRight];
  const Index columns = weight.shape().back();
  if (weight.rank() != 2 || weight.size() == 0 || !has_plain_zero_points(call, columns)) {
    if (weight.layout() != Layout::strided)
      fail(ErrorCode::shape_mismatch, "the zero points do not fit {} x {}",
           {call[kLeft].shape(), weight.shape()});
    return decompose_linear(call);
  }
  Dims shape = call[kLeft].shape();
  shape.back() = columns;
  const int axis = shape.size() - 1;
  FusedOutput output(call, 0);
  if (!output.fits(shape, axis)) return finish_apart(call, 0, axis);
  const Words words(call[kLeft], left_zero_point(call));
  Tensor out = call.output();
  multiply(call,
           {.rows = product(shape, 0, axis),
            .a = words.tensor.data<Word>(),
            .a_stride = words.tensor.shape().back()},
           words.zero, {columns, 1, weight.shape()[0]}, output.epilogue<float>(axis), out);
  return out;
}

Tensor decompose_conv(const Call& call) {
  const Index depth = product(call[kRight].shape(), 1);
  const Window window = Window::from(call.attributes, call.shape.size());
  const Tensor sums =
      conv(centered(call, kLeft, depth, -1), centered(call, kRight, depth, -call.shape.size()), {},
           window, call.attributes.integer(kConvGroups));
  return finish_sums(call, sums, kConvActivation, 1);
}

Tensor run_conv(const Call& call) {
  const Tensor& filters = call[kRight];
  if (!has_plain_zero_points(call, filters.shape()[0]))
    fail(ErrorCode::shape_mismatch, "the zero points do not fit the filters {}", {filters.shape()});
  if (filters.size() == 0 ||
      !suits_integer_kernel(filters.shape(), call.attributes.integer(kConvGroups)))
    return decompose_conv(call);
  const Dims shape = plain_conv_shape(call);
  FusedOutput output(call, kConvActivation);
  if (!output.fits(shape, 1)) return finish_apart(call, kConvActivation, 1);

  Window window =
      conv_window(call.attributes, to_shape(filters.shape())).fitted_to(call[kLeft].shape());
  const int zero_point = left_zero_point(call);
  const Words words(Windows::pad_for(call[kLeft], call[kLeft].dtype(), zero_point, window, shape),
                    zero_point);
  window.before = Dims::filled(window.before.size(), 0);
  const Windows windows(channels_first(words.tensor), DType::int32, 0, window, shape,
                        words.tensor.shape().back(), true);
  Tensor out = empty_image(call.dtype, shape);
  const std::optional<Index> row_stride = windows.row_stride();
  multiply(call,
           {.rows = product(windows.patches.shape),
            .a = windows.padded.data<Word>(),
            .a_stride = row_stride.value_or(0),
            .patches = row_stride ? nullptr : &windows.patches},
           words.zero, {filters.shape()[0], product(filters.shape(), 2), filters.shape()[1]},
           output.epilogue<float>(1), out);
  return out;
}

}  // namespace

bool suits_integer_kernel(const Dims& filters, int groups) {
  constexpr Index kMinChannels = 4;
  constexpr Index kMinDepth = 32;
  return groups == 1 && filters.size() > 2 &&
         (filters[1] >= kMinChannels || product(filters, 1) >= kMinDepth);
}

Tensor pack_integer_weight(const Tensor& weight) {
  const Dims& shape = weight.shape();
  const Tensor columns_first =
      weight.rank() == 2 ? views::move_axis(weight, 1, 0) : channels_last(weight);
  const Dims split = weight.rank() == 2 ? Dims{shape[1], 1, shape[0]}
                                        : Dims{shape[0], product(shape, 2), shape[1]};
  return pack_words(views::reshape(to_signed(columns_first), split), weight.dtype(), shape);
}

constexpr Op kIntegerLinear{
    .name = "integerLinear",
    .required_inputs = 2,
    .max_inputs = 7,
    .dtype = product_dtype,
    .shape = [](const Operands& operands) { return kLinear.shape(operands); },
    .run = run_linear,
    .decompose = decompose_linear,
    .packable_input = kRight};

constexpr Op kIntegerConv{.name = "integerConv",
                          .required_inputs = 2,
                          .max_inputs = 7,
                          .dtype = product_dtype,
                          .shape = [](const Operands& operands) { return kConv.shape(operands); },
                          .run = run_conv,
                          .decompose = decompose_conv,
                          .packable_input = kRight};

Family integer_product_family() {
  static constexpr std::array kOps{&kIntegerLinear, &kIntegerConv};
  return kOps;
}

}  // namespace fourlane::ops
