#include "kernels/gemm_plan.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/gemm_costs.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

constexpr Index kPanelRowBytes = Index{2} * simd::kVectorBytes;
constexpr std::array kSmallerBlocks{kMaxBlockBytes / 4, kMaxBlockBytes / 16};
constexpr Index kNearBytes = Index{32} * 1024;

/// Inf - inf is a NaN whose sign is set on x86, and clear on Arm.
bool is_arm() {
  const volatile float infinity = std::numeric_limits<float>::infinity();
  return !std::signbit(infinity - infinity);
}

class Host {
 public:
  /// Arm could not be timed. It has V8's weights, and four registers more.
  explicit Host(HostClass host)
      : weights_(&kCostWeights[static_cast<std::size_t>(is_arm() ? HostClass::v8 : host)]),
        vectors_per_register_(host == HostClass::widening_v8 && !is_arm() ? 2 : 1),
        spare_registers_(is_arm() ? 4 : 0) {
    float least = std::numeric_limits<float>::infinity();
    for (Index rows = 1; rows <= simd::kTileRows; ++rows) {
      for (int panels = 2; panels <= max_tile_panels(rows); ++panels) {
        if (cost_per_sum(rows, panels) < cost_per_sum(rows, panels_[rows])) panels_[rows] = panels;
      }
      if (rows < 2 || cost_per_sum(rows, panels_[rows]) >= least) continue;
      least = cost_per_sum(rows, panels_[rows]);
      strip_rows_ = rows;
    }
  }

  Index strip_rows() const { return strip_rows_; }
  int panels(Index rows) const { return panels_[rows]; }

  float cost(const CostCounts& counts) const {
    return std::inner_product(counts.begin(), counts.end(), weights_->begin(), 0.0F);
  }

  /// Counts `tiles` tiles of one shape, each `depth` deep.
  void count_tiles(Index rows, int panels, float tiles, float depth, CostCounts& counts) const {
    constexpr Index kSumsInFlight = 8;
    const Index width = 2 * panels / vectors_per_register_;
    const Index sums = rows * width;
    // One holds the left operand, and one a product where multiplying and adding are apart.
    const Index registers = sums + width + (simd::kTileRows == 5 ? 2 : 1) - spare_registers_;
    const auto per_step = [&](CostTerm term, Index count) {
      counts[term] += tiles * depth * static_cast<float>(std::max<Index>(count, 0));
    };
    per_step(kMultiplyAdds, sums);
    per_step(kLeftLoads, rows);
    per_step(kRightLoads, width);
    per_step(kSteps, 1);
    per_step(kStalls, kSumsInFlight - sums);
    per_step(kCrowdedSums, registers > 13 && registers <= 15 ? sums : 0);
    per_step(kSpilledRegisters, registers - 15);
    per_step(kSpillingSteps, registers > 15 ? 1 : 0);
    counts[kTiles] += tiles;
    counts[kStoredSums] += tiles * static_cast<float>(sums);
  }

 private:
  float cost_per_sum(Index rows, int panels) const {
    constexpr float kUsualDepth = 192;
    CostCounts counts{};
    count_tiles(rows, panels, 1 / static_cast<float>(rows * panels), kUsualDepth, counts);
    counts[kFarLoads] = 2 * kUsualDepth / static_cast<float>(rows);
    return cost(counts);
  }

  const CostCounts* weights_;
  Index vectors_per_register_, spare_registers_;
  Index strip_rows_ = 2;
  std::array<int, 9> panels_{1, 1, 1, 1, 1, 1, 1, 1, 1};
};

Host& this_host() {
  static Host host(HostClass::v8);
  return host;
}

/// Gives the number of strips.
float count_strips(const GemmShape& shape, const GemmPlan& plan, float blocks, CostCounts& counts) {
  const Index strips = divide_up(shape.rows, plan.strip_rows);
  const Index height = divide_up(shape.rows, strips);
  const Index lower = strips * height - shape.rows;
  const auto panels = static_cast<float>(divide_up(shape.columns, shape.panel_width));
  const auto slabs = static_cast<float>(divide_up(shape.depth, shape.slab_depth));
  const float depth = static_cast<float>(shape.depth) / slabs;
  const auto count = [&](Index rows, Index number) {
    const int width = plan.tile_panels != 0 ? std::min(plan.tile_panels, max_tile_panels(rows))
                                            : tile_panels(rows);
    const float wide = std::floor(panels / blocks / static_cast<float>(width)) * blocks;
    const float passes = static_cast<float>(number) * slabs;
    this_host().count_tiles(rows, width, passes * wide, depth, counts);
    this_host().count_tiles(rows, 1, passes * (panels - wide * static_cast<float>(width)), depth,
                            counts);
  };
  count(height, strips - lower);
  if (lower > 0) count(height - 1, lower);
  counts[kStrips] = static_cast<float>(strips) * slabs * blocks;
  return static_cast<float>(strips);
}

}  // namespace

void set_host_class(HostClass host) { this_host() = Host(host); }

Index max_strip_rows() { return this_host().strip_rows(); }

int tile_panels(Index rows) { return this_host().panels(rows); }

Index block_count(Index columns, Index depth, Index panel_width, Index block_bytes) {
  const Index panels = std::max<Index>(block_bytes / kPanelRowBytes / std::max<Index>(depth, 1), 1);
  return divide_up(columns, panels * panel_width);
}

// Each thread gets columns of its own first, so that no two read the same part of b. There are
// spare tasks for a thread that is faster than the rest.
GemmSplit split_product(const GemmShape& shape, const GemmPlan& plan) {
  constexpr Index kManyRows = 48;
  // A tall product is cut by rows, so that each piece of a and c stays cached while it is in use.
  constexpr Index kTallPiece = 192;
  const int threads = plan.threads;
  const bool is_ready = shape.right == RightOperand::ready;
  const bool is_tall =
      shape.rows / 2 >= shape.columns && (is_ready || shape.rows >= 8 * kTallPiece);
  if (is_tall && shape.rows >= kManyRows * 2 * threads) {
    const Index piece = is_ready ? kTallPiece : 4 * kTallPiece;
    return {round_up(divide_up(shape.rows, piece), threads > 1 ? 2 * threads : 1), 1};
  }
  if (threads == 1) return {};
  // With few rows, reading b is much of the work, and each task starts a new stream.
  const Index tasks_per_thread = shape.right == RightOperand::streamed ? 1
                                 : shape.rows < kManyRows              ? 2
                                                                       : 4;
  const Index wanted = divide_up(threads * tasks_per_thread, shape.batches);
  const Index fewest = std::max(
      block_count(shape.columns, shape.slab_depth, shape.panel_width, kMaxBlockBytes), wanted);
  const Index columns = std::min(round_up(fewest, wanted > 1 ? threads : 1),
                                 divide_up(shape.columns, kPanelsPerTask * shape.panel_width));
  constexpr Index kMinStrips = 4;
  return {std::min(divide_up(wanted, columns), divide_up(shape.rows, kMinStrips * plan.strip_rows)),
          columns};
}

CostCounts count_costs(const GemmShape& shape, const GemmPlan& plan) {
  const auto real = [](Index count) { return static_cast<float>(count); };
  const GemmSplit split = split_product(shape, plan);
  const Index piece_columns = divide_up(shape.columns, split.column_pieces);
  const float blocks = real(split.column_pieces * block_count(piece_columns, shape.slab_depth,
                                                              shape.panel_width, plan.block_bytes));
  const float lanes = real(shape.panel_width) / 2;
  const float b_vectors = real(shape.depth) * 2 * real(divide_up(shape.columns, shape.panel_width));
  const float a_vectors = real(shape.rows) * real(shape.depth) / lanes;

  CostCounts counts{};
  const float strips = count_strips(shape, plan, blocks, counts);
  const bool is_far = b_vectors / real(shape.depth) * real(shape.slab_depth * simd::kVectorBytes) >
                      real(kNearBytes) * blocks;
  if (shape.right == RightOperand::packed) {
    counts[kPackedVectors] = b_vectors * real(split.row_pieces);
    counts[kPackedRuns] = real(shape.depth) * blocks * real(split.row_pieces);
    counts[kFarStores] = is_far ? counts[kPackedVectors] : 0;
  }
  counts[kFarLoads] = is_far ? b_vectors * strips : 0;
  counts[kRereadVectors] = a_vectors * (blocks - 1);
  counts[kTasks] = real(split.row_pieces * split.column_pieces);
  if (plan.threads > 1)
    counts[kSharedVectors] = a_vectors + real(shape.rows) * real(shape.columns) / lanes;

  const float busiest =
      std::ceil(counts[kTasks] * real(shape.batches) / real(plan.threads)) / counts[kTasks];
  for (float& count : counts) count *= busiest;
  counts[kWokenThreads] = real(plan.threads - 1);
  counts[kCalls] = 1;
  return counts;
}

GemmPlan choose_plan(const GemmShape& shape, int available_threads) {
  // Below this many multiplications, planning would cost more than it could save.
  constexpr double kLeastWorthPlanning = 1 << 17;
  GemmPlan best;
  if (shape.fixed_strip_rows != 0) best.strip_rows = shape.fixed_strip_rows;
  if (static_cast<double>(shape.batches * shape.columns) * static_cast<double>(shape.rows + 3) *
          static_cast<double>(shape.depth) <
      kLeastWorthPlanning)
    return best;

  // The three choices hardly bear on each other, so they are made in turn.
  float least = this_host().cost(count_costs(shape, best));
  const auto consider = [&](GemmPlan plan) {
    const float cost = this_host().cost(count_costs(shape, plan));
    if (cost >= least) return false;
    least = cost;
    best = plan;
    return true;
  };
  // The weights come from two cores, so they say too little of what more threads cost.
  constexpr float kLeastNanosecondsPerThread = 5000;
  available_threads = static_cast<int>(std::min(
      static_cast<float>(available_threads), std::max(least / kLeastNanosecondsPerThread, 2.0F)));
  while (best.threads < available_threads &&
         consider(
             {best.strip_rows, best.block_bytes, std::min(2 * best.threads, available_threads)})) {
  }
  const Index slab_bytes = divide_up(shape.columns, shape.panel_width) * kPanelRowBytes;
  for (const Index bytes : kSmallerBlocks) {
    if (slab_bytes > bytes / shape.slab_depth) consider({best.strip_rows, bytes, best.threads});
  }
  // With many rows and columns, no tile is cut short, and the best is the host's.
  const Index usual = best.strip_rows;
  const bool is_cut_short = shape.rows < usual * usual || shape.columns < 8 * shape.panel_width;
  for (Index rows = 2; shape.fixed_strip_rows == 0 && is_cut_short &&
                       rows <= std::min<Index>(simd::kTileRows, shape.rows);
       ++rows) {
    if (rows != usual) consider({rows, best.block_bytes, best.threads});
  }
  return best;
}

}  // namespace fourlane::kernels
