#pragma once

// Each pass looks at one node, and rewrites the graph if that node ends a pattern that it knows.
// A pass that does not apply changes nothing.

#include "graph/ir.h"

namespace fourlane::graph {

/// Folds constants and shape arithmetic, inlines decided branches, and drops ops that do nothing.
void simplify(Program& program, Node& node);

/// GELU, exact or through tanh, and SiLU, in any algebraic arrangement.
void fuse_activations(Program& program, Node& node);

/// Layer norm and RMS norm, with the weight and bias that follow.
void fuse_norms(Program& program, Node& node);

/// matmul, scale, mask, bias, softmax, matmul.
void fuse_attention(Program& program, Node& node);

/// The bias, activation and residual that follow a product.
void fuse_linear(Program& program, Node& node);

/// Nodes that compute the same thing from the same values.
void merge_duplicates(Program& program, Node& node);

/// Elementwise ops whose intermediate results nothing else reads.
void fuse_chains(Program& program, Node& node);

/// Constant right operands of products.
void pack_weights(Program& program, Node& node);

/// Whether `node` dequantises constants that `pack_weights` will keep in 8 bits.
bool is_packable_dequantization(const Node& node);

}  // namespace fourlane::graph
