#include "graph/optimizer.h"

#include <array>

#include "graph/edit.h"
#include "graph/lifetimes.h"
#include "graph/passes/folding.h"
#include "graph/passes/passes.h"

namespace fourlane::graph {
namespace {

struct Pass {
  void (*rewrite)(Program&, Node&);
  /// Visits readers before producers.
  bool backward = false;
};

constexpr std::array kPasses{
    Pass{simplify},         Pass{fuse_activations}, Pass{fuse_norms},         Pass{fuse_attention},
    Pass{fuse_quantized},   Pass{fuse_linear},      Pass{use_float_filters},  Pass{simplify},
    Pass{merge_duplicates}, Pass{fuse_gather},      Pass{fuse_lookups, true}, Pass{fuse_roundings},
    Pass{defer_narrowing},  Pass{widen_halves},     Pass{fuse_chains, true},  Pass{pack_weights},
};

}  // namespace

Optimizer::Optimizer(Program& program, Level level, Adapter adapt)
    : program_(program),
      adapt_(std::move(adapt)),
      next_pass_(level == Level::full ? 0 : kPasses.size()) {
  for (Value& value : program.values) remove_if_unread(&value);
  allow_folding(program);
}

bool Optimizer::step(const Budget& budget) {
  do {
    if (!pending_.empty()) {
      Node& node = *pending_.back();
      pending_.pop_back();
      if (!node.is_dead) kPasses[next_pass_ - 1].rewrite(program_, node);
      continue;
    }
    erase_dead_nodes(program_.main);
    if (next_pass_ == kPasses.size()) {
      plan_lifetimes(program_);
      return true;
    }
    if (adapt_.before_passes && next_pass_ == 0) adapt_.before_passes(program_);
    if (adapt_.before_packing && kPasses[next_pass_].rewrite == defer_narrowing)
      adapt_.before_packing(program_);
    pending_ = all_nodes(program_.main);
    if (!kPasses[next_pass_++].backward) std::ranges::reverse(pending_);
  } while (!budget.is_spent());
  return false;
}

}  // namespace fourlane::graph
