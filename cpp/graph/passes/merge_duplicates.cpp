#include "graph/edit.h"
#include "graph/passes/passes.h"

namespace fourlane::graph {
namespace {

bool computes_the_same(const Node& a, const Node& b) {
  if (a.kind != b.kind || a.graph != b.graph || a.inputs != b.inputs) return false;
  return a.kind == NodeKind::sizes
             ? *a.sizes == *b.sizes
             : a.op == b.op && a.attributes == b.attributes && a.op->written_inputs == 0;
}

}  // namespace

void merge_duplicates(Program& /*program*/, Node& node) {
  if ((node.kind != NodeKind::op && node.kind != NodeKind::sizes) || node.input(0) == nullptr)
    return;
  // An earlier twin would have replaced this node already, so any that remain come later.
  const std::vector<Node*> readers = node.inputs[0]->readers;
  for (Node* twin : readers) {
    if (twin != &node && !twin->is_dead && computes_the_same(node, *twin))
      replace(twin->output(), node.output());
  }
}

}  // namespace fourlane::graph
