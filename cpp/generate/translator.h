#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/budget.h"
#include "generate/beam_search.h"
#include "generate/output_layer.h"
#include "generate/translator_graph.h"
#include "graph/model.h"

namespace fourlane::generate {

/// An encoder and its decoders, which were loaded with `decoder_adapter`.
struct Translator {
  /// A merged decoder serves as both. `traits` are those of the later one.
  Translator(Model encoder_model, Model first, Model later, const DecoderTraits& traits,
             Tokens shortlist);

  Model encoder;
  /// For the first token, which also computes the source's keys and values; and for the rest.
  Model first_decoder, later_decoder;
  bool shares_source_cache;
  OutputLayer output;
};

struct Sentence {
  Tokens source;
  /// The most tokens that a translation may have, its end token included.
  Index max_tokens;
  /// Once the work is done: the best first.
  std::vector<Hypothesis> translations{};
};

class TranslatorBatch;

/// Translates sentences in batches of similar length. It is cancelled by being destroyed.
/// The translations of one translator must not be stepped at the same time.
class Translation {
 public:
  Translation(std::shared_ptr<Translator> translator, std::vector<Sentence> sentences,
              SearchSettings settings);
  Translation(const Translation&) = delete;
  Translation& operator=(const Translation&) = delete;
  ~Translation();

  /// Returns true when all are translated. After an error it must not be stepped again.
  bool step(const Budget& budget);

  const std::vector<Sentence>& sentences() const { return sentences_; }

 private:
  std::vector<Sentence*> next_batch();

  std::shared_ptr<Translator> translator_;
  std::vector<Sentence> sentences_;
  SearchSettings settings_;
  Vocabulary vocabulary_;
  /// The shortest first.
  std::vector<Sentence*> waiting_;
  std::unique_ptr<TranslatorBatch> batch_;
};

}  // namespace fourlane::generate
