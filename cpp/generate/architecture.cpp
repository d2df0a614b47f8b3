#include "generate/architecture.h"

#include <cmath>

#include "ops/activations.h"

namespace fourlane {
namespace {

/// What a file's keys and tensors do not say.
struct Family {
  std::string_view name;
  const Op* activation;
  bool rotates_neighbours = false;
  bool scales_embedding = false;
  /// Layer norms, and an ungated feed-forward part beside attention.
  bool is_parallel = false;
  /// If not 0, the last of each so many layers has no window.
  int full_attention_period = 0;
  Index default_window = 0;
  /// If not 0, layers with a window have this rotary base, and no scaling.
  double windowed_base = 0;
};

constexpr Family kFamilies[] = {
    {.name = "llama", .activation = &ops::kSilu, .rotates_neighbours = true},
    {.name = "qwen2", .activation = &ops::kSilu},
    {.name = "qwen3", .activation = &ops::kSilu},
    {.name = "gemma", .activation = &ops::kGeluTanh, .scales_embedding = true},
    {.name = "gemma2",
     .activation = &ops::kGeluTanh,
     .scales_embedding = true,
     .full_attention_period = 2,
     .default_window = 4096},
    {.name = "gemma3",
     .activation = &ops::kGeluTanh,
     .scales_embedding = true,
     .full_attention_period = 6,
     .windowed_base = 10000},
    {.name = "phi2", .activation = &ops::kGeluTanh, .is_parallel = true},
    {.name = "phi3", .activation = &ops::kSilu},
};

const Family& family_of(const gguf::Metadata& metadata) {
  const std::string name = metadata.text("general.architecture").value_or("");
  if (name.empty())
    fail(ErrorCode::invalid_model,
         "the GGUF file names no architecture; of shards, give the first");
  std::string known;
  for (const Family& family : kFamilies) {
    if (family.name == name) return family;
    (known += known.empty() ? "" : ", ") += family.name;
  }
  fail(ErrorCode::unsupported, "the architecture {} is not supported, only {}", {name, known});
}

/// The keys of one architecture.
class Keys {
 public:
  Keys(const gguf::Metadata& metadata, const Family& family)
      : metadata_(metadata), prefix_(std::string(family.name) + '.') {}

  /// Without a fallback the key is required.
  double real(const char* key, std::optional<double> fallback = {}) const {
    const std::optional<double> value = metadata_.number(prefix_ + key);
    if (!value && !fallback)
      fail(ErrorCode::invalid_model, "the GGUF file lacks {}{}", {prefix_, key});
    if (value && (std::isnan(*value) || *value < 0 || *value >= 0x1p31))
      fail(ErrorCode::invalid_model, "{}{} is out of range", {prefix_, key});
    return value ? *value : *fallback;
  }

  /// From 1 to `most`.
  Index count(const char* key, Index most, std::optional<double> fallback = {}) const {
    const auto value = static_cast<Index>(real(key, fallback));
    if (value < 1 || value > most)
      fail(ErrorCode::invalid_model, "{}{} must be from 1 to {}, not {}",
           {prefix_, key, most, value});
    return value;
  }

  std::optional<std::string> text(const char* key) const { return metadata_.text(prefix_ + key); }

 private:
  const gguf::Metadata& metadata_;
  std::string prefix_;
};

/// Matches tensors to their places.
class Binder {
 public:
  explicit Binder(const std::map<std::string, Dims>& shapes) : shapes_(shapes) {}

  bool has(const std::string& name) const { return shapes_.contains(name + ".weight"); }

  const Dims& shape_of(const std::string& name) const {
    const auto found = shapes_.find(name);
    if (found == shapes_.end())
      fail(ErrorCode::invalid_model, "the GGUF file lacks the tensor {}", {name});
    return found->second;
  }

  void bind(const std::string& name, const Dims& shape, Tensor& slot) {
    if (shape_of(name) != shape)
      fail(ErrorCode::invalid_model, "tensor {} is {}, not {}", {name, shape_of(name), shape});
    slots_[name] = &slot;
  }

  /// The weight, and its bias if there is one.
  void require(const std::string& name, const Dims& shape, Affine& slot) {
    bind(name + ".weight", shape, slot.weight);
    if (shapes_.contains(name + ".bias")) bind(name + ".bias", {shape[0]}, slot.bias);
  }

  void allow(const std::string& name, const Dims& shape, Affine& slot) {
    if (has(name)) require(name, shape, slot);
  }

  TensorSlots finish() {
    for (const auto& [name, shape] : shapes_) {
      if (!slots_.contains(name))
        fail(ErrorCode::unsupported, "the tensor {} is not supported", {name});
    }
    return std::move(slots_);
  }

 private:
  const std::map<std::string, Dims>& shapes_;
  TensorSlots slots_;
};

void read_sizes(const Keys& keys, const Family& family, Architecture& model) {
  constexpr Index kMaxWidth = 1 << 20;
  constexpr Index kMaxHeads = 1 << 10;
  if (keys.real("expert_count", 0) > 0)
    fail(ErrorCode::unsupported, "a mixture of experts is not supported");
  model.width = keys.count("embedding_length", kMaxWidth);
  model.hidden_width = keys.count("feed_forward_length", kMaxWidth);
  model.heads = keys.count("attention.head_count", kMaxHeads);
  model.key_value_heads = keys.count("attention.head_count_kv", model.heads, model.heads);
  model.head_width = keys.count("attention.key_length", 1 << 12, model.width / model.heads);
  if (model.heads % model.key_value_heads != 0)
    fail(ErrorCode::invalid_model, "{} heads cannot share {} key and value heads",
         {model.heads, model.key_value_heads});
  if (keys.count("attention.value_length", kMaxWidth, model.head_width) != model.head_width)
    fail(ErrorCode::unsupported, "keys and values of different widths are not supported");
  model.trained_context = keys.count("context_length", INT32_MAX);
  model.has_centered_norms = family.is_parallel;
  model.epsilon = keys.real(family.is_parallel ? "attention.layer_norm_epsilon"
                                               : "attention.layer_norm_rms_epsilon");
  model.activation = family.activation;
  model.attention_cap = keys.real("attn_logit_softcapping", 0);
  model.logit_cap = keys.real("final_logit_softcapping", 0);
  model.embedding_scale = family.scales_embedding ? std::sqrt(static_cast<double>(model.width)) : 1;
  model.attention_scale = 1 / std::sqrt(static_cast<double>(model.head_width));
  model.layers.resize(keys.count("block_count", 1 << 10));
  const auto window =
      static_cast<Index>(keys.real("attention.sliding_window", family.default_window));
  const int period = family.full_attention_period;
  for (Index i = 0; i < std::ssize(model.layers); ++i)
    model.layers[i].window = period > 0 && i % period == period - 1 ? 0 : window;
}

void read_rotary(const Keys& keys, const Family& family, Binder& binder, Architecture& model) {
  RotarySettings& rotary = model.rotary;
  rotary.pairs = keys.count("rope.dimension_count", model.head_width, model.head_width) / 2;
  rotary.rotates_neighbours = family.rotates_neighbours;
  if (family.windowed_base != 0) {
    model.windowed_rotary = rotary;
    model.windowed_rotary->base = keys.real("rope.freq_base_swa", family.windowed_base);
  }
  rotary.base = keys.real("rope.freq_base", 10000);
  rotary.original_context =
      keys.count("rope.scaling.original_context_length", INT32_MAX, model.trained_context);
  rotary.magnitude = keys.real("rope.scaling.attn_factor", 1);
  const std::string scaling = keys.text("rope.scaling.type").value_or("linear");
  const double factor = keys.real("rope.scaling.factor", keys.real("rope.scale_linear", 0));
  if (scaling == "linear" || scaling == "yarn") {
    rotary.stretch = factor != 0 ? factor : 1;
    rotary.is_yarn = scaling == "yarn";
    rotary.fast_turns = keys.real("rope.scaling.yarn_beta_fast", rotary.fast_turns);
    rotary.slow_turns = keys.real("rope.scaling.yarn_beta_slow", rotary.slow_turns);
  } else if (scaling != "none" && scaling != "longrope") {
    fail(ErrorCode::unsupported, "the rotary scaling {} is not supported", {scaling});
  }
  const auto allow = [&](const std::string& name, Tensor& slot) {
    if (binder.has(name)) binder.bind(name + ".weight", {rotary.pairs}, slot);
  };
  allow(binder.has("rope_freqs") ? "rope_freqs" : "rope_factors_short", rotary.divisors);
  allow("rope_factors_long", rotary.long_divisors);
}

void bind_layer(const Family& family, const Architecture& model, const std::string& prefix,
                Binder& binder, DecoderLayer& layer) {
  const Index width = model.width;
  const Index hidden = model.hidden_width;
  const Index queries = model.heads * model.head_width;
  const Index keys = model.key_value_heads * model.head_width;
  binder.require(prefix + "attn_norm", {width}, layer.attention_norm);
  if (binder.has(prefix + "attn_qkv")) {
    binder.require(prefix + "attn_qkv", {queries + 2 * keys, width}, layer.query_key_value);
  } else {
    binder.require(prefix + "attn_q", {queries, width}, layer.query);
    binder.require(prefix + "attn_k", {keys, width}, layer.key);
    binder.require(prefix + "attn_v", {keys, width}, layer.value);
  }
  binder.allow(prefix + "attn_q_norm", {model.head_width}, layer.query_norm);
  binder.allow(prefix + "attn_k_norm", {model.head_width}, layer.key_norm);
  binder.require(prefix + "attn_output", {width, queries}, layer.attention_output);
  binder.allow(prefix + "post_attention_norm", {width}, layer.after_attention_norm);
  if (!family.is_parallel) {
    binder.require(prefix + "ffn_norm", {width}, layer.feed_forward_norm);
    binder.allow(prefix + "ffn_gate", {hidden, width}, layer.gate);
  }
  const bool holds_gate = !family.is_parallel && !binder.has(prefix + "ffn_gate");
  binder.require(prefix + "ffn_up", {holds_gate ? 2 * hidden : hidden, width}, layer.up);
  binder.require(prefix + "ffn_down", {width, hidden}, layer.down);
  binder.allow(prefix + "post_ffw_norm", {width}, layer.after_feed_forward_norm);
}

}  // namespace

TensorSlots describe_architecture(const gguf::Metadata& metadata,
                                  const std::map<std::string, Dims>& shapes, Architecture& model) {
  const Family& family = family_of(metadata);
  const Keys keys(metadata, family);
  Binder binder(shapes);
  read_sizes(keys, family, model);
  read_rotary(keys, family, binder, model);
  model.vocabulary = binder.shape_of("token_embd.weight")[0];
  binder.bind("token_embd.weight", {model.vocabulary, model.width}, model.embedding);
  for (Index i = 0; i < std::ssize(model.layers); ++i)
    bind_layer(family, model, format_text("blk.{}.", {i}), binder, model.layers[i]);
  binder.require("output_norm", {model.width}, model.output_norm);
  binder.allow("output", {model.vocabulary, model.width}, model.output);
  return binder.finish();
}

}  // namespace fourlane
