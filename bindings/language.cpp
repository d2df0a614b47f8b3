// Loading language models and generating with them.

#include <emscripten/bind.h>

#include "boundary.h"
#include "generate/decoder_loader.h"
#include "generate/sampling.h"

namespace fourlane::bindings {
namespace {

struct LanguageModel {
  std::unique_ptr<DecoderLoader> loader;
  std::unique_ptr<Decoder> decoder{};
  Sampler sampler{};
};

LanguageModel& model(Handle handle) { return *from_handle<LanguageModel>(handle); }
DecoderLoader& loader(Handle handle) { return *model(handle).loader; }
Decoder& decoder(Handle handle) { return *model(handle).decoder; }

/// The rest of the heap is room to work in.
constexpr double kShareForModel = 31.0 / 32;

double create_decoder(int context_length, bool has_float32_cache, double heap_limit) {
  return guarded([&] {
    const DecoderOptions options{
        .context_length = context_length,
        .cache_dtype = has_float32_cache ? DType::float32 : DType::float16,
        .memory_limit = static_cast<std::uint64_t>(heap_limit * kShareForModel)};
    return to_handle(new LanguageModel{std::make_unique<DecoderLoader>(options)});
  });
}

double push_header(Handle handle, int shard, Handle address, Handle length) {
  return guarded([&] { return loader(handle).push_header(shard, bytes_at(address, length)); });
}

double end_header(Handle handle, int shard) {
  return guarded([&] {
    loader(handle).end_header(shard);
    return loader(handle).shard_count();
  });
}

double describe_metadata(Handle handle) {
  return guarded([&] { return offer_text(loader(handle).metadata_json()); });
}

double plan_decoder(Handle handle) {
  return guarded([&] {
    loader(handle).plan();
    std::uint64_t size = 0;
    for (Index shard = 0; shard < loader(handle).shard_count(); ++shard)
      size += loader(handle).file_size(shard);
    return size;
  });
}

double push_weights(Handle handle, int shard, Handle address, Handle length) {
  return guarded([&] { loader(handle).push_weights(shard, bytes_at(address, length)); });
}

double finish_decoder(Handle handle) {
  return guarded([&] {
    model(handle).decoder = loader(handle).finish();
    model(handle).loader.reset();
    return offer_text(
        format_text(R"({"contextLength":{},"vocabularySize":{}})",
                    {decoder(handle).context_length(), decoder(handle).vocabulary_size()}));
  });
}

double begin_sequence(Handle handle, int rows) {
  return guarded([&] {
    const std::span list = ArgumentReader().read_list();
    return decoder(handle).begin(std::vector<std::int32_t>(list.begin(), list.end()), rows);
  });
}

double append_token(Handle handle, int token) {
  return guarded([&] { decoder(handle).append(token); });
}

double step_decoder(Handle handle, double milliseconds) {
  return guarded([&] { return decoder(handle).step(Budget(milliseconds)); });
}

std::span<const float> last_logits(Handle handle) {
  const Tensor& logits = decoder(handle).logits();
  return std::span(logits.data<float>(), logits.size()).last(decoder(handle).vocabulary_size());
}

double sample_token(Handle handle, double draw) {
  return guarded([&] {
    const std::span list = ArgumentReader().read_list();
    const SamplingOptions options{
        .repetition_penalty = static_cast<float>(list[0]),
        .temperature = static_cast<float>(list[1]),
        .top_k = static_cast<Index>(list[2]),
        .top_p = static_cast<float>(list[3]),
        .min_p = static_cast<float>(list[4]),
        .seed = static_cast<std::uint64_t>(static_cast<std::int64_t>(list[5]))};
    const std::span tokens = decoder(handle).tokens();
    const std::span recent = tokens.last(std::min(tokens.size(), static_cast<size_t>(list[6])));
    return model(handle).sampler.choose(last_logits(handle), recent, options,
                                        static_cast<std::uint64_t>(draw));
  });
}

/// Writes pairs of a token and its log-probability at `address`, and gives their number.
double write_log_probabilities(Handle handle, int token, int count, Handle address) {
  return guarded([&] {
    const std::vector found =
        model(handle).sampler.log_probabilities(last_logits(handle), token, count);
    auto* next = from_handle<double>(address);
    for (const Candidate& candidate : found) {
      *next++ = candidate.token;
      *next++ = candidate.value;
    }
    return found.size();
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(language) {
  emscripten::function("createDecoder", create_decoder);
  emscripten::function("pushHeader", push_header);
  emscripten::function(
      "hasHeader", +[](Handle handle, int shard) { return loader(handle).has_header(shard); });
  emscripten::function("endHeader", end_header);
  emscripten::function("describeMetadata", describe_metadata);
  emscripten::function("planDecoder", plan_decoder);
  emscripten::function("pushWeights", push_weights);
  emscripten::function("finishDecoder", finish_decoder);
  emscripten::function("beginSequence", begin_sequence);
  emscripten::function("appendToken", append_token);
  emscripten::function("stepDecoder", step_decoder);
  emscripten::function(
      "logitsAddress", +[](Handle handle) {
        return static_cast<double>(to_handle(decoder(handle).logits().data<float>()));
      });
  emscripten::function("sampleToken", sample_token);
  emscripten::function("writeLogProbabilities", write_log_probabilities);
  emscripten::function("resetDecoder", +[](Handle handle) { decoder(handle).reset(); });
  emscripten::function(
      "destroyDecoder", +[](Handle handle) { delete from_handle<LanguageModel>(handle); });
}

}  // namespace fourlane::bindings
