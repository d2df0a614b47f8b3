#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>

#include "generate/decoder.h"
#include "ops/stored_weights.h"

namespace fourlane {

struct DecoderOptions {
  /// 0 stands for the model's own, up to 4096.
  Index context_length = 0;
  DType cache_dtype = DType::float16;
  /// The most bytes that the weights and the cache may take.
  std::uint64_t memory_limit = INT64_MAX;
};

/// Loads a GGUF model from chunks that may end anywhere: first the header of each shard, then
/// `plan`, and then their weights. After an error it can only be destroyed.
class DecoderLoader {
 public:
  explicit DecoderLoader(DecoderOptions options = {});

  /// Gives the bytes that it used, which are fewer than it was given once the header is whole.
  Index push_header(Index shard, std::span<const std::byte> chunk);
  bool has_header(Index shard) const;
  /// For a file that has ended: fails, with the likely cause, unless its header is whole.
  void end_header(Index shard) const;

  // These need the first shard's header.
  Index shard_count() const;
  /// All its keys, as one JSON object.
  std::string metadata_json() const;

  /// Sets the model's memory aside. Fails on what is not supported, and on a model that cannot fit.
  void plan();
  /// Where the shard's last tensor ends.
  std::uint64_t file_size(Index shard) const;
  /// Takes the bytes that follow the header.
  void push_weights(Index shard, std::span<const std::byte> chunk);
  /// Fails if a shard was cut off.
  std::unique_ptr<Decoder> finish();

 private:
  /// A tensor that has yet to arrive whole.
  struct Destination {
    const gguf::TensorEntry* entry;
    WeightPacker packer;
    Tensor* slot;
  };

  struct Shard {
    gguf::HeaderParser header;
    std::deque<Destination> awaited;
    std::int64_t position = 0;
  };

  const gguf::HeaderParser& header(Index shard) const;
  std::map<std::string, Dims> tensor_shapes() const;
  using Entries = std::map<const Tensor*, const gguf::TensorEntry*>;
  using Destinations = std::map<const gguf::TensorEntry*, Destination>;
  /// Sends projections of one input to one weight, if they are alike: one large product costs less
  /// than several, above all on threads.
  static void join(const std::vector<Affine*>& parts, Affine& whole, const Entries& entries,
                   Destinations& destinations);
  void allocate_all(const TensorSlots& slots);

  DecoderOptions options_;
  std::map<Index, Shard> shards_;
  Architecture model_{};
  std::vector<KvCache> caches_;
};

/// Loads a file, or shards in their order.
std::unique_ptr<Decoder> load_decoder(const std::vector<std::string>& shards,
                                      DecoderOptions options = {});

}  // namespace fourlane
