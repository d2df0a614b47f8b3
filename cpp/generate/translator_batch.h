#pragma once

#include <optional>
#include <vector>

#include "generate/translator.h"
#include "generate/translator_cache.h"

namespace fourlane::generate {

/// Sentences that are decoded together, a token at a time. Each leaves when its search ends.
class TranslatorBatch {
 public:
  /// Takes the longest sentence first. All its arguments must outlive it.
  TranslatorBatch(const Translator& translator, const SearchSettings& settings,
                  const Vocabulary& vocabulary, const std::vector<Sentence*>& sentences);

  /// Works on one run of a graph. Returns true when every sentence has its translations.
  bool step(const Budget& budget);

 private:
  struct Member {
    Sentence* sentence;
    /// Its row of `source_states_` and `source_mask_`.
    std::int32_t row;
    BeamSearch search;
  };
  struct Cache {
    DecoderInput kind;
    /// The output of the later decoder that extends a target cache.
    std::size_t output;
    BatchCache contents;
  };

  Index source_length(Index member) const { return std::ssize(members_[member].sentence->source); }
  const Model& decoder() const {
    return caches_.empty() ? translator_.first_decoder : translator_.later_decoder;
  }

  graph::Execution start_encoder();
  void keep_source_states(const Tensor& states);
  graph::Execution start_decoder();
  void make_caches(const std::vector<Tensor>& outputs);
  void choose_tokens(const std::vector<Tensor>& outputs);
  void remove(Index member);

  const Translator& translator_;
  Index beams_;
  std::vector<Member> members_;
  /// How many members the encoder has been given.
  Index encoded_ = 0;
  Tensor source_tokens_, source_mask_, source_states_;
  /// The last two, with a row for each of the decoder's. Absent once the rows have changed.
  Tensor row_mask_, row_states_;
  /// In the order of the later decoder's inputs. Empty before the first token.
  std::vector<Cache> caches_;
  std::optional<graph::Execution> run_;
  bool runs_encoder_ = true;
};

}  // namespace fourlane::generate
