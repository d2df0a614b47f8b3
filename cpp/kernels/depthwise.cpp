#include "kernels/depthwise.h"

#include <array>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "kernels/read_ahead.h"
#include "kernels/rectify.h"
#include "simd/order.h"

// A tile is a few neighbouring outputs. It finds its inputs through a table of pointers, in which
// padding points to a pixel of zeros, so the image is never copied.

namespace fourlane::kernels {
namespace {

using simd::kLanes;
using simd::unroll;

constexpr Index kWideTile = 7;
constexpr Index kNarrowTile = 4;
/// A larger input and its output do not stay in the L2 cache.
constexpr Index kCachedBytes = Index{512} * 1024;

template <class T>
struct Tile {
  /// For each run of taps, the pixels that it meets.
  const T* const* table;
  Index runs;
  const T *weights, *bias;
  Index channels, pixels;
  float ceiling;
  T* out;
  /// Null, or what to read ahead meanwhile.
  std::array<const T*, 2> next_in{};
  const T* next_out = nullptr;
};

constexpr Index run_span(Index pixels, Index taps, Index stride) {
  return (pixels - 1) * stride + taps;
}

/// One vector of channels. Each input of a run of `Taps` taps is loaded once, for all its outputs.
template <class T, int Pixels, int Taps, int Stride, class Load, class Store>
FOURLANE_INLINE void convolve_vector(const Tile<T>& tile, Index channel, const Load& load,
                                     const Store& store) {
  constexpr int kSpan = run_span(Pixels, Taps, Stride);
  const Index channels = tile.channels;
  std::array<simd::Vector<T>, Pixels> sums;
  sums.fill(load(tile.bias + channel));
  const T* weights = tile.weights + channel;
  const T* const* inputs = tile.table;
  const T* const* const end = inputs + tile.runs * kSpan;
#pragma GCC unroll 1
  do {
    std::array<simd::Vector<T>, Taps> taps;
    unroll<Taps>([&](int tap) { taps[tap] = load(weights + tap * channels); });
#pragma GCC unroll 32
    for (int column = 0; column < kSpan; ++column) {
      const auto x = load(inputs[column] + channel);
      unroll<Pixels>([&](int pixel) {
        const int tap = column - pixel * Stride;
        if (tap < 0 || tap >= Taps) return;
        sums[pixel] = simd::multiply_add(x, taps[tap], sums[pixel]);
        simd::keep_in_order(sums[pixel]);
      });
    }
    weights += Taps * channels;
    inputs += kSpan;
  } while (inputs != end);
  rectify(sums, tile.ceiling);
  T* out = tile.out + channel;
  unroll<Pixels>([&](int pixel) {
    if (pixel < tile.pixels) store(out + pixel * channels, sums[pixel]);
  });
}

/// The last vector of channels may overlap the one before it.
template <class T, int Pixels, int Taps, int Stride>
void convolve_tile(const Tile<T>& given) {
  const Tile<T> tile = given;
  for (Index next = 0; next < tile.channels; next += kLanes<T>) {
    const Index channel = std::min(next, tile.channels - kLanes<T>);
    if constexpr (Pixels == kWideTile) {
      const auto read_part = [&](const T* pixels, Index count) {
        if (pixels != nullptr) read_ahead(pixels + channel * count, count * simd::kVectorBytes);
      };
      unroll<Stride>([&](int i) { read_part(tile.next_in[i], Pixels * Stride); });
      read_part(tile.next_out, Pixels);
    }
    convolve_vector<T, Pixels, Taps, Stride>(
        tile, channel, [](const T* from) { return simd::load(from); },
        [](T* to, simd::Vector<T> sum) { simd::store(to, sum); });
  }
}

template <class T>
void convolve_few_channels(const Tile<T>& tile) {
  convolve_vector<T, kNarrowTile, 1, 1>(
      tile, 0, [&](const T* from) { return simd::load_tail(from, tile.channels); },
      [&](T* to, simd::Vector<T> sum) { simd::store_tail(to, sum, tile.channels); });
}

/// The kernels for runs of so many taps. With one tap, the table can express any stride.
template <class T>
struct Kernels {
  Index taps, stride;
  void (*narrow)(const Tile<T>&);
  void (*wide)(const Tile<T>&);
};

template <class T, int Taps, int Stride>
constexpr Kernels<T> kKernels{Taps, Stride, convolve_tile<T, kNarrowTile, Taps, Stride>,
                              convolve_tile<T, kWideTile, Taps, Stride>};

template <class T>
Kernels<T> choose_kernels(const Depthwise<T>& p) {
  if (p.channels < kLanes<T>) return {1, 1, convolve_few_channels<T>, nullptr};
  if constexpr (std::is_same_v<T, float>) {
    for (const Kernels<T>& kernels : {kKernels<T, 3, 1>, kKernels<T, 3, 2>, kKernels<T, 5, 1>,
                                      kKernels<T, 5, 2>, kKernels<T, 7, 1>}) {
      if (kernels.taps == p.taps.back() && kernels.stride == p.strides.back() &&
          p.dilations.back() == 1)
        return kernels;
    }
  }
  return kKernels<T, 1, 1>;
}

/// Computes lines of the output, which run along its last axis.
template <class T>
class LineConvolver {
 public:
  explicit LineConvolver(const Depthwise<T>& p)
      : p_(&p),
        kernels_(choose_kernels(p)),
        rows_(product(p.taps) / p.taps.back()),
        x_end_(p.x + p.images * product(p.sizes) * p.channels),
        out_end_(p.out + p.images * product(p.out_sizes) * p.channels),
        is_far_(x_end_ - p.x > kCachedBytes / Index{sizeof(T)} && p.channels < kCachedBytes),
        epilogue_(p.epilogue),
        ceiling_(epilogue_.take_ceiling()),
        zeros_(allocate({p.channels}, sizeof(T))) {
    std::fill_n(zeros_.data<T>(), p.channels, T{});
  }

  /// The pointers that a thread needs, in whole cache lines.
  Dims scratch_shape() const {
    const Index per_run = run_span(kWideTile, kernels_.taps, kernels_.stride) + 1;
    return {rows_, p_->taps.back() / kernels_.taps, round_up(per_run, 16)};
  }

  void run(Index line, Index first, Index end, const T** scratch) const {
    const Depthwise<T>& p = *p_;
    for (Index row = 0; row < rows_; ++row) scratch[row] = find_row(line, row);
    Tile<T> tile{.table = scratch + rows_,
                 .runs = rows_ * (p.taps.back() / kernels_.taps),
                 .weights = p.weights,
                 .bias = epilogue_.bias != nullptr ? epilogue_.bias : zeros_.data<T>(),
                 .channels = p.channels,
                 .pixels = 0,
                 .ceiling = ceiling_,
                 .out = p.out + (line * p.out_sizes.back() + first) * p.channels};
    for (; first < end; first += tile.pixels, tile.out += tile.pixels * p.channels) {
      const Index left = end - first;
      const bool is_wide =
          kernels_.wide != nullptr && left > kNarrowTile && left != 2 * kNarrowTile;
      const Index width = is_wide ? kWideTile : kNarrowTile;
      tile.pixels = std::min(width, left);
      fill_table(first, width, scratch, scratch + rows_);
      if (is_far_) look_ahead(first + tile.pixels, scratch, tile);
      (is_wide ? kernels_.wide : kernels_.narrow)(tile);
      epilogue_.finish(tile.out, tile.out - p.out, tile.pixels * p.channels);
    }
  }

 private:
  /// The line of the input that one row of taps meets, or null if that is padding.
  const T* find_row(Index line, Index row) const {
    const Depthwise<T>& p = *p_;
    Index offset = 0;
    Index step = p.sizes.back() * p.channels;
    for (int axis = p.sizes.size() - 2; axis >= 0; --axis) {
      const std::int64_t position = std::int64_t{line % p.out_sizes[axis]} * p.strides[axis] +
                                    std::int64_t{row % p.taps[axis]} * p.dilations[axis] -
                                    p.before[axis];
      if (position < 0 || position >= p.sizes[axis]) return nullptr;
      offset += static_cast<Index>(position) * step;
      step *= p.sizes[axis];
      line /= p.out_sizes[axis];
      row /= p.taps[axis];
    }
    return p.x + offset + line * step;
  }

  /// Points at what the tile from `next` on writes, and reads that the line above did not.
  void look_ahead(Index next, const T* const* rows, Tile<T>& tile) const {
    const Depthwise<T>& p = *p_;
    const Index written = kWideTile * p.channels;
    const auto within = [](const T* start, std::int64_t offset, Index count, const T* end) {
      return start != nullptr && offset + count <= end - start ? start + offset : nullptr;
    };
    tile.next_out = within(tile.out, tile.pixels * p.channels, written, out_end_);
    const std::int64_t offset =
        (std::int64_t{next} * p.strides.back() + kernels_.taps / 2) * p.channels;
    for (Index i = 0; i < std::min(kernels_.stride, rows_); ++i)
      tile.next_in[i] = within(rows[rows_ - 1 - i], offset, written * kernels_.stride, x_end_);
  }

  void fill_table(Index first, Index width, const T* const* rows, const T** table) const {
    const Depthwise<T>& p = *p_;
    const Index span = run_span(width, kernels_.taps, kernels_.stride);
    const Index runs = p.taps.back() / kernels_.taps;
    const Index step = kernels_.taps > 1 ? 1 : p.strides.back();
    const Index size = p.sizes.back();
    const Index channels = p.channels;
    const T* zeros = zeros_.data<T>();
    for (Index run = 0; run < runs; ++run) {
      std::int64_t position = std::int64_t{first} * p.strides.back() +
                              std::int64_t{run} * p.dilations.back() - p.before.back();
      // Columns [begin, end) lie within the line.
      Index begin = 0;
      Index end = span;
      for (; begin < span && position < 0; ++begin) position += step;
      while (end > begin && position + std::int64_t{end - 1 - begin} * step >= size) --end;
      for (Index row = 0; row < rows_; ++row) {
        const T** entries = table + (row * runs + run) * span;
        if (rows[row] == nullptr || end - begin < span) std::fill_n(entries, span, zeros);
        if (rows[row] == nullptr) continue;
        for (Index column = begin; column < end; ++column)
          entries[column] =
              rows[row] + (static_cast<Index>(position) + (column - begin) * step) * channels;
      }
    }
  }

  const Depthwise<T>* p_;
  Kernels<T> kernels_;
  /// The taps on all axes but the last.
  Index rows_;
  const T *x_end_, *out_end_;
  bool is_far_;
  Epilogue<T> epilogue_;
  float ceiling_;
  Storage zeros_;
};

}  // namespace

template <class T>
void depthwise_convolution(const Depthwise<T>& p) {
  constexpr Index kPartWidth = 16 * kWideTile;
  constexpr Index kTasksPerThread = 4;
  const Index width = p.out_sizes.back();
  const Index pixels = p.images * product(p.out_sizes);
  if (pixels * p.channels == 0) return;
  const LineConvolver<T> convolver(p);
  const int threads = threads_for(static_cast<double>(pixels * p.channels) *
                                  static_cast<double>(product(p.taps)) / kLanes<T>);
  Dims shape = convolver.scratch_shape();
  shape.insert(0, threads);
  const Storage scratch = allocate(shape, sizeof(T*));
  const Index line_parts = divide_up(width, kPartWidth);
  const Index parts = pixels / width * line_parts;
  const Index share = divide_up(parts, threads * kTasksPerThread);
  parallel_tasks(divide_up(parts, share), threads, [&](Index task, int thread) {
    for (Index part = task * share; part < std::min(parts, (task + 1) * share); ++part) {
      const Index first = part % line_parts * kPartWidth;
      convolver.run(part / line_parts, first, std::min(first + kPartWidth, width),
                    scratch.data<const T*>() + thread * product(shape, 1));
    }
  });
}

template void depthwise_convolution(const Depthwise<float>&);
template void depthwise_convolution(const Depthwise<double>&);

}  // namespace fourlane::kernels
