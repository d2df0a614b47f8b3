#include "kernels/attention.h"

#include <array>
#include <utility>
#include <vector>

#include "core/storage.h"
#include "core/thread_pool.h"
#include "kernels/convert.h"
#include "kernels/copy.h"
#include "kernels/gemm.h"
#include "kernels/half_products.h"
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
/// Read in place, float16 keys and values are widened so many at a time, for the L1 cache.
constexpr Index kWidenedElements = 4096;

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

/// A few rows of attention that share keys and values: queries of one head, or, where there is
/// only one query, heads of one group.
struct Rows {
  Index batch, head, query, count;
};

/// The keys or the values of one head, a row for each position.
class HeadMatrix {
 public:
  void reserve(const Attention& p, Index width, bool packs) {
    type_ = p.key_value_type;
    width_ = width;
    piece_ = packs || type_ == DType::float32
                 ? p.keys
                 : std::min(divide_up(kWidenedElements, std::max<Index>(width, 1)), p.keys);
    if (type_ != DType::float32) widened_ = allocate({piece_, width}, sizeof(float));
  }

  void select(const HeadArray& array, Index batch, Index head) {
    matrix_ = {static_cast<const std::byte*>(array.data) +
                   (batch * array.batch_stride + head * array.head_stride) * size_of(type_),
               array.row_stride, array.column_stride};
  }

  /// The most rows that `read` gives at once.
  Index piece() const { return piece_; }

  /// Multiplies a strip by `count` rows where they lie, if they are float16 that `kernel` can take.
  bool multiply_halves(bool (*kernel)(const HalfProduct&), const Strip<float>& strip, Index first,
                       Index count) const {
    return type_ == DType::float16 && matrix_.column_stride == 1 &&
           HalfProduct::takes_width(width_) &&
           kernel(
               {.rows = strip.rows,
                .a = strip.a,
                .a_stride = strip.a_stride,
                .b = static_cast<const std::uint16_t*>(matrix_.data) + first * matrix_.row_stride,
                .b_stride = matrix_.row_stride,
                .positions = count,
                .width = width_,
                .c = strip.c,
                .c_stride = strip.c_stride});
  }

  /// As float32, until the next call.
  StridedMatrix read(Index first, Index count) const {
    const void* data =
        static_cast<const std::byte*>(matrix_.data) + first * matrix_.row_stride * size_of(type_);
    if (type_ == DType::float32) return {data, matrix_.row_stride, matrix_.column_stride};
    constexpr Index kChunk = 1024;
    std::array<std::uint16_t, kChunk> gathered;
    const bool is_dense = matrix_.row_stride == width_ && matrix_.column_stride == 1;
    if (is_dense) convert(type_, data, DType::float32, widened_.data(), count * width_);
    for (Index done = 0; !is_dense && done < count * width_; done += kChunk) {
      const Index length = std::min(kChunk, count * width_ - done);
      read_range(2, {count, width_}, data, {matrix_.row_stride, matrix_.column_stride}, done,
                 length, gathered.data());
      convert(type_, gathered.data(), DType::float32, widened_.data<float>() + done, length);
    }
    return {widened_.data(), width_, 1};
  }

 private:
  StridedMatrix matrix_{};
  Storage widened_;
  Index width_ = 0, piece_ = 0;
  DType type_ = DType::float32;
};

StridedMatrix transposed(const StridedMatrix& matrix) {
  return {matrix.data, matrix.column_stride, matrix.row_stride};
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
    keys_.reserve(p, p.key_width, packs_);
    values_.reserve(p, p.value_width, packs_);
    if (packs_) {
      key_panels_ = floats(score_stride_, p.key_width);
      value_panels_ = floats(p.keys, round_up(p.value_width, kWidth));
    } else {
      gemm_scratch_ = floats(1, std::max(gemm_scratch_size<float>(p.key_width, p.keys),
                                         gemm_scratch_size<float>(p.keys, p.value_width)));
    }
  }

  void run(const Attention& p, Rows rows) {
    load_head(p, rows.batch, rows.head / p.group);
    for (Index left = rows.count; left > 0; left -= rows.count) {
      rows.count = next_strip_rows(left);
      run_strip(p, rows);
      (p.queries == 1 ? rows.head : rows.query) += rows.count;
    }
  }

 private:
  void load_head(const Attention& p, Index batch, Index head) {
    const Index id = batch * p.heads + head;
    if (std::exchange(loaded_, id) == id) return;
    keys_.select(p.key, batch, head);
    values_.select(p.value, batch, head);
    if (!packs_) return;
    constexpr Index kRowBytes = kWidth * sizeof(float);
    pack_panels(sizeof(float), transposed(keys_.read(0, p.keys)), p.key_width, p.keys, kWidth,
                p.key_width * kRowBytes, key_panels_.data());
    pack_panels(sizeof(float), values_.read(0, p.keys), p.keys, p.value_width, kWidth,
                p.keys * kRowBytes, value_panels_.data());
  }

  /// Takes so few rows at a time that their number does not change the order of summation.
  void multiply_in_place(const Strip<float>& strip, const StridedMatrix& b,
                         bool accumulates) const {
    for (Index row = 0, rows = 0; row < strip.rows; row += rows) {
      rows = next_strip_rows(strip.rows - row, kMaxUnpackedQueries);
      gemm_serial(Gemm<float>{.rows = rows,
                              .columns = strip.columns,
                              .depth = strip.depth,
                              .a = strip.a + row * strip.a_stride,
                              .a_stride = strip.a_stride,
                              .b = b,
                              .c = strip.c + row * strip.c_stride,
                              .c_stride = strip.c_stride,
                              .accumulates = accumulates},
                  gemm_scratch_.data<float>());
    }
  }

  /// The strip's columns are the keys from `first` on.
  void multiply_by_keys(Strip<float> strip, Index first) const {
    if (packs_) {
      strip.columns = round_up(strip.columns, kWidth);
      strip.panel_stride = strip.depth * kWidth;
      strip.b = key_panels_.data<float>() + first * strip.depth;
      return multiply_strip(strip);
    }
    if (keys_.multiply_halves(dot_half_rows, strip, first, strip.columns)) return;
    for (const Index end = first + strip.columns; first < end;
         first += strip.columns, strip.c += strip.columns) {
      strip.columns = std::min(keys_.piece(), end - first);
      multiply_in_place(strip, transposed(keys_.read(first, strip.columns)), false);
    }
  }

  /// The strip's depth is the values from `first` on.
  void multiply_by_values(const Attention& p, Strip<float> strip, Index first) const {
    if (packs_) {
      strip.panel_stride = p.keys * kWidth;
      strip.b = value_panels_.data<float>() + first * kWidth;
      return multiply_strip(strip);
    }
    const Index count = strip.depth;
    if (values_.multiply_halves(mix_half_rows, strip, first, count)) return;
    Index done = 0;
    do {
      strip.depth = std::min(values_.piece(), count - done);
      multiply_in_place(strip, values_.read(first + done, strip.depth), done > 0);
      strip.a += strip.depth;
      done += strip.depth;
    } while (done < count);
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

  void run_strip(const Attention& p, const Rows& where) {
    const auto [batch, head, first, rows] = where;
    const Index head_step = p.queries == 1 ? 1 : 0;
    const Index query_step = 1 - head_step;
    const Index begin = visible_keys(p, first).begin / kWidth * kWidth;
    const Index count =
        std::max(visible_keys(p, first + (rows - 1) * query_step).end, begin) - begin;
    auto* scores = scores_.data<float>();
    Strip<float> strip{};
    strip.rows = rows;
    strip.columns = count;
    strip.depth = p.key_width;
    strip.a = row_of<float>(p.query, batch, head, first);
    strip.a_stride = head_step == 1 ? p.query.head_stride : p.query.row_stride;
    strip.b_stride = kWidth;
    strip.c = scores;
    strip.c_stride = score_stride_;
    multiply_by_keys(strip, begin);

    std::array<float, simd::kTileRows> sums{};
    for (Index row = 0; row < rows; ++row) {
      const Index query = first + row * query_step;
      const KeyRange keys = visible_keys(p, query);
      float* all = scores + row * score_stride_;
      float* visible = all + (keys.begin - begin);
      const Index length = keys.end - keys.begin;
      adjust_scores(p, batch, head + row * head_step, query, keys, visible);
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
    strip.c = p.out + ((batch * p.queries + first) * p.heads + head) * p.value_width;
    strip.c_stride = (head_step == 1 ? 1 : p.heads) * p.value_width;
    multiply_by_values(p, strip, begin);
    for (Index row = 0; row < rows; ++row) {
      float* out = strip.c + row * strip.c_stride;
      if (sums[row] > 0 || (!p.options.zero_undefined_rows && p.keys > 0)) {
        scale_row(out, p.value_width, 1 / sums[row], out);
      } else {
        std::fill_n(out, p.value_width, 0.0F);
      }
    }
  }

  Storage scores_, key_panels_, value_panels_, gemm_scratch_;
  HeadMatrix keys_, values_;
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
  if (p.queries == 1) {
    // The heads of a group stay together, unless that would leave a thread idle.
    const Index groups = p.heads / p.group;
    const Index size = divide_up(p.group, divide_up(threads, p.batches * groups));
    const Index pieces = divide_up(p.group, size);
    parallel_tasks(p.batches * groups * pieces, threads, [&](Index task, int thread) {
      const Index first = task % pieces * size;
      workers[thread].run(p, {task / pieces / groups, task / pieces % groups * p.group + first, 0,
                              std::min(size, p.group - first)});
    });
    return;
  }
  const Index blocks = divide_up(p.queries, kQueryBlock);
  parallel_tasks(p.batches * p.heads * blocks, threads, [&](Index task, int thread) {
    const Index first = task % blocks * kQueryBlock;
    workers[thread].run(p, {task / blocks / p.heads, task / blocks % p.heads, first,
                            std::min(kQueryBlock, p.queries - first)});
  });
}

}  // namespace fourlane::kernels
