#include "kernels/gemm.h"

#include <cstdint>

#include <array>
#include "core/storage.h"
#include "core/thread_pool.h"
#include "kernels/block_products.h"
#include "kernels/blocks.h"
#include "kernels/integer.h"
#include "kernels/read_ahead.h"
#include "kernels/strided.h"
#include "kernels/tile.h"
#include "simd/simd.h"

// A block of b's panels stays in the L2 cache while strips of a, read in place, pass over it.

namespace fourlane::kernels {
namespace {

/// A b of this size stays in the L1 cache whatever its stride, so packing it gains nothing.
constexpr Index kInPlaceBytes = Index{16} * 1024;
/// Few enough rows of an unpacked b at once for the prefetcher to follow each.
constexpr Index kStreamedDepth = 16;
/// Narrower rows of b follow each other closely enough to be one stream.
constexpr Index kMinScaledWidth = 256;
/// A larger float32 b mostly comes from main memory.
constexpr Index kMaxCachedElements = Index{1} << 21;

template <class T>
constexpr Index kWidth = 2 * simd::kLanes<T>;

template <class T>
constexpr bool kIsWord = std::is_same_v<T, Word>;

/// Whether tiles read the panels as they are stored. For a few strips, widening bfloat16 in the
/// tile lets the arithmetic run while memory is awaited.
template <class T>
bool is_ready(const Gemm<T>& p) {
  constexpr Index kMaxWideningRows = 24;
  return p.b_layout == Layout::dense_panels || p.b_layout == Layout::integer_panels ||
         (p.b_layout == Layout::bfloat16_panels && p.rows <= kMaxWideningRows);
}

enum class Method : std::uint8_t {
  /// Dot products: b is dense along the depth, and one side is too thin to repay packing.
  dots,
  /// Tiles on a row-major b where it lies.
  in_place,
  /// A few rows by a large row-major b, whose rows are scaled and added.
  scaled_rows,
  /// Tiles on panels, packed or decoded block by block unless they come ready.
  panels,
  /// One row by panels that are decoded as they are used.
  decoded_row,
  /// Quantised rows by a weight in a block format.
  blocks,
};

/// What fixes the order of summation. It is chosen for the whole product, before any split.
struct Scheme {
  Method method;
  Index block_depth;
};

template <class T>
Scheme choose_scheme(const Gemm<T>& p) {
  const Index depth = std::max<Index>(p.depth, 1);
  if (is_block_format(p.b_layout)) return {Method::blocks, kBlockGroup};
  const Index block_depth = slab_depth(depth, p.b_layout);
  const bool is_encoded =
      p.b_layout == Layout::bfloat16_panels || (p.b_layout != Layout::strided && !is_ready(p));
  if (is_encoded && p.rows == 1 && p.patches == nullptr) return {Method::decoded_row, block_depth};
  if (p.b_layout != Layout::strided || p.patches != nullptr) return {Method::panels, block_depth};
  if (!p.accumulates && p.b.row_stride == 1 && depth >= 2 * kWidth<T> &&
      std::min(p.rows, p.columns) <= 3) {
    return {Method::dots, depth};
  }
  if (p.b.column_stride == 1 && p.columns >= kWidth<T>) {
    if (std::abs(p.b.row_stride) <= kInPlaceBytes / Index{sizeof(T)} / depth) {
      return {Method::in_place, block_depth};
    }
    if (p.rows <= 4) {
      const bool is_far = std::is_same_v<T, float> && !p.accumulates &&
                          p.columns >= kMinScaledWidth && p.columns > kMaxCachedElements / depth;
      return {is_far ? Method::scaled_rows : Method::in_place, kStreamedDepth};
    }
  }
  return {Method::panels, block_depth};
}

/// Where piece `index` begins when `size` is cut into `pieces` at multiples of `step`.
Index piece_start(Index size, Index step, Index pieces, Index index) {
  const auto steps = std::int64_t{divide_up(size, step)} * index / pieces;
  return std::min(static_cast<Index>(steps) * step, size);
}

/// The part of a product that makes the given rows and columns. `column` starts a panel.
template <class T>
Gemm<T> part_of(Gemm<T> p, Index row, Index rows, Index column, Index columns) {
  p.rows = rows;
  p.columns = columns;
  p.first_row += row;
  p.first_column += column;
  if (p.patches == nullptr) p.a += row * p.a_stride;
  p.c += row * p.c_stride + column;
  p.epilogue = p.epilogue.part(row * p.c_stride + column, column);
  const Index b_bytes = p.b_layout == Layout::strided
                            ? column * p.b.column_stride * Index{sizeof(T)}
                            : column / kWidth<T> * p.b.column_stride;
  p.b.data = static_cast<const std::byte*>(p.b.data) + b_bytes;
  return p;
}

template <class T>
void add_row(T* target, const T* addend, Index count) {
  simd::transform(target, count, [](auto a, auto b) { return a + b; }, target, addend);
}

/// Applies the activation and the residual to rows that are still in the cache.
template <class T>
void finish_rows(const Gemm<T>& p, const Epilogue<T>& epilogue, Index first, Index count) {
  if constexpr (kIsWord<T>) {
    for (Index row = first; p.finish != nullptr && row < first + count; ++row)
      (*p.finish)(p.c + row * p.c_stride, p.first_row + row, p.first_column, p.columns);
  } else if (epilogue.activation != nullptr || epilogue.residual != nullptr) {
    const Index rows_at_once = p.c_stride == p.columns ? count : 1;
    for (Index row = first; row < first + count; row += rows_at_once)
      epilogue.finish(p.c + row * p.c_stride, row * p.c_stride, rows_at_once * p.columns);
  }
}

template <class T>
void multiply_by_dots(const Gemm<T>& p) {
  // Rows of the long side per pass, few enough to stay cached for the short side's next row.
  const Index pass = std::min(p.rows, p.columns) == 1
                         ? p.rows * p.columns
                         : std::max<Index>(kMaxBlockBytes / Index{sizeof(T)} / p.depth, 4);
  const T* b = static_cast<const T*>(p.b.data);
  const Index b_stride = p.b.column_stride;
  if (p.rows <= p.columns) {
    for (Index column = 0; column < p.columns; column += pass) {
      for (Index row = 0; row < p.rows; ++row) {
        dot_rows(p.a + row * p.a_stride, b + column * b_stride, b_stride,
                 std::min(pass, p.columns - column), p.depth, p.c + row * p.c_stride + column, 1);
      }
    }
  } else {
    for (Index row = 0; row < p.rows; row += pass) {
      for (Index column = 0; column < p.columns; ++column) {
        dot_rows(b + column * b_stride, p.a + row * p.a_stride, p.a_stride,
                 std::min(pass, p.rows - row), p.depth, p.c + row * p.c_stride + column,
                 p.c_stride);
      }
    }
  }
  for (Index row = 0; p.epilogue.bias != nullptr && row < p.rows; ++row) {
    add_row(p.c + row * p.c_stride, p.epilogue.bias, p.columns);
  }
  finish_rows(p, p.epilogue, 0, p.rows);
}

/// Whether b is a transposed matrix that is large beside a. Packing reads it in many short runs,
/// which from main memory would take longer than the product, so each block is first read in order.
template <class T>
bool is_read_ahead(const Gemm<T>& p) {
  constexpr Index kMaxRows = 256;
  return p.b_layout == Layout::strided && p.b.row_stride == 1 && p.b.column_stride == p.depth &&
         p.rows <= kMaxRows && p.depth * p.columns > kMaxBlockBytes / Index{sizeof(T)};
}

/// Points `strip` at rows `[first, first + strip.depth)` of b, in a form that tiles can read.
template <class T>
void present_b(const Gemm<T>& p, Method method, Index first, T* scratch, Strip<T>& strip) {
  const T* b = static_cast<const T*>(p.b.data);
  strip.b = scratch;
  strip.b_stride = kWidth<T>;
  strip.panel_stride = strip.depth * kWidth<T>;
  if (method == Method::in_place) {
    strip.b = b + first * p.b.row_stride;
    strip.b_stride = p.b.row_stride;
    strip.panel_stride = kWidth<T>;
  } else if (p.b_layout == Layout::strided) {
    pack_panels(sizeof(T), {b + first * p.b.row_stride, p.b.row_stride, p.b.column_stride},
                strip.depth, p.columns, kWidth<T>, strip.panel_stride * sizeof(T), scratch);
  } else {
    const std::byte* slab = static_cast<const std::byte*>(p.b.data) +
                            first / slab_depth(p.depth, p.b_layout) * p.b.row_stride;
    if (is_ready(p)) {
      strip.b = reinterpret_cast<const T*>(slab);
      strip.b_is_bfloat16 = p.b_layout == Layout::bfloat16_panels;
      strip.panel_stride = p.b.column_stride / Index{sizeof(T)};
    } else if constexpr (std::is_same_v<T, float>) {
      for (Index panel = 0; panel * kWidth<T> < p.columns; ++panel)
        unpack_weight_panel(p.b_layout, slab + panel * p.b.column_stride, strip.depth,
                            scratch + panel * strip.panel_stride);
    }
  }
}

/// Runs `strip` over rows `[row, end)`, for the part of the depth that begins at `first`.
template <class T>
void multiply_rows(const Gemm<T>& p, Strip<T>& strip, Index row, Index end, Index first) {
  const bool starts = first == 0 && !p.accumulates;
  const bool ends = first + strip.depth == p.depth;
  Epilogue<T> rest = p.epilogue;
  strip.ceiling = ends ? rest.take_ceiling() : 0;
  strip.addend_stride = starts ? 0 : p.c_stride;
  for (; row < end; row += strip.rows, strip.a += strip.rows * strip.a_stride) {
    strip.rows = next_strip_rows(end - row, p.plan->strip_rows);
    strip.c = p.c + row * p.c_stride;
    strip.addend = starts ? p.epilogue.bias : strip.c;
    multiply_strip(strip);
    if (ends) finish_rows(p, rest, row, strip.rows);
  }
}

/// Gathers a few strips of patches at a time, so that they never leave the L1 cache.
template <class T>
void multiply_patches(const Gemm<T>& p, Strip<T>& strip, Index first) {
  constexpr Index kCapacity = 2 * simd::kTileRows * kMaxSlabDepth;
  alignas(64) std::array<T, kCapacity> gathered;
  const Index group =
      kCapacity / std::max<Index>(strip.depth, 32) / p.plan->strip_rows * p.plan->strip_rows;
  strip.a_stride = strip.depth;
  for (Index row = 0, rows = 0; row < p.rows; row += rows) {
    const Index left = p.rows - row;
    rows = left > group && left < 2 * group ? (left + 1) / 2 : std::min(group, left);
    gather_patches(*p.patches, p.a, {p.first_row + row, rows}, {first, strip.depth},
                   gathered.data(), strip.depth);
    strip.a = gathered.data();
    multiply_rows(p, strip, row, row + rows, first);
  }
}

/// Multiplies the part of the depth that begins at `first`.
template <class T>
void multiply_slab(const Gemm<T>& p, Scheme scheme, Index first, T* scratch) {
  Strip<T> strip{};
  strip.columns = p.columns;
  strip.tile_panels = p.plan->tile_panels;
  strip.a_stride = p.a_stride;
  strip.c_stride = p.c_stride;
  strip.depth = std::min(scheme.block_depth, p.depth - first);
  present_b(p, scheme.method, first, scratch, strip);
  if (p.patches == nullptr) {
    strip.a = p.a + first;
    multiply_rows(p, strip, 0, p.rows, first);
  } else if constexpr (!std::is_same_v<T, std::int64_t>) {
    multiply_patches(p, strip, first);
  }
}

void start_with_bias(const Gemm<float>& p) {
  for (Index row = 0; row < p.rows; ++row) {
    if (p.epilogue.bias != nullptr) std::copy_n(p.epilogue.bias, p.columns, p.c + row * p.c_stride);
    if (p.epilogue.bias == nullptr) std::fill_n(p.c + row * p.c_stride, p.columns, 0.0F);
  }
}

void multiply_by_scaled_rows(const Gemm<float>& p) {
  // Several rows of a share each piece of b while it is in the L1 cache.
  const Index piece = p.rows == 1 ? p.columns : 512;
  const auto* b = static_cast<const float*>(p.b.data);
  // The rows of a group are far apart, so that each is part of a long stream.
  const Index groups = p.depth / kScaledRows;
  for (Index first = 0; first < p.depth;
       first = first + 1 == groups ? groups * kScaledRows : first + 1) {
    for (Index column = 0; column < p.columns; column += piece) {
      for (Index row = 0; row < p.rows; ++row) {
        add_scaled_rows(p.a + row * p.a_stride + first, b + first * p.b.row_stride + column,
                        p.b.row_stride, first < groups ? kScaledRows : 1, groups,
                        std::min(piece, p.columns - column), p.c + row * p.c_stride + column);
      }
    }
  }
}

/// One row by a weight that needs decoding, which then happens in registers.
void multiply_decoded_row(const Gemm<float>& p) {
  const auto* slab = static_cast<const std::byte*>(p.b.data);
  for (Index first = 0; first < p.depth;
       first += slab_depth(p.depth, p.b_layout), slab += p.b.row_stride) {
    const Index depth = std::min(slab_depth(p.depth, p.b_layout), p.depth - first);
    std::array<float, kMaxSlabDepth> left{};
    std::copy_n(p.a + first, depth, left.begin());
    // The two panels lie far apart, since memory gives more to two streams than to one.
    constexpr Index kPanel = kWidth<float>;
    const Index panels = divide_up(p.columns, kPanel);
    const Index pairs = divide_up(panels, 2);
    for (Index near = 0; near < pairs; ++near) {
      const Index far = near + pairs < panels ? near + pairs : near;
      std::array<float, 2 * kPanel> sums;
      multiply_row_by_panels(p.b_layout,
                             {slab + near * p.b.column_stride, slab + far * p.b.column_stride},
                             depth, left.data(), sums.data());
      const auto add = [&](Index panel, const float* values) {
        add_row(p.c + panel * kPanel, values, std::min(kPanel, p.columns - panel * kPanel));
      };
      add(near, sums.data());
      if (far != near) add(far, sums.data() + kPanel);
    }
  }
}

template <class T>
void multiply_block(const Gemm<T>& p, Scheme scheme, T* scratch) {
  // With few rows, decoding is much of the work, and what it writes should stay in the L1 cache.
  constexpr Index kFewRows = 24;
  const bool decodes = p.b_layout != Layout::strided && !is_ready(p);
  const Index step = decodes && p.rows <= kFewRows ? (p.rows == 2 ? 2 : 3) * kWidth<T> : p.columns;
  Index first = 0;
  do {
    if (step >= p.columns) multiply_slab(p, scheme, first, scratch);
    for (Index column = 0; step < p.columns && column < p.columns; column += step)
      multiply_slab(part_of(p, 0, p.rows, column, std::min(step, p.columns - column)), scheme,
                    first, scratch);
    first += scheme.block_depth;
  } while (first < p.depth);
}

template <class T>
void multiply(const Gemm<T>& p, Scheme scheme, T* scratch) {
  if constexpr (std::is_same_v<T, float>) {
    const auto add_product = scheme.method == Method::blocks        ? add_block_product
                             : scheme.method == Method::decoded_row ? multiply_decoded_row
                             : scheme.method == Method::scaled_rows ? multiply_by_scaled_rows
                                                                    : nullptr;
    if (add_product != nullptr) {
      start_with_bias(p);
      add_product(p);
      return finish_rows(p, p.epilogue, 0, p.rows);
    }
  }
  if constexpr (!kIsWord<T>) {
    if (scheme.method == Method::dots) return multiply_by_dots(p);
  }
  // A partial panel cannot be read in place, since tiles read all of its width.
  const Index ragged = scheme.method == Method::in_place ? p.columns % kWidth<T> : 0;
  const Index body = p.columns - ragged;
  const bool reads_ahead = is_read_ahead(p);
  const Index blocks =
      reads_ahead ? block_count(p.columns, p.depth, kWidth<T>, kMaxBlockBytes)
                  : block_count(p.columns, scheme.block_depth, kWidth<T>, p.plan->block_bytes);
  for (Index block = 0, column = 0; block < blocks; ++block) {
    const Index end = piece_start(body, kWidth<T>, blocks, block + 1);
    const Gemm<T> part = part_of(p, 0, p.rows, column, end - column);
    if (reads_ahead) read_ahead(part.b.data, part.columns * p.depth * Index{sizeof(T)});
    multiply_block(part, scheme, scratch);
    column = end;
  }
  if (ragged > 0) {
    multiply_block(part_of(p, 0, p.rows, body, ragged), {Method::panels, scheme.block_depth},
                   scratch);
  }
}

template <class T>
GemmShape shape_for(const Gemm<T>& p, Scheme scheme, Index batches) {
  const RightOperand right =
      scheme.method == Method::scaled_rows ||
              (scheme.block_depth == kStreamedDepth && scheme.method == Method::in_place)
          ? RightOperand::streamed
      : is_ready(p) || scheme.method == Method::in_place ? RightOperand::ready
                                                         : RightOperand::packed;
  return {batches,
          p.rows,
          p.columns,
          p.depth,
          scheme.block_depth,
          kWidth<T>,
          right,
          kIsWord<T> ? kWordTileRows : 0};
}

template <class T>
GemmPlan plan_for(const GemmShape& shape, Method method) {
  if (method == Method::in_place || method == Method::panels)
    return choose_plan(shape, thread_count());
  // The other methods have no tile to choose. Reading b costs them as much as multiplying a few
  // rows by it.
  const double vector_products = static_cast<double>(shape.batches * shape.columns) *
                                 static_cast<double>(shape.rows + 3) *
                                 static_cast<double>(shape.depth + 8) / simd::kLanes<T>;
  return {.threads = threads_for(vector_products / (method == Method::blocks ? 4 : 2))};
}

}  // namespace

template <class T>
Index gemm_scratch_size(Index depth, Index columns) {
  constexpr Index kBlockSize = kMaxBlockBytes / sizeof(T);
  const Index width = round_up(std::min(columns, kBlockSize), kWidth<T>);
  constexpr Index kOverrun = 8 * kWidth<T>;
  return round_up(std::min(std::min(depth, kMaxSlabDepth) * width, kBlockSize) + kOverrun, 16);
}

template <class T>
GemmShape shape_of(const Gemm<T>& problem, Index batches) {
  return shape_for(problem, choose_scheme(problem), batches);
}

template <class T>
void gemm_serial(const Gemm<T>& problem, T* scratch) {
  const GemmPlan usual;
  Gemm<T> p = problem;
  p.plan = &usual;
  multiply(p, choose_scheme(p), scratch);
}

template <class T>
void gemm(const Gemm<T>& problem, const GemmBatch& batch) {
  const Index batches = product(batch.shape);
  const Index outputs = problem.rows * problem.columns;
  if (batches * outputs == 0) return;

  const Scheme scheme = choose_scheme(problem);
  const GemmShape shape = shape_for(problem, scheme, batches);
  const GemmPlan plan = problem.plan != nullptr ? *problem.plan : plan_for<T>(shape, scheme.method);
  const int threads = plan.threads;
  const GemmSplit split = split_product(shape, plan);
  const Index pieces = split.row_pieces * split.column_pieces;

  Gemm<T> whole = problem;
  whole.plan = &plan;
  Storage quantized;
  if constexpr (std::is_same_v<T, float>) {
    if (scheme.method == Method::blocks) {
      whole.a_stride = quantized_row_size(problem.b_layout, problem.depth);
      quantized = allocate({problem.rows, whole.a_stride}, sizeof(float));
      whole.a = quantized.data<float>();
      quantize_left(problem, quantized.data<float>());
    }
  }

  const bool packs =
      (scheme.method == Method::in_place || scheme.method == Method::panels) && !is_ready(problem);
  const Index scratch_size = packs ? gemm_scratch_size<T>(problem.depth, problem.columns) : 0;
  const Storage scratch = allocate({threads, scratch_size}, sizeof(T));
  parallel_tasks(batches * pieces, threads, [&](Index task, int thread) {
    const Index item = task / pieces;
    Gemm<T> p = whole;
    p.a += offset_of(item, batch.shape, batch.a_strides);
    p.b.data = static_cast<const T*>(p.b.data) + offset_of(item, batch.shape, batch.b_strides);
    p.c += item * outputs;
    p.epilogue = p.epilogue.part(item * outputs, 0);
    if (pieces > 1) {
      const Index strips = divide_up(p.rows, plan.strip_rows);
      const auto row_at = [&](Index piece) {
        return piece_start(p.rows, 1, strips, piece_start(strips, 1, split.row_pieces, piece));
      };
      const auto column_at = [&](Index piece) {
        return piece_start(p.columns, kPanelsPerTask * kWidth<T>, split.column_pieces, piece);
      };
      const Index row_piece = task % split.row_pieces;
      const Index column_piece = task % pieces / split.row_pieces;
      const Index row = row_at(row_piece);
      const Index column = column_at(column_piece);
      p = part_of(p, row, row_at(row_piece + 1) - row, column,
                  column_at(column_piece + 1) - column);
    }
    multiply(p, scheme, scratch.data<T>() + thread * scratch_size);
  });
}

template Index gemm_scratch_size<float>(Index, Index);
template Index gemm_scratch_size<double>(Index, Index);
template GemmShape shape_of(const Gemm<float>&, Index);
template void gemm_serial(const Gemm<float>&, float*);
template void gemm_serial(const Gemm<double>&, double*);
template void gemm(const Gemm<float>&, const GemmBatch&);
template void gemm(const Gemm<Word>&, const GemmBatch&);
template void gemm(const Gemm<double>&, const GemmBatch&);
template void gemm(const Gemm<std::int64_t>&, const GemmBatch&);

}  // namespace fourlane::kernels
