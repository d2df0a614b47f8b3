#pragma once

// Each pass looks at one node, and rewrites the graph if that node ends a pattern that it knows.
// A pass that does not apply changes nothing.

#include "graph/ir.h"

namespace fourlane::graph {

/// Folds constants and shape arithmetic, inlines decided branches, and drops ops that do nothing.
void simplify(Program& program, Node& node);

/// GELU, exact or through tanh, and SiLU, in any algebraic arrangement; and ReLU6.
void fuse_activations(Program& program, Node& node);

/// Layer norm and RMS norm, with the weight and bias that follow.
void fuse_norms(Program& program, Node& node);

/// matmul, scale, mask, bias, softmax, matmul.
void fuse_attention(Program& program, Node& node);

/// Products of dequantised operands become integer ones.
void fuse_quantized(Program& program, Node& node);

/// The scale, bias, activation and residual that follow a product or convolution.
void fuse_linear(Program& program, Node& node);

/// A scaled integer convolution that does not suit the integer kernel becomes a float one.
void use_float_filters(Program& program, Node& node);

/// Nodes that compute the same thing from the same values.
void merge_duplicates(Program& program, Node& node);

/// A product from which only some columns are gathered, as for relative positions.
void fuse_gather(Program& program, Node& node);

/// A costly function of one quantised tensor becomes a table of its 256 results.
void fuse_lookups(Program& program, Node& node);

/// A quantisation that is undone at once becomes one elementwise op.
void fuse_roundings(Program& program, Node& node);

/// Converters wrap some ops of a float16 model in casts. The cast back need not round.
void defer_narrowing(Program& program, Node& node);

/// The float16 results of products, and what follows from them, stay in float32 between ops.
void widen_halves(Program& program, Node& node);

/// Elementwise ops whose intermediate results nothing else reads.
void fuse_chains(Program& program, Node& node);

/// The constant weights of products and convolutions.
void pack_weights(Program& program, Node& node);

/// Whether `node` dequantises a constant weight. Folding it waits for `pack_weights`, which may
/// keep it small.
bool is_weight_dequantization(const Node& node);

}  // namespace fourlane::graph
