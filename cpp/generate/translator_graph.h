#pragma once

// Fits the graph of a decoder, as Optimum exports it, to a decoding loop inside the engine.

#include <memory>
#include <string_view>

#include "generate/output_layer.h"
#include "graph/optimizer.h"

namespace fourlane::generate {

/// What an input of a decoder holds, by its name.
enum class DecoderInput : std::uint8_t {
  tokens,
  source_mask,
  source_states,
  /// Tells a merged decoder whether this is a later step.
  has_cache,
  /// Keys or values, [rows, heads, positions, width]: of the tokens so far, or of the source.
  target_cache,
  source_cache,
};

/// Fails on a name that it does not know.
DecoderInput decoder_input(std::string_view name);

/// Fails if there is none.
std::size_t find_port(const std::vector<graph::Port>& ports, std::string_view name);

struct DecoderTraits {
  OutputWeights output;
  /// The source's keys and values may have one row per sentence, rather than one per beam.
  bool shares_source_cache = false;
};

/// The rewrites to load a decoder with. They fill in `traits`. Afterwards:
/// - it takes one token per row, and the caches of one kind must have one length;
/// - the output "logits" holds the hidden states that the output layer would have multiplied;
/// - a target cache must be a view with room for one more position, which may be written in place;
/// - outputs may be views of inputs.
graph::Optimizer::Adapter decoder_adapter(const std::shared_ptr<DecoderTraits>& traits);

}  // namespace fourlane::generate
