#pragma once

// Greedy and beam search, by the rules of Transformers' `generate`.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "generate/output_layer.h"

namespace fourlane::generate {

/// When a search that has as many finished hypotheses as beams ends.
enum class Stopping : std::uint8_t {
  /// Once no running one, at its present length, scores better than the worst of them.
  when_unpromising,
  at_once,
  /// Once no running one can score better.
  when_certain,
};

struct SearchSettings {
  /// 1 is greedy search, which gives no scores.
  Index beams = 1;
  /// A hypothesis scores its log-probability, divided by its length to this power.
  double length_penalty = 1;
  Stopping stopping = Stopping::when_unpromising;

  std::int32_t start_token = 0;
  Tokens end_tokens{};
  /// The first token after the start, and the last of a hypothesis that reaches its limit.
  std::optional<std::int32_t> forced_first{}, forced_last{};
  /// Sequences that may not appear.
  std::vector<Tokens> banned{};
  /// How many tokens must come before an end token.
  Index min_tokens = 0;
  /// Unless 0, no run of this many tokens may appear twice.
  Index unique_run = 0;
  float repetition_penalty = 1;
  /// Makes the probabilities sum to 1 again once those rules have changed them.
  bool renormalizes = false;
};

struct Hypothesis {
  /// From the start token on.
  Tokens tokens;
  float score = 0;
  /// It ended at the limit of its length.
  bool is_cut = false;
};

/// The search for one sentence.
class BeamSearch {
 public:
  /// Where a running hypothesis came from.
  struct Origin {
    /// The beam that it continues. That beam's own origin is itself, so beams can be copied in
    /// place.
    Index beam;
    /// How many tokens that beam had in common with the one that it replaces.
    Index shared;
  };

  /// The settings and the vocabulary must outlive it.
  BeamSearch(const SearchSettings& settings, const Vocabulary& vocabulary, Index max_tokens);

  /// One at first, and then one per beam.
  const std::vector<Hypothesis>& running() const { return running_; }
  const std::vector<Origin>& origins() const { return origins_; }
  bool is_done() const { return running_.empty(); }
  /// The best first.
  std::vector<Hypothesis> take_finished() { return std::move(finished_); }

  /// Adds a token to the running hypotheses of all the searches. `hidden` has a row for each.
  static void advance(std::span<BeamSearch* const> searches, const Tensor& hidden);

 private:
  struct Candidate {
    Index beam;
    std::int32_t token;
    float score;
  };

  bool is_at_limit() const { return std::ssize(running_[0].tokens) >= max_tokens_; }
  std::optional<std::int32_t> forced_token() const;
  float penalized(float score) const;
  Tokens banned_after(const Tokens& tokens) const;
  /// Applies the rules of the settings to the scores of one beam's next token.
  void restrict_scores(Index beam, float* scores) const;

  std::int32_t best_token(const Tensor& hidden, const Tensor& bounds) const;
  std::vector<Candidate> best_candidates(const Tensor& scores) const;
  /// Takes the best first.
  void continue_with(const std::vector<Candidate>& candidates);
  bool can_improve(float best_running_score, Index length) const;
  void place(const std::vector<Candidate>& survivors);

  const SearchSettings* settings_;
  const Vocabulary* vocabulary_;
  Index max_tokens_;
  std::vector<Hypothesis> running_, finished_;
  std::vector<Origin> origins_;
};

}  // namespace fourlane::generate
