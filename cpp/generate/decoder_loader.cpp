#include "generate/decoder_loader.h"

#include <cmath>

#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane {
namespace {

constexpr Index kDefaultContext = 4096;
constexpr Index kMaxContext = 1 << 24;
constexpr Index kMaxShards = 1024;

/// A vector is stored as a matrix of one row.
Index outputs_of(const gguf::TensorEntry& entry) {
  return entry.shape.size() > 1 ? entry.shape[0] : 1;
}

std::int64_t mebibytes(std::int64_t bytes) {
  return (bytes >> 20) + (bytes % (1 << 20) > 0 ? 1 : 0);
}

}  // namespace

DecoderLoader::DecoderLoader(DecoderOptions options) : options_(options) {
  if (options.cache_dtype != DType::float16 && options.cache_dtype != DType::float32)
    fail(ErrorCode::invalid_argument, "the cache must be float16 or float32, not {}",
         {options.cache_dtype});
  if (options.context_length < 0 || options.context_length > kMaxContext)
    fail(ErrorCode::invalid_argument, "the context can be at most {} tokens, not {}",
         {kMaxContext, options.context_length});
}

Index DecoderLoader::push_header(Index shard, std::span<const std::byte> chunk) {
  const Index used = shards_[shard].header.push(chunk);
  std::int64_t total = 0;
  for (const auto& [index, other] : shards_) total += other.header.size();
  if (total > gguf::kMaxHeaderBytes)
    fail(ErrorCode::invalid_model, "the shards have more than {} bytes of headers",
         {gguf::kMaxHeaderBytes});
  return used;
}

bool DecoderLoader::has_header(Index shard) const {
  return shards_.contains(shard) && shards_.at(shard).header.is_whole();
}

void DecoderLoader::end_header(Index shard) const {
  if (!shards_.contains(shard)) gguf::HeaderParser().require_whole();
  shards_.at(shard).header.require_whole();
}

const gguf::HeaderParser& DecoderLoader::header(Index shard) const {
  end_header(shard);
  return shards_.at(shard).header;
}

Index DecoderLoader::shard_count() const {
  const double count = header(0).metadata().number("split.count").value_or(1);
  if (std::isnan(count) || count < 0 || count > kMaxShards)
    fail(ErrorCode::invalid_model, "a model may have at most {} shards", {kMaxShards});
  return std::max<Index>(static_cast<Index>(count), 1);
}

std::string DecoderLoader::metadata_json() const { return header(0).json(); }

std::uint64_t DecoderLoader::file_size(Index shard) const {
  std::int64_t end = header(shard).size();
  for (const gguf::TensorEntry& entry : header(shard).tensors()) {
    if (entry.offset < end)
      fail(ErrorCode::invalid_model, "tensor {} overlaps another", {entry.name});
    end = entry.offset + entry.bytes();
  }
  return end;
}

std::map<std::string, Dims> DecoderLoader::tensor_shapes() const {
  if (std::ssize(shards_) != shard_count())
    fail(ErrorCode::invalid_model, "the model has {} shards, not {}",
         {shard_count(), shards_.size()});
  std::map<std::string, Dims> shapes;
  for (Index shard = 0; shard < shard_count(); ++shard) {
    if (header(shard).metadata().number("split.no").value_or(0) != static_cast<double>(shard))
      fail(ErrorCode::invalid_model, "file {} is not shard {} of this model",
           {shard + 1, shard + 1});
    for (const gguf::TensorEntry& entry : header(shard).tensors()) {
      if (!shapes.emplace(entry.name, entry.shape).second)
        fail(ErrorCode::invalid_model, "the model has the tensor {} twice", {entry.name});
    }
  }
  return shapes;
}

void DecoderLoader::plan() {
  const TensorSlots slots = describe_architecture(header(0).metadata(), tensor_shapes(), model_);
  if (options_.context_length == 0)
    options_.context_length = std::min(model_.trained_context, kDefaultContext);
  std::int64_t weights = 0;
  for (const auto& [index, shard] : shards_) {
    file_size(index);
    for (const gguf::TensorEntry& entry : shard.header.tensors())
      weights += packed_weight_bytes(entry.layout(), outputs_of(entry), entry.shape.back());
  }
  const std::int64_t cache = std::int64_t{2} * std::ssize(model_.layers) * model_.key_value_heads *
                             model_.head_width * options_.context_length *
                             size_of(options_.cache_dtype);
  const std::string needs =
      format_text("the model needs {} MiB for its weights and {} MiB for a context of {} tokens",
                  {mebibytes(weights), mebibytes(cache), options_.context_length});
  const auto limit = static_cast<std::int64_t>(options_.memory_limit);
  if (weights + cache > limit)
    fail(ErrorCode::out_of_memory, "{}, and the limit is {} MiB", {needs, limit >> 20});
  try {
    allocate_all(slots);
  } catch (const Error& error) {
    fail(ErrorCode::out_of_memory, "{}, which is more than is free: {}", {needs, error.what()});
  }
}

void DecoderLoader::join(const std::vector<Affine*>& parts, Affine& whole, const Entries& entries,
                         Destinations& destinations) {
  if (!entries.contains(&parts[0]->weight)) return;
  const gguf::TensorEntry& first = *entries.at(&parts[0]->weight);
  Index outputs = 0;
  for (Affine* part : parts) {
    const gguf::TensorEntry& entry = *entries.at(&part->weight);
    if (entry.layout() != first.layout() || outputs % WeightPacker::kPartAlignment != 0 ||
        entries.contains(&part->bias) != entries.contains(&parts[0]->bias))
      return;
    outputs += outputs_of(entry);
  }
  const WeightPacker packer(first.layout(), outputs, first.shape.back());
  outputs = 0;
  for (Affine* part : parts) {
    const gguf::TensorEntry* entry = entries.at(&part->weight);
    destinations.emplace(
        entry, Destination{entry, packer.part(outputs, outputs_of(*entry)), &whole.weight});
    outputs += outputs_of(*entry);
  }
}

void DecoderLoader::allocate_all(const TensorSlots& slots) {
  Entries entries;
  for (const auto& [index, shard] : shards_) {
    for (const gguf::TensorEntry& entry : shard.header.tensors())
      entries[slots.at(entry.name)] = &entry;
  }
  Destinations joined;
  for (DecoderLayer& layer : model_.layers) {
    join({&layer.query, &layer.key, &layer.value}, layer.query_key_value, entries, joined);
    join({&layer.gate, &layer.up}, layer.up, entries, joined);
  }
  for (auto& [index, shard] : shards_) {
    shard.position = shard.header.size();
    for (const gguf::TensorEntry& entry : shard.header.tensors()) {
      shard.awaited.push_back(
          joined.contains(&entry)
              ? joined.at(&entry)
              : Destination{&entry,
                            WeightPacker(entry.layout(), outputs_of(entry), entry.shape.back()),
                            slots.at(entry.name)});
    }
  }
  while (caches_.size() < model_.layers.size())
    caches_.emplace_back(options_.cache_dtype, model_.key_value_heads, options_.context_length,
                         model_.head_width);
}

void DecoderLoader::push_weights(Index index, std::span<const std::byte> chunk) {
  end_header(index);
  Shard& shard = shards_.at(index);
  const std::int64_t first = shard.position;
  shard.position += std::ssize(chunk);
  while (!shard.awaited.empty() && shard.awaited.front().entry->offset < shard.position) {
    auto& [entry, packer, slot] = shard.awaited.front();
    const std::int64_t end = entry->offset + entry->bytes();
    const std::int64_t begin = std::max(entry->offset, first);
    try {
      packer.push(chunk.subspan(begin - first, std::min(end, shard.position) - begin));
    } catch (Error& error) {
      error.add_context("tensor " + entry->name);
      throw;
    }
    if (end > shard.position) return;
    constexpr std::int32_t kOnlyRow = 0;
    *slot = entry->shape.size() > 1
                ? packer.weight()
                : views::reshape(stored_rows(packer.weight(), {&kOnlyRow, 1}), entry->shape);
    shard.awaited.pop_front();
  }
}

std::unique_ptr<Decoder> DecoderLoader::finish() {
  if (caches_.empty()) fail(ErrorCode::invalid_argument, "the model has not been planned");
  for (const auto& [index, shard] : shards_) {
    if (!shard.awaited.empty()) {
      fail(ErrorCode::invalid_model, "{} is cut off after {} of its {} bytes",
           {shards_.size() > 1 ? format_text("shard {}", {index + 1}) : "the GGUF file",
            shard.position, file_size(index)});
    }
  }
  for (DecoderLayer& layer : model_.layers) {
    if (!layer.query && layer.query.bias)
      layer.query_key_value.bias = concat({layer.query.bias, layer.key.bias, layer.value.bias});
    if (!layer.gate && layer.gate.bias) layer.up.bias = concat({layer.gate.bias, layer.up.bias});
  }
  return std::make_unique<Decoder>(std::move(model_), std::move(caches_), options_.context_length);
}

}  // namespace fourlane
