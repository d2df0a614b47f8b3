#include "kernels/elementwise.h"

#include <cstring>
#include "core/thread_pool.h"
#include "kernels/convert.h"
#include "kernels/copy.h"
#include "kernels/strided.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

constexpr Index kBlockBytes = 4096;
/// From this width on, a block per row costs less than gathering rows into blocks.
constexpr Index kMinRowForDirectBlocks = 64;
constexpr int kMaxValues = kMaxElementwiseInputs + kMaxElementwiseSteps;

struct alignas(64) Buffer {
  std::array<std::byte, kBlockBytes> bytes;
};

/// How the output is cut into blocks: no block crosses a boundary between segments.
struct Plan {
  Dims shape;
  std::array<Dims, kMaxElementwiseInputs> strides;
  Index segment;
  Index block;
  Index blocks_per_segment;
};

Plan make_plan(const ElementwiseProgram& program, const Dims& shape) {
  Plan plan;
  plan.shape = shape;
  Index widest = size_of(program.compute_type);
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    plan.strides[i] = program.inputs[i].strides;
    widest = std::max(widest, size_of(program.inputs[i].dtype));
  }
  coalesce(plan.shape, std::span(plan.strides).first(program.inputs.size()));
  const Index width = plan.shape.back();
  plan.block = kBlockBytes / widest;
  if (width >= kMinRowForDirectBlocks) {
    plan.segment = width;
  } else {
    // Whole rows per block, so that a broadcast row needs gathering only once.
    plan.segment = product(plan.shape);
    plan.block -= plan.block % width;
  }
  plan.blocks_per_segment = divide_up(plan.segment, plan.block);
  return plan;
}

/// Presents one input as dense blocks of the compute type, in place where it can.
class BlockReader {
 public:
  void open(const ElementwiseInput& input, const Dims& shape, const Dims& strides, DType compute) {
    input_ = &input;
    shape_ = &shape;
    strides_ = &strides;
    compute_ = compute;
    buffered_count_ = 0;
    const Dims dense = dense_strides(shape);
    is_dense_ = strides == dense;
    repeats_row_ = std::all_of(strides.begin(), strides.end() - 1, [](Index s) { return s == 0; });
  }

  /// Whether every block is one value.
  bool is_repeated(bool within_row) const {
    return strides_->back() == 0 && (within_row || repeats_row_);
  }

  const void* read_repeated(Index first) {
    const Index offset = repeats_row_ ? 0 : offset_of(first, *shape_, *strides_);
    if (buffered_count_ == 0 || offset != buffered_offset_) {
      const void* value =
          static_cast<const std::byte*>(input_->data) + offset * size_of(input_->dtype);
      double converted = 0;
      if (input_->dtype != compute_) convert(input_->dtype, value, compute_, &converted, 1);
      repeat_value(input_->dtype != compute_ ? &converted : value, size_of(compute_),
                   buffer_.bytes.data());
      buffered_offset_ = offset;
      buffered_count_ = 1;
    }
    return buffer_.bytes.data();
  }

  const void* read(Index first, Index count, bool within_row, Buffer& staging) {
    const Index size = size_of(input_->dtype);
    const Index offset = is_dense_ ? first : offset_of(first, *shape_, *strides_);
    const void* values = static_cast<const std::byte*>(input_->data) + offset * size;
    const bool in_place = is_dense_ || (within_row && strides_->back() == 1);
    const bool converts =
        input_->dtype != compute_ && (input_->dtype != DType::boolean || compute_ != DType::uint8);
    if (in_place && !converts) return values;

    void* buffer = buffer_.bytes.data();
    if ((within_row || repeats_row_) && offset == buffered_offset_ && count <= buffered_count_) {
      return buffer;
    }
    buffered_offset_ = offset;
    buffered_count_ = count;
    if (!in_place) {
      void* gathered = converts ? staging.bytes.data() : buffer;
      read_range(size, *shape_, input_->data, *strides_, first, count, gathered);
      values = gathered;
    }
    if (converts) convert(input_->dtype, values, compute_, buffer, count);
    return buffer;
  }

 private:
  Buffer buffer_;
  const ElementwiseInput* input_;
  const Dims* shape_;
  const Dims* strides_;
  DType compute_;
  bool is_dense_, repeats_row_;
  Index buffered_offset_ = 0, buffered_count_ = 0;
};

void run_blocks(const ElementwiseProgram& program, const Plan& plan, DType out_type, std::byte* out,
                Index begin, Index end) {
  std::array<BlockReader, kMaxElementwiseInputs> readers;
  std::array<Buffer, kMaxElementwiseSteps> results;
  Buffer staging;
  std::array<const void*, kMaxValues> values;
  const std::size_t input_count = program.inputs.size();
  for (std::size_t i = 0; i < input_count; ++i) {
    readers[i].open(program.inputs[i], plan.shape, plan.strides[i], program.compute_type);
  }
  const bool within_row = plan.segment == plan.shape.back();
  unsigned repeated = 0;
  for (std::size_t i = 0; i < input_count && !program.steps.empty(); ++i)
    repeated |= readers[i].is_repeated(within_row) ? 1U << i : 0;

  Index start = begin % plan.blocks_per_segment * plan.block;
  Index first = begin / plan.blocks_per_segment * plan.segment + start;
  for (Index block = begin, count = 0; block < end; ++block, first += count) {
    count = std::min(plan.block, plan.segment - start);
    start = start + count < plan.segment ? start + count : 0;
    void* target = out + first * size_of(out_type);
    std::size_t next = 0;
    for (; next < input_count; ++next)
      values[next] = ((repeated >> next) & 1U) != 0
                         ? readers[next].read_repeated(first)
                         : readers[next].read(first, count, within_row, staging);
    for (const ElementwiseStep& step : program.steps) {
      const bool is_final = &step == &program.steps.back() && out_type == program.compute_type;
      void* result = is_final ? target : results[next - input_count].bytes.data();
      const auto [a, b, c] = step.operands;
      step.function(
          result, count, values[a], values[b], values[c],
          ((repeated >> a) & 1U) | ((repeated >> b) & 1U) << 1 | ((repeated >> c) & 1U) << 2);
      values[next++] = result;
    }
    if (values[next - 1] != target)
      convert(program.compute_type, values[next - 1], out_type, target, count);
  }
}

}  // namespace

void repeat_value(const void* value, Index size, void* target) {
  std::uint64_t pattern = 0;
  if (size == 8) {
    std::memcpy(&pattern, value, 8);
  } else if (size == 1) {
    pattern = *static_cast<const std::uint8_t*>(value) * 0x0101010101010101U;
  } else {
    std::memcpy(&pattern, value, 4);
    pattern |= pattern << 32;
  }
  simd::unroll<kRepeatedBytes / simd::kVectorBytes>([&](int v) {
    simd::store(static_cast<std::byte*>(target) + v * simd::kVectorBytes, simd::splat(pattern));
  });
}

void run_elementwise(const ElementwiseProgram& program, const Dims& shape, DType out_type,
                     void* out) {
  const Index count = product(shape);
  if (count == 0) return;
  const Plan plan = make_plan(program, shape);
  const double block_cycles =
      program.cycles_per_element * static_cast<double>(std::min(plan.block, plan.segment));
  parallel_ranges(count / plan.segment * plan.blocks_per_segment, block_cycles,
                  [&](Index begin, Index end) {
                    run_blocks(program, plan, out_type, static_cast<std::byte*>(out), begin, end);
                  });
}

}  // namespace fourlane::kernels
