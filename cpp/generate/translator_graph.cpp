#include "generate/translator_graph.h"

#include <ranges>

#include "graph/edit.h"
#include "graph/passes/match.h"
#include "graph/passes/product.h"
#include "ops/arithmetic.h"
#include "ops/attention.h"
#include "ops/integer_products.h"
#include "ops/quantization.h"
#include "ops/rules.h"
#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane::generate {
namespace {

using graph::Node;
using graph::NodeKind;
using graph::Value;

constexpr int kCacheRank = 4;
constexpr int kPositionAxis = 2;

Tensor run_append(const Call& call) {
  const Tensor& past = call[0];
  if (call.shape[kPositionAxis] * past.strides()[kPositionAxis] > past.strides()[1] ||
      past.size() == 0)
    return ops::kConcat.run(call);
  Tensor all = past.view(call.shape, past.strides());
  call[1]
      .as(call.dtype)
      .copy_to(views::narrow(all, kPositionAxis, past.shape()[kPositionAxis],
                             call[1].shape()[kPositionAxis]));
  return all;
}

/// `kConcat` of a cache and new positions, into the room behind the cache.
constexpr Op kAppend{.name = "append",
                     .required_inputs = 2,
                     .max_inputs = 2,
                     .dtype = rules::first_dtype,
                     .shape = [](const Operands& operands) { return ops::kConcat.shape(operands); },
                     .run = run_append};

Tensor run_shared_attention(const Call& call) {
  const Index rows = call[0].shape()[0];
  const Index sentences = call[1].shape()[0];
  if (rows == sentences) return fourlane::apply(ops::kAttention, call.inputs, call.attributes);
  const Index beams = rows / sentences;
  std::vector<Tensor> inputs;
  for (const Tensor* input : call.inputs) {
    Tensor& x = inputs.emplace_back(input != nullptr ? *input : Tensor());
    if (x.rank() != kCacheRank || x.shape()[0] != rows) continue;
    const Dims strides = x.strides();
    x = x.view({sentences, x.shape()[1], beams, x.shape()[3]},
               {beams * strides[0], strides[1], strides[0], strides[3]});
  }
  const Tensor mixed = apply_all(ops::kAttention, inputs, call.attributes);
  return views::reshape(views::move_axis(mixed, 2, 1), call.shape);
}

/// `kAttention` for one query per beam, with keys and values per sentence. A sentence's beams
/// become its queries.
constexpr Op kSharedAttention{.name = "sharedAttention",
                              .required_inputs = 3,
                              .max_inputs = 5,
                              .dtype = rules::first_dtype,
                              .shape =
                                  [](const Operands& operands) {
                                    Shape shape = operands.shape(0);
                                    shape.back() = operands.shape(2).back();
                                    return shape;
                                  },
                              .run = run_shared_attention};

void append_in_place(const Value& cache) {
  for (Node* reader : cache.readers) {
    if (reader->op == &ops::kConcat && reader->inputs.size() == 2 && reader->inputs[0] == &cache &&
        cache.rank() == kCacheRank &&
        normalize_axis(reader->attributes.integer(0), kCacheRank) == kPositionAxis)
      reader->op = &kAppend;
  }
}

/// Whether the reader would be unaffected if the caches had fewer rows than the other inputs.
bool can_share(const Node& reader, const std::vector<Value*>& caches) {
  const auto is_cache = [&](const Value* value) {
    return std::ranges::find(caches, value) != caches.end();
  };
  return reader.kind == NodeKind::sizes || reader.kind == NodeKind::result ||
         (reader.op == &ops::kAttention && reader.inputs.size() <= kSharedAttention.max_inputs &&
          reader.inputs[0]->rank() == kCacheRank && is_cache(reader.inputs[1]) &&
          is_cache(reader.inputs[2]) && !AttentionSettings::from(reader.attributes).causal);
}

bool share_between_beams(const std::vector<Value*>& caches) {
  std::vector<Node*> readers;
  for (const Value* cache : caches)
    readers.insert(readers.end(), cache->readers.begin(), cache->readers.end());
  if (!std::ranges::all_of(readers, [&](const Node* node) { return can_share(*node, caches); }))
    return false;
  for (Node* reader : readers) {
    if (reader->op == &ops::kAttention) reader->op = &kSharedAttention;
  }
  return true;
}

/// A quantised merged decoder rounds the source's states at every step, though only the first
/// reads them. This moves such work into the branch that needs it.
void sink_into(graph::Graph& body, graph::Graph& main) {
  for (Node* node : graph::all_nodes(main) | std::views::reverse) {
    if (node->graph != &main || node->kind != NodeKind::op ||
        !std::ranges::all_of(node->output()->readers,
                             [&](const Node* reader) { return reader->graph == &body; }))
      continue;
    body.nodes.splice(body.nodes.begin(), main.nodes, node->position);
    node->graph = &body;
  }
}

[[noreturn]] void refuse_output_layer() {
  fail(ErrorCode::unsupported,
       "the decoder's logits are not a product with a constant float or 8-bit matrix");
}

Tensor constant_of(const Value* value) {
  if (value != nullptr && !value->constant) refuse_output_layer();
  return value != nullptr ? value->constant : Tensor();
}

/// The weight's part of an integer product's scale. The other part is that of the activations.
Tensor weight_scale(const Value* scale) {
  if (const Value* inner = graph::operand_of(scale, ops::kReshape)) scale = inner;
  const Node* product = graph::produced_by(scale, ops::kMul);
  if (product == nullptr) refuse_output_layer();
  return constant_of(product->inputs[product->inputs[0]->constant ? 0 : 1]);
}

OutputWeights detach_output_layer(Value* logits) {
  const std::optional product =
      logits->producer != nullptr ? graph::Product::of(*logits->producer) : std::nullopt;
  if (!product || product->is_convolution() || product->activation != nullptr ||
      product->inputs[ops::kResidual] != nullptr || product->inputs[ops::kRight]->rank() != 2)
    refuse_output_layer();
  Value* hidden = product->inputs[ops::kLeft];
  const Value* matrix = product->inputs[ops::kRight];
  OutputWeights weights{.bias = constant_of(product->inputs[ops::kBias])};
  if (product->is_integer()) {
    hidden = graph::operand_of(hidden, ops::kQuantize);
    if (hidden == nullptr) refuse_output_layer();
    weights.scale = weight_scale(product->inputs[ops::kProductScale]);
    weights.zero_point = constant_of(product->inputs[ops::kRightZero]);
  } else if (const Node* decoding = graph::produced_by(matrix, ops::kDequantize)) {
    matrix = decoding->inputs[0];
    weights.scale = constant_of(decoding->inputs[1]);
    weights.zero_point = constant_of(decoding->inputs[2]);
  }
  weights.matrix = constant_of(matrix);
  graph::replace(logits, hidden);
  return weights;
}

/// Gives one symbol to the sizes that the loop keeps equal, so that most of the shape arithmetic
/// folds away. The rows are always those of the tokens, even where a cache is shared by beams.
void declare_sizes(graph::Program& program) {
  find_port(program.outputs, "logits");
  std::optional<Dim> rows, source_length, target_positions, source_positions;
  std::optional<Dim> one = 1;
  const auto unify = [](Value& input, int axis, std::optional<Dim>& common) {
    if (axis >= input.rank()) return;
    Dim& size = (*input.type.shape)[axis];
    if (!common) common = size;
    if (!size.is_number()) size = *common;
  };
  unify(*program.main.inputs[find_port(program.inputs, "input_ids")], 0, rows);
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    Value& input = *program.main.inputs[i];
    unify(input, 0, rows);
    switch (decoder_input(program.inputs[i].name)) {
      case DecoderInput::tokens: unify(input, 1, one); break;
      case DecoderInput::source_mask:
      case DecoderInput::source_states: unify(input, 1, source_length); break;
      case DecoderInput::target_cache: unify(input, kPositionAxis, target_positions); break;
      case DecoderInput::source_cache: unify(input, kPositionAxis, source_positions); break;
      case DecoderInput::has_cache: break;
    }
  }
}

DecoderTraits fit_to_loop(graph::Program& program) {
  DecoderTraits traits;
  graph::Graph& main = program.main;
  Value* logits = main.result.inputs[find_port(program.outputs, "logits")];
  if (const Node* branch = logits->producer;
      branch != nullptr && branch->kind == NodeKind::branch) {
    const auto index = std::ranges::find(branch->outputs, logits) - branch->outputs.begin();
    for (const auto& body : branch->bodies) {
      traits.output = detach_output_layer(body->result.inputs[index]);
      sink_into(*body, main);
    }
  } else {
    traits.output = detach_output_layer(logits);
  }

  std::vector<Value*> source_caches;
  for (std::size_t i = 0; i < main.inputs.size(); ++i) {
    const DecoderInput kind = decoder_input(program.inputs[i].name);
    if (kind == DecoderInput::target_cache) append_in_place(*main.inputs[i]);
    if (kind == DecoderInput::source_cache) source_caches.push_back(main.inputs[i]);
  }
  traits.shares_source_cache = share_between_beams(source_caches);
  program.gives_views = true;
  return traits;
}

}  // namespace

DecoderInput decoder_input(std::string_view name) {
  if (name == "input_ids") return DecoderInput::tokens;
  if (name == "encoder_attention_mask") return DecoderInput::source_mask;
  if (name == "encoder_hidden_states") return DecoderInput::source_states;
  if (name == "use_cache_branch") return DecoderInput::has_cache;
  if (name.starts_with("past_key_values.")) {
    if (name.find(".decoder.") != std::string_view::npos) return DecoderInput::target_cache;
    if (name.find(".encoder.") != std::string_view::npos) return DecoderInput::source_cache;
  }
  fail(ErrorCode::unsupported, "the decoder has an unknown input, \"{}\"", {name});
}

std::size_t find_port(const std::vector<graph::Port>& ports, std::string_view name) {
  const auto port = std::ranges::find(ports, name, &graph::Port::name);
  if (port == ports.end())
    fail(ErrorCode::invalid_model, "not a translation model: it has no \"{}\"", {name});
  return port - ports.begin();
}

graph::Optimizer::Adapter decoder_adapter(const std::shared_ptr<DecoderTraits>& traits) {
  return {declare_sizes, [traits](graph::Program& program) { *traits = fit_to_loop(program); }};
}

}  // namespace fourlane::generate
