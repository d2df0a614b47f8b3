#include "kernels/attention.h"

#include <array>
#include <utility>
#include <vector>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "kernels/convert.h"
#include "kernels/copy.h"
#include "kernels/gemm.h"
#include "kernels/math.h"
#include "kernels/normalize.h"
#include "kernels/tile.h"

namespace fourlane::kernels {
namespace {

using simd::F32;

constexpr Index kWidth = 2 * simd::kLanes<float>;
/// Queries per task. It is fixed, because the keys that a strip of queries skips depend on it.
constexpr Index kQueryBlock = 48;
/// Up to this many queries, keys and values are read in place rather than packed.
constexpr Index kMaxUnpackedQueries = 3;

template <class T>
const T* row_of(const HeadArray& array, Index batch, Index head, Index row) {
  return static_cast<const T*>(array.data) + batch * array.batch_stride + head * array.head_stride +
         row * array.row_stride;
}

struct KeyRange {
  Index begin, end;
};

KeyRange visible_keys(const Attention& p, Index query) {
  const AttentionOptions& options = p.options;
  const std::int64_t next = std::int64_t{query} + options.causal_offset + 1;
  const auto clamp = [&](std::int64_t key) {
    return static_cast<Index>(std::clamp<std::int64_t>(key, 0, p.keys));
  };
  return {options.window > 0 ? clamp(next - options.window) : 0,
          options.causal ? clamp(next) : p.keys};
}

/// One thread's memory, which keeps the keys and values of the head that it last worked on.
class Worker {
 public:
  void reserve(const Attention& p) {
    const auto floats = [](Index rows, Index columns) {
      return allocate({rows, columns}, sizeof(float));
    };
    packs_ = p.queries > kMaxUnpackedQueries;
    score_stride_ = round_up(p.keys, kWidth);
    scores_ = floats(simd::kTileRows, score_stride_);
    if (p.key_value_type != DType::float32) {
      wide_keys_ = floats(p.keys, p.key_width);
      wide_values_ = floats(p.keys, p.value_width);
    }
    if (packs_) {
      key_panels_ = floats(score_stride_, p.key_width);
      value_panels_ = floats(p.keys, round_up(p.value_width, kWidth));
    } else {
      gemm_scratch_ = floats(1, std::max(gemm_scratch_size<float>(p.key_width, p.keys),
                                         gemm_scratch_size<float>(p.keys, p.value_width)));
    }
  }

  void run(const Attention& p, Index batch, Index head, Index first, Index count) {
    load_head(p, batch, head / p.group);
    for (Index rows = 0; count > 0; first += rows, count -= rows) {
      rows = next_strip_rows(count);
      run_strip(p, batch, head, first, rows);
    }
  }

 private:
  static StridedMatrix head_matrix(const Attention& p, const HeadArray& array, Index batch,
                                   Index head, Index width, const Storage& wide) {
    if (p.key_value_type == DType::float32) {
      return {row_of<float>(array, batch, head, 0), array.row_stride, array.column_stride};
    }
    constexpr Index kChunk = 1024;
    std::array<std::uint16_t, kChunk> halves;
    for (Index done = 0; done < p.keys * width; done += kChunk) {
      const Index count = std::min(kChunk, p.keys * width - done);
      read_range(2, {p.keys, width}, row_of<std::uint16_t>(array, batch, head, 0),
                 {array.row_stride, array.column_stride}, done, count, halves.data());
      convert(p.key_value_type, halves.data(), DType::float32, wide.data<float>() + done, count);
    }
    return {wide.data(), width, 1};
  }

  void load_head(const Attention& p, Index batch, Index head) {
    const Index id = batch * p.heads + head;
    if (std::exchange(loaded_, id) == id) return;
    keys_ = head_matrix(p, p.key, batch, head, p.key_width, wide_keys_);
    std::swap(keys_.row_stride, keys_.column_stride);
    values_ = head_matrix(p, p.value, batch, head, p.value_width, wide_values_);
    if (!packs_) return;
    constexpr Index kRowBytes = kWidth * sizeof(float);
    pack_panels(sizeof(float), keys_, p.key_width, p.keys, kWidth, p.key_width * kRowBytes,
                key_panels_.data());
    pack_panels(sizeof(float), values_, p.keys, p.value_width, kWidth, p.keys * kRowBytes,
                value_panels_.data());
  }

  /// Runs `strip`, whose b is the part of `matrix`, or of its `panels`, from (row, column) on.
  void multiply(Strip<float> strip, const StridedMatrix& matrix, const Storage& panels, Index row,
                Index column) const {
    if (packs_) {
      strip.b = panels.data<float>() + column / kWidth * strip.panel_stride + row * kWidth;
      strip.b_stride = kWidth;
      multiply_strip(strip);
      return;
    }
    const float* b = static_cast<const float*>(matrix.data) + row * matrix.row_stride +
                     column * matrix.column_stride;
    gemm_serial(Gemm<float>{.rows = strip.rows,
                            .columns = strip.columns,
                            .depth = strip.depth,
                            .a = strip.a,
                            .a_stride = strip.a_stride,
                            .b = {b, matrix.row_stride, matrix.column_stride},
                            .c = strip.c,
                            .c_stride = strip.c_stride},
                gemm_scratch_.data<float>());
  }

  static void adjust_scores(const Attention& p, Index batch, Index head, Index query, KeyRange keys,
                            float* scores) {
    const AttentionOptions& options = p.options;
    const Index count = keys.end - keys.begin;
    const float* bias =
        p.bias.data != nullptr ? row_of<float>(p.bias, batch, head, query) + keys.begin : nullptr;
    const F32 scale = simd::splat(static_cast<float>(options.scale));
    if (bias != nullptr && options.soft_cap == 0 && p.mask.data == nullptr) {
      simd::transform(
          scores, count, [&](F32 s, F32 b) { return simd::multiply_add(s, scale, b); }, scores,
          bias);
      return;
    }
    if (options.soft_cap == 0) {
      scale_row(scores, count, scale[0], scores);
    } else {
      const F32 cap = simd::splat(static_cast<float>(options.soft_cap));
      const F32 factor = scale / cap;
      simd::transform(scores, count, [&](F32 s) { return cap * math::tanh(s * factor); }, scores);
    }
    if (p.mask.data != nullptr) {
      const std::uint8_t* __restrict mask =
          row_of<std::uint8_t>(p.mask, batch, head, query) + keys.begin;
      const auto fill = static_cast<float>(options.mask_fill);
      const std::uint8_t hidden = options.mask_hides_on ? 1 : 0;
      for (Index key = 0; key < count; ++key)
        scores[key] = mask[key] == hidden ? fill : scores[key];
    }
    if (bias != nullptr)
      simd::transform(scores, count, [](F32 s, F32 b) { return s + b; }, scores, bias);
  }

  void run_strip(const Attention& p, Index batch, Index head, Index first, Index rows) {
    const Index begin = visible_keys(p, first).begin / kWidth * kWidth;
    const Index count = std::max(visible_keys(p, first + rows - 1).end, begin) - begin;
    auto* scores = scores_.data<float>();
    Strip<float> strip{};
    strip.rows = rows;
    strip.columns = packs_ ? round_up(count, kWidth) : count;
    strip.depth = p.key_width;
    strip.a = row_of<float>(p.query, batch, head, first);
    strip.a_stride = p.query.row_stride;
    strip.panel_stride = p.key_width * kWidth;
    strip.c = scores;
    strip.c_stride = score_stride_;
    multiply(strip, keys_, key_panels_, 0, begin);

    std::array<float, simd::kTileRows> sums{};
    for (Index row = 0; row < rows; ++row) {
      const KeyRange keys = visible_keys(p, first + row);
      float* all = scores + row * score_stride_;
      float* visible = all + (keys.begin - begin);
      const Index length = keys.end - keys.begin;
      adjust_scores(p, batch, head, first + row, keys, visible);
      sums[row] = exponentiate_row(visible, length, visible);
      if (length < count) {
        std::fill(all, visible, 0.0F);
        std::fill(visible + length, all + count, 0.0F);
      }
    }

    strip.columns = p.value_width;
    strip.depth = count;
    strip.a = scores;
    strip.a_stride = score_stride_;
    strip.panel_stride = p.keys * kWidth;
    strip.c = p.out + ((batch * p.queries + first) * p.heads + head) * p.value_width;
    strip.c_stride = p.heads * p.value_width;
    multiply(strip, values_, value_panels_, begin, 0);
    for (Index row = 0; row < rows; ++row) {
      float* out = strip.c + row * strip.c_stride;
      if (sums[row] > 0 || (!p.options.zero_undefined_rows && p.keys > 0)) {
        scale_row(out, p.value_width, 1 / sums[row], out);
      } else {
        std::fill_n(out, p.value_width, 0.0F);
      }
    }
  }

  Storage scores_, wide_keys_, wide_values_, key_panels_, value_panels_, gemm_scratch_;
  StridedMatrix keys_{}, values_{};
  Index score_stride_ = 0;
  Index loaded_ = -1;
  bool packs_ = false;
};

}  // namespace

void attention(const Attention& p) {
  if (p.batches * p.heads * p.queries * p.value_width == 0) return;
  const double cycles_per_score =
      3 + static_cast<double>(p.key_width + p.value_width) / (2 * simd::kLanes<float>);
  const int threads =
      threads_for(static_cast<double>(p.batches * p.heads) * static_cast<double>(p.queries + 3) *
                  static_cast<double>(p.keys + 16) * cycles_per_score);
  std::vector<Worker> workers(threads);
  for (Worker& worker : workers) worker.reserve(p);
  const Index blocks = divide_up(p.queries, kQueryBlock);
  parallel_tasks(p.batches * p.heads * blocks, threads, [&](Index task, int thread) {
    const Index first = task % blocks * kQueryBlock;
    workers[thread].run(p, task / blocks / p.heads, task / blocks % p.heads, first,
                        std::min(kQueryBlock, p.queries - first));
  });
}

}  // namespace fourlane::kernels
