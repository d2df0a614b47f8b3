#include "generate/translator.h"

#include "generate/translator_batch.h"

namespace fourlane::generate {
namespace {

/// Checks the settings. Gives what a shortlist must not leave out: the tokens that end or are
/// forced, and the source's own, so that names and numbers can be copied.
Tokens needed_tokens(const OutputLayer& output, const std::vector<Sentence>& sentences,
                     const SearchSettings& settings) {
  if (settings.beams < 1) fail(ErrorCode::invalid_argument, "a search needs at least one beam");
  output.check({&settings.start_token, 1});
  for (const Tokens& run : settings.banned) {
    if (run.empty()) fail(ErrorCode::invalid_argument, "a banned sequence cannot be empty");
    output.check(run);
  }
  Tokens tokens = settings.end_tokens;
  for (const std::optional forced : {settings.forced_first, settings.forced_last}) {
    if (forced) tokens.push_back(*forced);
  }
  output.check(tokens);
  for (const Sentence& sentence : sentences) {
    if (sentence.source.empty()) fail(ErrorCode::invalid_argument, "a sentence has no tokens");
    tokens.insert(tokens.end(), sentence.source.begin(), sentence.source.end());
  }
  return tokens;
}

}  // namespace

Translator::Translator(Model encoder_model, Model first, Model later, const DecoderTraits& traits,
                       Tokens shortlist)
    : encoder(std::move(encoder_model)),
      first_decoder(std::move(first)),
      later_decoder(std::move(later)),
      shares_source_cache(traits.shares_source_cache),
      output(traits.output, std::move(shortlist)) {
  find_port(encoder.inputs(), "input_ids");
  find_port(encoder.inputs(), "attention_mask");
  find_port(first_decoder.outputs(), "present.0.encoder.key");
  find_port(later_decoder.inputs(), "past_key_values.0.decoder.key");
}

Translation::Translation(std::shared_ptr<Translator> translator, std::vector<Sentence> sentences,
                         SearchSettings settings)
    : translator_(std::move(translator)),
      sentences_(std::move(sentences)),
      settings_(std::move(settings)),
      vocabulary_(translator_->output, needed_tokens(translator_->output, sentences_, settings_)) {
  if (settings_.beams == 1) settings_.stopping = Stopping::at_once;
  waiting_.reserve(sentences_.size());
  for (Sentence& sentence : sentences_) waiting_.push_back(&sentence);
  std::ranges::sort(waiting_, {}, [](const Sentence* sentence) {
    return std::pair(sentence->source.size(), sentence);
  });
}

Translation::~Translation() = default;

std::vector<Sentence*> Translation::next_batch() {
  // More rows gain little speed, and the caches grow with rows times length.
  constexpr Index kMaxRows = 32;
  constexpr Index kMaxPositions = 2048;
  const Index longest = std::ssize(waiting_.back()->source);
  const Index rows = std::min(kMaxRows, kMaxPositions / longest);
  const Index count = std::clamp<Index>(rows / settings_.beams, 1, std::ssize(waiting_));
  std::vector<Sentence*> batch(waiting_.rbegin(), waiting_.rbegin() + count);
  waiting_.resize(waiting_.size() - count);
  return batch;
}

bool Translation::step(const Budget& budget) {
  while (batch_ || !waiting_.empty()) {
    if (!batch_)
      batch_ =
          std::make_unique<TranslatorBatch>(*translator_, settings_, vocabulary_, next_batch());
    if (batch_->step(budget)) batch_.reset();
    if (budget.is_spent()) break;
  }
  return !batch_ && waiting_.empty();
}

}  // namespace fourlane::generate
