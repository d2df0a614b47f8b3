#pragma once

// The cost model of the matrix product. It predicts the time of a plan as a weighted sum of counts,
// and picks the cheapest. No plan changes a result.

#include <array>
#include <cstdint>

#include "core/dims.h"

namespace fourlane::kernels {

/// Who compiles the wasm. JavaScript relies on this order.
enum class HostClass : std::uint8_t { v8, older_v8, widening_v8, javascript_core, spider_monkey };

/// It must not be called while an op runs. The default, `v8`, also serves native builds.
void set_host_class(HostClass host);

/// The height of the strips of a large product.
Index max_strip_rows();

/// The tiles that exist are from one to so many panels wide.
constexpr int max_tile_panels(Index rows) { return rows == 1 ? 3 : 2; }

/// How many panels wide the best tile of this height is.
int tile_panels(Index rows);

/// The height of the next strip when `rows` remain. Heights are level, as short strips are slow.
inline Index next_strip_rows(Index rows, Index most = max_strip_rows()) {
  return rows >= most * most ? most : divide_up(rows, divide_up(rows, most));
}

/// The most bytes of b that are packed at a time: they fit any L2 cache beside a strip of a.
inline constexpr Index kMaxBlockBytes = Index{384} * 1024;

/// How tiles come by their right operand.
enum class RightOperand : std::uint8_t {
  /// It is ready, as panels or as a small matrix.
  ready,
  /// Each block is packed or decoded first.
  packed,
  /// It is read once, a few rows at a time, where it lies.
  streamed,
};

struct GemmShape {
  Index batches, rows, columns, depth;
  /// The depth that is multiplied at a time.
  Index slab_depth;
  Index panel_width;
  RightOperand right;
  /// If not 0, the only height that the tiles have.
  Index fixed_strip_rows = 0;
};

struct GemmPlan {
  Index strip_rows = max_strip_rows();
  Index block_bytes = kMaxBlockBytes;
  int threads = 1;
  /// 0 leaves the width of each tile to `tile_panels`.
  int tile_panels = 0;
};

/// Two panels are at least a cache line of c, which threads should not share.
inline constexpr Index kPanelsPerTask = 2;

/// How one product of a batch is cut into tasks.
struct GemmSplit {
  Index row_pieces = 1, column_pieces = 1;
};

/// Into how many blocks, of whole panels, `columns` must be cut for `depth` rows to fit in one.
Index block_count(Index columns, Index depth, Index panel_width, Index block_bytes);

GemmSplit split_product(const GemmShape& shape, const GemmPlan& plan);

/// What a plan does on its busiest thread. tests/bench/fit-costs.mjs finds the weights.
enum CostTerm : std::uint8_t {
  kMultiplyAdds,
  kLeftLoads,
  kRightLoads,
  kSteps,
  /// Slots that stay empty because a tile has too few sums to hide their latency.
  kStalls,
  /// Those of a tile that needs 14 or 15 registers, where some hosts spill. Past that, all do.
  kCrowdedSums,
  kSpilledRegisters,
  kSpillingSteps,
  kTiles,
  kStoredSums,
  kStrips,
  kPackedVectors,
  /// Runs of a row of b that packing reads.
  kPackedRuns,
  /// Vectors of b that are packed to, and that tiles read from, beyond the L1 cache.
  kFarStores,
  kFarLoads,
  /// Vectors of a that are read again for another block.
  kRereadVectors,
  kTasks,
  kWokenThreads,
  /// Vectors of a and c that cross between cores.
  kSharedVectors,
  kCalls,
  kCostTerms,
};
using CostCounts = std::array<float, kCostTerms>;

CostCounts count_costs(const GemmShape& shape, const GemmPlan& plan);

GemmPlan choose_plan(const GemmShape& shape, int available_threads);

}  // namespace fourlane::kernels
