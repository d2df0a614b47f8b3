// Layers of language models other than softmax attention, and n-gram counts.

#include "formats/onnx/idioms.h"
#include "formats/onnx/schema.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/convolution.h"
#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/padding.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

void lower_causal_conv(NodeImport& node) {
  Value* x = node.in(0);
  Value* filters = node.in(1);
  if (filters->rank() != 3 || !is_static(*filters->type.shape))
    fail(ErrorCode::unsupported, "the weight must have three axes of fixed size");
  const Dims shape = to_dims(*filters->type.shape);
  // With one position of padding, an empty input is not too short for the window.
  const Window window{.size = {shape[2]},
                      .dilations = {checked_axis_size(node.integer("dilation", 1))},
                      .after = {1}};
  Value* history = node.optional_in(3) != nullptr
                       ? node.apply(kConcat, {node.in(3), x}, {2})
                       : node.apply(kPad, {x, node.integers({0, 0, window.span(0) - 1}),
                                           node.integers({0, 0, 0})});
  Value* result = node.apply(kConv, {node.widen(history), node.widen(filters), node.optional_in(2)},
                             window.to_attributes({shape[0]}));
  result =
      node.apply(kSlice, {result, node.integers({0}), node.integers({-1}), node.integers({2})});
  if (choice(node, "activation", {"none", "silu", "swish"}) != 0)
    result = node.apply(kSilu, {result});
  node.out(node.like_input(result));
  node.out(
      node.apply(kSlice, {history, node.size(x, 2), node.size(history, 2), node.integers({2})}), 1);
}

enum ScanInput : std::uint8_t { kQueries, kKeys, kValues, kState, kDecays, kRates };

/// The state is [batch, key heads, values per key head, rows, columns], and the other inputs have
/// an axis of time after the batch. Gives, joined along the rows: the last state; each step's
/// readings; and, if the attribute says so, each step's state.
Tensor scan_linear_attention(const Call& call) {
  Tensor state = call[kState];
  std::vector<Tensor> parts(1);
  std::vector<Tensor> states;
  for (Index step = 0; step < call[kQueries].shape()[1]; ++step) {
    const auto now = [&](int input) { return select(call[input], 1, step); };
    if (call.has(kDecays)) state = state * swap_axes(now(kDecays), 3, 4);
    Tensor update = now(kValues);
    if (call.has(kRates)) update = (update - matmul(now(kKeys), state)) * now(kRates);
    state = multiply_add(swap_axes(now(kKeys), 3, 4), update, state);
    parts.push_back(matmul(now(kQueries), state));
    if (call.attributes.flag(0)) states.push_back(state);
  }
  parts[0] = state;
  parts.insert(parts.end(), states.begin(), states.end());
  return concat(parts, 3);
}

constexpr Op kScanLinearAttention =
    private_op("linearAttention", 4, 6, rules::first_dtype, nullptr, scan_linear_attention);

void lower_linear_attention(NodeImport& node) {
  const std::int64_t query_heads = checked_axis_size(required_integer(node, "q_num_heads"));
  const std::int64_t key_heads = checked_axis_size(required_integer(node, "kv_num_heads"));
  const std::int64_t given_heads = checked_axis_size(node.integer("v_num_heads", 0));
  const std::int64_t value_heads = given_heads > 0 ? given_heads : key_heads;
  if (key_heads < 1 || query_heads % key_heads != 0 || value_heads % key_heads != 0 ||
      (given_heads > 0 && query_heads != key_heads))
    fail(ErrorCode::invalid_model, "the numbers of heads do not fit each other");
  const int rule = choice(node, "update_rule", {"gated_delta", "gated", "delta", "linear"});
  if ((node.optional_in(kDecays) != nullptr) != (rule < 2) ||
      (node.optional_in(kRates) != nullptr) != (rule % 2 == 0))
    fail(ErrorCode::invalid_model, "decay and beta do not fit the update rule");
  node.attribute("chunk_size");  // Only a hint.

  const auto number = [&](std::int64_t value) { return node.integers({value}); };
  const auto times = [&](Value* size, std::int64_t factor) {
    return node.apply(kMul, {size, number(factor)});
  };
  const auto shaped = [&](Value* x, const std::vector<Value*>& sizes) {
    return node.apply(kReshape, {node.cast(x, DType::float32), node.apply(kConcat, sizes)});
  };
  const auto width = [&](Value* x, std::int64_t heads) {
    return node.apply(kTruncDiv, {node.size(x, 2), number(heads)});
  };
  Value* batch = node.size(node.in(0), 0);
  Value* steps = node.size(node.in(0), 1);
  const auto by_head = [&](Value* x, std::int64_t states, std::int64_t rows) {
    return shaped(x, {batch, steps, node.integers({key_heads, states, rows}),
                      width(x, key_heads * states * rows)});
  };
  const std::int64_t repeats = value_heads / key_heads;
  const std::int64_t readers = query_heads / key_heads;
  Value* rows = width(node.in(kKeys), key_heads);
  Value* columns = width(node.in(kValues), value_heads);
  Value* past = node.optional_in(kState);
  const DType state_type = (past != nullptr ? past : node.in(0))->type.dtype;
  Value* state_shape = node.apply(kConcat, {batch, number(value_heads), rows, columns});
  Value* decays = node.optional_in(kDecays);
  if (decays != nullptr) decays = node.apply(kExp, {by_head(decays, repeats, 1)});
  Value* rates = node.optional_in(kRates);
  if (rates != nullptr)
    rates = by_head(node.apply(kExpand, {rates, number(value_heads)}), repeats, 1);
  Value* all = node.apply(
      kScanLinearAttention,
      {by_head(node.in(kQueries), 1, readers), by_head(node.in(kKeys), 1, 1),
       by_head(node.in(kValues), repeats, 1),
       shaped(node.apply(kExpand, {past != nullptr ? past : node.number(0), state_shape}),
              {batch, node.integers({key_heads, repeats}), rows, columns}),
       decays, rates},
      {node.wants_output(2)});

  const auto part = [&](Value* begin, Value* end) {
    return node.apply(kSlice, {all, begin, end, number(3)});
  };
  const auto by_step = [&](Value* x, Value* count) {
    return node.apply(kTranspose, {shaped(x, {batch, number(value_heads), steps, count, columns})},
                      {Dims{0, 2, 1, 3, 4}});
  };
  Value* readings_end = node.apply(kAdd, {rows, times(steps, readers)});
  Value* readings = shaped(by_step(part(rows, readings_end), number(readers)),
                           {batch, steps, times(columns, value_heads * readers)});
  const double scale = node.real("scale", 0);
  Value* factor = scale != 0 ? number_like(node, readings, scale)
                             : node.apply(kRsqrt, {node.cast(rows, DType::float32)});
  node.out(node.like_input(node.apply(kMul, {readings, factor})));
  node.out(node.cast(shaped(part(number(0), rows), {state_shape}), state_type), 1);
  node.out(node.cast(by_step(part(readings_end, number(INT64_MAX)), rows), state_type), 2);
}

/// (rows, matrices, choices, biases?)
Shape grouped_shape(const Operands& operands) {
  const Shape matrices = shape_with_rank(operands, 1, 3);
  Shape shape = shape_with_rank(operands, 2, 2);
  require_shape(operands, 0, {shape[0], matrices[1]});
  if (operands.has(3)) require_shape(operands, 3, {matrices[0], matrices[2]});
  shape.push_back(matrices[2]);
  return shape;
}

Tensor multiply_grouped(const Call& call) {
  const Index groups = call[1].shape()[0];
  const Tensor choices = take(arange(groups), reshape(call[2], {call[2].size()}));
  Tensor out = zeros({choices.size(), call.shape[2]}, call.dtype);
  for (Index group = 0; group < groups; ++group) {
    const Tensor places = select(nonzero(eq(choices, group)), 0, 0);
    if (places.size() == 0) continue;
    Tensor rows =
        matmul(take(call[0], trunc_div(places, call.shape[1])), select(call[1], 0, group));
    if (call.has(3)) rows = rows + select(call[3], 0, group);
    const std::array<const Tensor*, 3> inputs{&out, &places, &rows};
    constexpr std::uint32_t kInPlace = 1;
    out = fourlane::apply(kPut, inputs, {}, kInPlace);
  }
  return reshape(out, call.shape);
}

constexpr Op kMultiplyGrouped =
    private_op("groupedMatMul", 3, 4, rules::first_dtype, grouped_shape, multiply_grouped);

void lower_grouped_matmul(NodeImport& node) {
  Value* matrices = node.in(1);
  if (node.integer("transB", 0) != 0)
    matrices = node.apply(kTranspose, {matrices}, {Dims{0, 2, 1}});
  node.out(node.apply(kMultiplyGrouped, {node.in(0), matrices, node.in(2), node.optional_in(3)}));
}

Shape counts_shape(const Operands& operands) {
  Shape shape = operands.shape(0);
  if (shape.size() != 1 && shape.size() != 2)
    fail(ErrorCode::shape_mismatch, "the input must have 1 or 2 axes, but is {}", {shape});
  shape.back() = shape_with_rank(operands, 1, 2)[0];
  return shape;
}

/// (tokens, grams [count, length]) gives how often each row holds each gram.
/// Attribute: how many tokens may be skipped between those of a gram.
Tensor count_grams(const Call& call) {
  const Tensor tokens = call[0].dense(DType::int64);
  const Tensor grams = call[1].dense(DType::int64);
  const Index width = tokens.shape().back();
  const Index length = grams.shape()[1];
  const Index skips = length > 1 ? std::min<Index>(call.attributes.integer(0), width) : 0;
  Tensor out = zeros(call.shape);
  for (Index i = 0; i < out.size(); ++i) {
    const auto* row = tokens.data<std::int64_t>() + i / call.shape.back() * width;
    const auto* gram = grams.data<std::int64_t>() + i % call.shape.back() * length;
    for (std::int64_t step = 1; step <= skips + 1; ++step) {
      for (Index start = 0; start + (length - 1) * step < width; ++start) {
        Index same = 0;
        while (same < length && row[start + same * step] == gram[same]) ++same;
        if (same == length) ++out.data<float>()[i];
      }
    }
  }
  return out;
}

constexpr Op kCountGrams = private_op(
    "countGrams", 2, 2, [](const Operands&) { return DType::float32; }, counts_shape, count_grams);

void lower_tf_idf(NodeImport& node) {
  if (node.attribute("pool_strings") != nullptr)
    fail(ErrorCode::unsupported, "string tensors are not supported");
  const auto integers = [&](const char* name) {
    return node.required_attribute(name).integers(AttributeProto::integers);
  };
  const Tensor pool = Tensor::integers(integers("pool_int64s"));
  const Tensor places = Tensor::integers(integers("ngram_indexes"));
  std::vector<std::int64_t> starts = integers("ngram_counts");
  starts.push_back(pool.size());
  const std::int64_t shortest = required_integer(node, "min_gram_length");
  const std::int64_t longest = required_integer(node, "max_gram_length");
  const std::int64_t skips = required_integer(node, "max_skip_count");
  Value* x = node.in(0);
  Value* shape =
      node.apply(kConcat, {node.sizes(x, 0, -1), node.constant(max(places, {0}, true) + 1)});
  Value* counts = node.apply(kExpand, {node.constant(Tensor::scalar(0, DType::float32)), shape});
  for (Index length = 1, first = 0; length < std::ssize(starts); ++length) {
    const Tensor grams = reshape(slice(pool, 0, starts[length - 1], starts[length]), {-1, length});
    const Tensor own = slice(places, 0, first, first + grams.shape()[0]);
    first += grams.shape()[0];
    if (length < shortest || length > longest) continue;
    Value* found = node.apply(kCountGrams, {x, node.constant(grams)}, {skips});
    counts = node.apply(kPut, {counts, node.constant(own), found}, {-1, Combine::add});
  }
  node.required_attribute("mode");
  const int mode = choice(node, "mode", {"TF", "IDF", "TFIDF"});
  if (mode == 1) counts = node.apply(kSign, {counts});
  if (const Message* weights = node.attribute("weights"); weights != nullptr && mode != 0)
    counts = node.apply(kMul, {counts, node.constant(reals_of(*weights))});
  node.out(counts);
}

constexpr Lowering kTable[] = {
    {"CausalConvWithState", lower_causal_conv},
    {"GroupedMatMul", lower_grouped_matmul},
    {"LinearAttention", lower_linear_attention},
    {"TfIdfVectorizer", lower_tf_idf},
};

}  // namespace

Lowerings language_lowerings() { return kTable; }

}  // namespace fourlane::onnx
