#include "graph/edit.h"
#include "graph/passes/match.h"
#include "graph/passes/passes.h"
#include "ops/indexing.h"
#include "ops/matmul.h"

namespace fourlane::graph {

void fuse_gather(Program& program, Node& node) {
  const Node* product =
      node.op == &ops::kGather ? produced_by(node.inputs[0], ops::kMatmul) : nullptr;
  if (product == nullptr || !is_private_to(node.inputs[0], node) ||
      product->inputs[1]->rank() < 3 || !is_last_axis(node.attributes.integer(0), node.inputs[0]))
    return;
  commit(node,
         Builder(program, node)
             .apply(ops::kGatherProduct, {product->inputs[0], product->inputs[1], node.inputs[1]}));
}

}  // namespace fourlane::graph
