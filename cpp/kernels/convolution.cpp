#include "kernels/convolution.h"

#include <array>

#include "core/function_ref.h"
#include "core/storage.h"
#include "core/thread_pool.h"
#include "kernels/copy.h"
#include "kernels/gemm.h"
#include "kernels/rectify.h"
#include "kernels/reduce.h"
#include "kernels/strided.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

using simd::kLanes;
using simd::unroll;

/// Neighbouring outputs along the last axis. `channels` are those of the output.
struct Line {
  const float *x, *weights, *bias;
  std::span<const Index> taps;
  Index channels, step;
  float ceiling;
  float* out;
};

/// `Vectors` vectors of outputs for each pixel of a line; or with `AreRows`, that many outputs.
template <bool AreRows, int Vectors>
void narrow_pixels(const Line& line, Index count) {
  constexpr int kPixels = NarrowFilters::kMinWidth;
  const Index step = line.step;
  const Index weight_step = AreRows ? kLanes<float> : line.channels;
  const Index spacing = kLanes<float> * (AreRows ? std::ssize(line.taps) : 1);
  for (Index next = 0; next < count; next += kPixels) {
    const Index pixel = std::min(next, count - kPixels);
    std::array<std::array<simd::F32, Vectors>, kPixels> sums{};
    const float* x = line.x + pixel * step;
    const float* weights = line.weights;
#pragma GCC unroll 1
    for (const Index tap : line.taps) {
      std::array<simd::F32, Vectors> right;
      unroll<Vectors>([&](int v) { right[v] = simd::load(weights + v * spacing); });
      unroll<kPixels>([&](int p) {
        const float* from = x + tap + p * step;
        const simd::F32 left = AreRows ? simd::load(from) : simd::splat(*from);
        unroll<Vectors>(
            [&](int v) { sums[p][v] = simd::multiply_add(left, right[v], sums[p][v]); });
      });
      weights += weight_step;
    }
    unroll<Vectors>([&](int v) {
      float* out = line.out + pixel * line.channels + v * (AreRows ? 1 : kLanes<float>);
      if constexpr (AreRows) {
        const float bias = line.bias != nullptr ? line.bias[v] : 0;
        unroll<kPixels>(
            [&](int p) { out[p * line.channels] = simd::sum_lanes(sums[p][v]) + bias; });
      } else {
        const auto bias =
            line.bias != nullptr ? simd::load(line.bias + v * kLanes<float>) : simd::F32{};
        std::array<simd::F32, kPixels> results;
        unroll<kPixels>([&](int p) { results[p] = sums[p][v] + bias; });
        rectify(results, line.ceiling);
        unroll<kPixels>([&](int p) { simd::store(out + p * line.channels, results[p]); });
      }
    });
  }
}

constexpr std::array kNarrowKernels{std::array{narrow_pixels<false, 1>, narrow_pixels<false, 2>},
                                    std::array{narrow_pixels<true, 1>, narrow_pixels<true, 2>}};

Extent piece_of(Index size, Index pieces, Index index) {
  const auto start = [&](Index piece) {
    return static_cast<Index>(std::int64_t{size} * piece / pieces);
  };
  return {start(index), start(index + 1) - start(index)};
}

/// Part of a line of the output: `count` pixels from `first`, whose patches begin at `offset`.
struct Segment {
  Index first, count, offset;
};

/// Threaded. A pixel costs about `work` multiply-adds. Lines are cut into level parts.
void for_each_segment(const Patches& patches, Index work, FunctionRef<void(const Segment&)> body) {
  constexpr Index kMaxCount = 64;
  const Index width = patches.shape.back();
  const Index parts = divide_up(width, kMaxCount);
  const Dims lines = patches.shape.first(patches.shape.size() - 1);
  const double cycles =
      static_cast<double>(std::min(width, kMaxCount)) * static_cast<double>(work) / kLanes<float>;
  parallel_ranges(product(lines) * parts, cycles, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Extent part = piece_of(width, parts, task % parts);
      body({task / parts * width + part.first, part.count,
            offset_of(task / parts, lines, patches.strides) + part.first * patches.strides.back()});
    }
  });
}

/// A sum over patches is cut into pieces by its shape alone, so threads cannot change it.
Index piece_count(Index patches, Index result_size) {
  constexpr Index kMinPatches = 512;
  constexpr Index kMaxPartialElements = Index{1} << 20;
  return std::clamp<Index>(std::min(patches / kMinPatches, kMaxPartialElements / result_size), 1,
                           16);
}

/// Lets `body` add to `pieces` zeroed partial results, and sums those.
template <class T, class Body>
void sum_pieces(Index pieces, Index size, T* out, const Body& body) {
  const Storage storage = pieces > 1 ? allocate({pieces, size}, sizeof(T)) : Storage();
  T* partials = pieces > 1 ? storage.data<T>() : out;
  std::memset(partials, 0, pieces * size * sizeof(T));
  body(partials);
  if (pieces > 1) reduce(Reduction::sum, dtype_of<T>(), partials, {1, pieces, size}, out);
}

}  // namespace

bool NarrowFilters::are_rows(Index outputs) { return outputs < 4; }

bool NarrowFilters::suit(Index channels, Index outputs, Index taps) {
  constexpr Index kMaxOutputs = 24;
  if (taps == 1 || channels * outputs == 0) return false;
  return are_rows(outputs) ? channels % kLanes<float> == 0
                           : outputs % kLanes<float> == 0 && outputs <= kMaxOutputs;
}

void narrow_convolution(const Patches& patches, const float* x, const NarrowFilters& filters,
                        Epilogue<float> epilogue, float* out) {
  const bool are_rows = NarrowFilters::are_rows(filters.outputs);
  const float ceiling = are_rows ? 0 : epilogue.take_ceiling();
  std::vector<Index> taps;
  for (const Index run : patches.runs) {
    for (Index i = 0; i < patches.run_length; i += are_rows ? kLanes<float> : 1)
      taps.push_back(run + i);
  }
  const Index depth = std::ssize(patches.runs) * patches.run_length;
  const Index outputs = filters.groups * filters.outputs;
  for_each_segment(patches, outputs * depth / 2, [&](const Segment& segment) {
    for (Index output = 0, count = 0; output < outputs; output += count) {
      const Index left = filters.outputs - output % filters.outputs;
      const Index vectors = std::min<Index>(are_rows ? left : left / kLanes<float>, 2);
      const Line line{x + segment.offset + output / filters.outputs * filters.channels,
                      filters.weights + output * (are_rows ? depth : 1),
                      epilogue.bias != nullptr ? epilogue.bias + output : nullptr,
                      taps,
                      outputs,
                      patches.strides.back(),
                      ceiling,
                      out + segment.first * outputs + output};
      kNarrowKernels[are_rows ? 1 : 0][vectors - 1](line, segment.count);
      count = are_rows ? vectors : vectors * kLanes<float>;
    }
    epilogue.finish(out + segment.first * outputs, segment.first * outputs,
                    segment.count * outputs);
  });
}

template <class T>
void filter_gradient(const Patches& patches, const T* x, const T* cotangent, Index cotangent_stride,
                     Index filters, T* out) {
  constexpr Index kBlock = 192;
  constexpr Index kMaxColumns = 320;
  const Index count = product(patches.shape);
  const Index columns = std::ssize(patches.runs) * patches.run_length;
  if (filters * columns == 0) return;
  const Index pieces = piece_count(count, filters * columns);
  const Index width = round_up(divide_up(columns, divide_up(columns, kMaxColumns)), 2 * kLanes<T>);
  const Index parts = divide_up(columns, width);
  const int threads = threads_for(static_cast<double>(count) *
                                  static_cast<double>(filters * columns) / (2 * kLanes<T>));
  const Index scratch_size = kBlock * (filters + width) + gemm_scratch_size<T>(kBlock, width);
  const Storage scratch = allocate({threads, scratch_size}, sizeof(T));
  sum_pieces(pieces, filters * columns, out, [&](T* partials) {
    parallel_tasks(pieces * parts, threads, [&](Index task, int thread) {
      T* transposed = scratch.data<T>() + thread * scratch_size;
      T* gathered = transposed + kBlock * filters;
      const Extent piece = piece_of(count, pieces, task / parts);
      const Index column = task % parts * width;
      const Extent part{column, std::min(width, columns - column)};
      for (Index done = 0; done < piece.count; done += kBlock) {
        const Extent block{piece.first + done, std::min(kBlock, piece.count - done)};
        transpose(sizeof(T), block.count, filters, cotangent + block.first * cotangent_stride,
                  cotangent_stride, transposed, kBlock);
        gather_patches(patches, x, block, part, gathered, width);
        gemm_serial(Gemm<T>{.rows = filters,
                            .columns = part.count,
                            .depth = block.count,
                            .a = transposed,
                            .a_stride = kBlock,
                            .b = {gathered, width, 1},
                            .c = partials + task / parts * filters * columns + column,
                            .c_stride = columns,
                            .accumulates = true},
                    gathered + kBlock * width);
      }
    });
  });
}

template <class T>
void depthwise_filter_gradient(const Patches& patches, const T* x, const T* cotangent, T* out) {
  const Index count = product(patches.shape);
  const Index channels = patches.run_length;
  const Index size = std::ssize(patches.runs) * channels;
  if (size == 0) return;
  const Index pieces = piece_count(count, size);
  sum_pieces(pieces, size, out, [&](T* partials) {
    if (count == 0) return;
    parallel_tasks(pieces, threads_for(static_cast<double>(count) * static_cast<double>(size) / 2),
                   [&](Index index, int /*thread*/) {
                     const Extent piece = piece_of(count, pieces, index);
                     Cursor patch(patches.shape, patches.strides, piece.first);
                     for (Index i = piece.first; i < piece.first + piece.count;
                          ++i, patch.advance()) {
                       T* sums = partials + index * size;
                       for (const Index tap : patches.runs) {
                         simd::transform(
                             sums, channels,
                             [](auto a, auto b, auto c) { return simd::multiply_add(a, b, c); },
                             x + patch.offset() + tap, cotangent + i * channels, sums);
                         sums += channels;
                       }
                     }
                   });
  });
}

template void filter_gradient(const Patches&, const float*, const float*, Index, Index, float*);
template void filter_gradient(const Patches&, const double*, const double*, Index, Index, double*);
template void depthwise_filter_gradient(const Patches&, const float*, const float*, float*);
template void depthwise_filter_gradient(const Patches&, const double*, const double*, double*);

}  // namespace fourlane::kernels
