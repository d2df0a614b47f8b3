// Translation. The graphs load as sessions of their own, which a translator then takes over.

#include <emscripten/bind.h>

#include <bit>
#include <string>

#include "formats/json.h"
#include "generate/translator.h"
#include "session.h"

namespace fourlane::bindings {
namespace {

using generate::Tokens;

struct TranslatorSlot {
  /// Shared with the session that will fill it in.
  std::shared_ptr<generate::DecoderTraits> traits;
  std::shared_ptr<generate::Translator> translator;
};

std::int32_t read_integer(JsonReader& json) {
  return static_cast<std::int32_t>(std::min<std::int64_t>(json.read_count(), INT32_MAX));
}

Tokens read_tokens(JsonReader& json) {
  Tokens tokens;
  json.read_array([&] { tokens.push_back(read_integer(json)); });
  return tokens;
}

double create_translator() {
  return guarded([] { return to_handle(new TranslatorSlot()); });
}

/// Comes before the session's first byte. The translator keeps the traits of a `later` decoder.
double adapt_decoder(Handle handle, Handle decoder, bool later) {
  return guarded([&] {
    const auto traits = std::make_shared<generate::DecoderTraits>();
    if (later) from_handle<TranslatorSlot>(handle)->traits = traits;
    session(decoder).options.adapt = generate::decoder_adapter(traits);
  });
}

double finish_translator(Handle handle, Handle encoder, Handle first, Handle later,
                         const std::string& shortlist) {
  return guarded([&] {
    TranslatorSlot& slot = *from_handle<TranslatorSlot>(handle);
    JsonReader json(shortlist);
    slot.translator = std::make_shared<generate::Translator>(
        *session(encoder).model, *session(first).model, *session(later).model, *slot.traits,
        read_tokens(json));
    slot.traits.reset();
  });
}

/// `request` is the JSON of js/src/text/translator-settings.ts, which has only whole numbers.
double start_translation(Handle handle, const std::string& request, double length_penalty,
                         float repetition_penalty) {
  return guarded([&] {
    generate::SearchSettings settings{.length_penalty = length_penalty,
                                      .repetition_penalty = repetition_penalty};
    std::vector<generate::Sentence> sentences;
    JsonReader json(request);
    const auto read_sentence = [&] {
      generate::Sentence& sentence = sentences.emplace_back();
      json.read_object([&](const std::string& key) {
        if (key == "source") sentence.source = read_tokens(json);
        if (key == "maxTokens") sentence.max_tokens = read_integer(json);
      });
    };
    json.read_object([&](const std::string& key) {
      if (key == "sentences") json.read_array(read_sentence);
      if (key == "beams") settings.beams = read_integer(json);
      if (key == "stopping")
        settings.stopping = static_cast<generate::Stopping>(read_integer(json));
      if (key == "startToken") settings.start_token = read_integer(json);
      if (key == "endTokens") settings.end_tokens = read_tokens(json);
      if (key == "forcedFirst") settings.forced_first = read_integer(json);
      if (key == "forcedLast") settings.forced_last = read_integer(json);
      if (key == "banned") json.read_array([&] { settings.banned.push_back(read_tokens(json)); });
      if (key == "minTokens") settings.min_tokens = read_integer(json);
      if (key == "uniqueRun") settings.unique_run = read_integer(json);
      if (key == "renormalizes") settings.renormalizes = read_integer(json) != 0;
    });
    return to_handle(new generate::Translation(from_handle<TranslatorSlot>(handle)->translator,
                                               std::move(sentences), std::move(settings)));
  });
}

double step_translation(Handle handle, double milliseconds) {
  return guarded(
      [&] { return from_handle<generate::Translation>(handle)->step(Budget(milliseconds)); });
}

/// A list of hypotheses for each sentence. A score is given as the bits of its float32.
double describe_translation(Handle handle) {
  return guarded([&] {
    std::string json = "[";
    for (const generate::Sentence& sentence :
         from_handle<generate::Translation>(handle)->sentences()) {
      json += json.size() > 1 ? ",[" : "[";
      for (const auto& [tokens, score, is_cut] : sentence.translations) {
        json += format_text(
            R"({}{"scoreBits":{},"isCut":{},"tokens":[)",
            {json.back() == '[' ? "" : ",", std::bit_cast<std::int32_t>(score), is_cut});
        for (std::size_t i = 1; i < tokens.size(); ++i)
          json += format_text(i > 1 ? ",{}" : "{}", {tokens[i]});
        json += "]}";
      }
      json += ']';
    }
    return offer_text(json + ']');
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(translation) {
  emscripten::function("createTranslator", create_translator);
  emscripten::function("adaptDecoder", adapt_decoder);
  emscripten::function("finishTranslator", finish_translator);
  emscripten::function(
      "destroyTranslator", +[](Handle handle) { delete from_handle<TranslatorSlot>(handle); });
  emscripten::function("startTranslation", start_translation);
  emscripten::function("stepTranslation", step_translation);
  emscripten::function("describeTranslation", describe_translation);
  emscripten::function(
      "destroyTranslation",
      +[](Handle handle) { delete from_handle<generate::Translation>(handle); });
}

}  // namespace fourlane::bindings
