#include "kernels/convolution.h"

#include <array>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "kernels/copy.h"
#include "kernels/gemm.h"
#include "kernels/reduce.h"
#include "kernels/strided.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

using simd::kLanes;
using simd::unroll;

template <class T>
struct DepthwiseLine {
  const T *x, *weights, *bias;
  std::span<const Index> taps;
  Index channels, step;
  T* out;
};

/// `Pixels` neighbouring outputs, for `Vectors` vectors of channels, which share their weights.
template <class T, int Pixels, int Vectors, class Load, class Store>
FOURLANE_INLINE void depthwise_tile(const DepthwiseLine<T>& line, Index pixel, Index channel,
                                    const Load& load, const Store& store) {
  std::array<std::array<simd::Vector<T>, Vectors>, Pixels> sums;
  unroll<Vectors>([&](int v) {
    const auto bias =
        line.bias != nullptr ? load(line.bias + channel + v * kLanes<T>) : simd::Vector<T>{};
    unroll<Pixels>([&](int p) { sums[p][v] = bias; });
  });
  const Index step = line.step;
  const Index channels = line.channels;
  const T* x = line.x + pixel * step + channel;
  const T* weights = line.weights + channel;
#pragma GCC unroll 1
  for (const Index tap : line.taps) {
    unroll<Vectors>([&](int v) {
      const auto weight = load(weights + v * kLanes<T>);
      unroll<Pixels>([&](int p) {
        sums[p][v] =
            simd::multiply_add(load(x + tap + p * step + v * kLanes<T>), weight, sums[p][v]);
      });
    });
    weights += channels;
  }
  T* out = line.out + pixel * channels + channel;
  unroll<Pixels>([&](int p) {
    unroll<Vectors>([&](int v) { store(out + p * channels + v * kLanes<T>, sums[p][v]); });
  });
}

template <class T, int Pixels>
void depthwise_pixels(const DepthwiseLine<T>& line, Index pixel) {
  Index channel = 0;
  for (; channel + 2 * kLanes<T> <= line.channels; channel += 2 * kLanes<T>) {
    depthwise_tile<T, Pixels, 2>(
        line, pixel, channel, [](const T* from) { return simd::load(from); },
        [](T* to, simd::Vector<T> sum) { simd::store(to, sum); });
  }
  if (channel == line.channels) return;
  for (Index next = pixel; next < pixel + Pixels; ++next) {
    simd::for_each_vector<T>(line.channels - channel, [&](auto load, auto store) {
      depthwise_tile<T, 1, 1>(line, next, channel, load, store);
    });
  }
}

/// A sum over patches is cut into pieces by its shape alone, so threads cannot change it.
Index piece_count(Index patches, Index result_size) {
  constexpr Index kMinPatches = 512;
  constexpr Index kMaxPartialElements = Index{1} << 20;
  return std::clamp<Index>(std::min(patches / kMinPatches, kMaxPartialElements / result_size), 1,
                           16);
}

Extent piece_of(Index size, Index pieces, Index index) {
  const auto start = [&](Index piece) {
    return static_cast<Index>(std::int64_t{size} * piece / pieces);
  };
  return {start(index), start(index + 1) - start(index)};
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

template <class T>
void depthwise_convolution(const Patches& patches, const T* x, const T* weights,
                           const Epilogue<T>& epilogue, T* out) {
  constexpr Index kSegment = 64;
  const Index channels = patches.run_length;
  const Index width = patches.shape.back();
  const Index segments = divide_up(width, kSegment);
  const Dims lines = patches.shape.first(patches.shape.size() - 1);
  const auto cycles =
      static_cast<double>(std::min(width, kSegment) * channels * std::ssize(patches.runs)) /
      kLanes<T>;
  parallel_ranges(product(lines) * segments, cycles, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index first = task % segments * kSegment;
      const Index count = std::min(kSegment, width - first);
      const Index step = patches.strides.back();
      const DepthwiseLine<T> line{
          x + offset_of(task / segments, lines, patches.strides) + first * step,
          weights,
          epilogue.bias,
          patches.runs,
          channels,
          step,
          out + (task / segments * width + first) * channels};
      // The last group of pixels may overlap the one before it.
      for (Index pixel = 0; count >= 4 && pixel < count; pixel += 4)
        depthwise_pixels<T, 4>(line, std::min(pixel, count - 4));
      for (Index pixel = 0; count < 4 && pixel < count; ++pixel)
        depthwise_pixels<T, 1>(line, pixel);
      epilogue.finish(line.out, line.out - out, count * channels);
    }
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

template void depthwise_convolution(const Patches&, const float*, const float*,
                                    const Epilogue<float>&, float*);
template void depthwise_convolution(const Patches&, const double*, const double*,
                                    const Epilogue<double>&, double*);
template void filter_gradient(const Patches&, const float*, const float*, Index, Index, float*);
template void filter_gradient(const Patches&, const double*, const double*, Index, Index, double*);
template void depthwise_filter_gradient(const Patches&, const float*, const float*, float*);
template void depthwise_filter_gradient(const Patches&, const double*, const double*, double*);

}  // namespace fourlane::kernels
