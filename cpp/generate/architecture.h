#pragma once

// What a decoder computes, read from a GGUF file's keys and the names of its tensors.

#include <map>
#include <string>
#include <vector>

#include "formats/gguf/header.h"
#include "generate/rotary.h"
#include "ops/op.h"

namespace fourlane {

/// A projection or a norm. Either tensor may be absent.
struct Affine {
  Tensor weight, bias;

  explicit operator bool() const { return static_cast<bool>(weight); }
};

struct DecoderLayer {
  Affine attention_norm;
  /// Either the three, or the one that holds them side by side.
  Affine query, key, value, query_key_value;
  Affine query_norm, key_norm, attention_output, after_attention_norm;
  /// Without a norm of its own, the feed-forward part runs beside attention, on the same input.
  Affine feed_forward_norm;
  /// In a gated layer without a gate, `up` holds the gate and then itself.
  Affine gate, up, down, after_feed_forward_norm;
  /// If not 0, attention sees this many positions, its own among them.
  Index window = 0;
};

struct Architecture {
  Index vocabulary, width, hidden_width, heads, key_value_heads, head_width, trained_context;
  double epsilon;
  bool has_centered_norms;
  const Op* activation;
  /// 0 for none.
  double attention_cap, logit_cap;
  double embedding_scale, attention_scale;
  RotarySettings rotary;
  /// For layers with a window, where theirs differs.
  std::optional<RotarySettings> windowed_rotary;

  Tensor embedding;
  std::vector<DecoderLayer> layers;
  Affine output_norm;
  /// Without a weight, the embedding serves.
  Affine output;
};

/// Where each of a file's tensors belongs, by name.
using TensorSlots = std::map<std::string, Tensor*>;

/// Fills in all but the tensors, and says where those go. Fails, naming the cause, on an unknown
/// architecture, and on a tensor that is missing, has the wrong shape, or has no use.
TensorSlots describe_architecture(const gguf::Metadata& metadata,
                                  const std::map<std::string, Dims>& shapes, Architecture& model);

}  // namespace fourlane
