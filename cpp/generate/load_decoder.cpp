// The part of the loader that reads from a file system.

#include "formats/read_file.h"
#include "generate/decoder_loader.h"

namespace fourlane {

std::unique_ptr<Decoder> load_decoder(const std::vector<std::string>& shards,
                                      DecoderOptions options) {
  DecoderLoader loader(options);
  std::vector<Index> header_bytes(shards.size());
  for (Index shard = 0; shard < std::ssize(shards); ++shard) {
    read_chunks(shards[shard], [&](std::span<const std::byte> chunk) {
      header_bytes[shard] += loader.push_header(shard, chunk);
      return !loader.has_header(shard);
    });
  }
  loader.plan();
  for (Index shard = 0; shard < std::ssize(shards); ++shard) {
    read_chunks(shards[shard], [&](std::span<const std::byte> chunk) {
      const Index skipped = std::min(header_bytes[shard], std::ssize(chunk));
      header_bytes[shard] -= skipped;
      loader.push_weights(shard, chunk.subspan(skipped));
      return true;
    });
  }
  return loader.finish();
}

}  // namespace fourlane
