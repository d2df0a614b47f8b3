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

/// Nodes that compute the same thing from the same values.
void merge_duplicates(Program& program, Node& node);

/// Elementwise ops whose intermediate results nothing else reads.
void fuse_chains(Program& program, Node& node);

/// The constant weights of products and convolutions.
void pack_weights(Program& program, Node& node);

/// Whether `node` dequantises a constant weight. Folding it waits for `pack_weights`, which may
/// keep it small.
bool is_weight_dequantization(const Node& node);

}  // namespace fourlane::graph
