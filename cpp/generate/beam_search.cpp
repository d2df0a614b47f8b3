#include "generate/beam_search.h"

#include <cmath>
#include <limits>

#include "kernels/normalize.h"
#include "ops/reduction.h"
#include "ops/sorting.h"
#include "simd/simd.h"
#include "tensor/views.h"

namespace fourlane::generate {
namespace {

constexpr float kImpossible = -std::numeric_limits<float>::infinity();

bool contains(const Tokens& tokens, std::int32_t token) {
  return std::ranges::find(tokens, token) != tokens.end();
}

/// Keeps a list in order of falling score. Of equal scores, the earlier stays first.
template <class T>
void insert_ranked(std::vector<T>& list, T item, Index limit) {
  const auto place =
      std::ranges::find_if(list, [&](const T& other) { return other.score < item.score; });
  list.insert(place, std::move(item));
  if (std::ssize(list) > limit) list.pop_back();
}

void take_log_softmax(const Tensor& scores) {
  kernels::softmax(scores.data<float>(), scores.shape()[0], scores.shape()[1], true,
                   scores.data<float>());
}

}  // namespace

BeamSearch::BeamSearch(const SearchSettings& settings, const Vocabulary& vocabulary,
                       Index max_tokens)
    : settings_(&settings),
      vocabulary_(&vocabulary),
      max_tokens_(max_tokens),
      running_{{{settings.start_token}}} {}

void BeamSearch::advance(std::span<BeamSearch* const> searches, const Tensor& hidden) {
  const SearchSettings& settings = *searches[0]->settings_;
  const Vocabulary& vocabulary = *searches[0]->vocabulary_;
  const Index beams = std::ssize(searches[0]->running_);
  const bool is_greedy = settings.beams == 1;
  const Tensor scores = is_greedy ? vocabulary.upper_bounds(hidden) : vocabulary.logits(hidden);
  // Only the penalty can tell logits from log-probabilities that are normalised again.
  if (!is_greedy && (!settings.renormalizes || settings.repetition_penalty != 1))
    take_log_softmax(scores);
  for (Index row = 0; row < scores.shape()[0]; ++row)
    searches[row / beams]->restrict_scores(row % beams,
                                           scores.data<float>() + row * scores.shape()[1]);
  if (!is_greedy && settings.renormalizes) take_log_softmax(scores);

  for (Index i = 0; i < std::ssize(searches); ++i) {
    BeamSearch& search = *searches[i];
    const Tensor own = views::narrow(scores, 0, i * beams, beams);
    search.continue_with(
        is_greedy
            ? std::vector{Candidate{0, search.best_token(views::narrow(hidden, 0, i, 1), own), 0}}
            : search.best_candidates(own));
  }
}

std::optional<std::int32_t> BeamSearch::forced_token() const {
  if (settings_->forced_last && is_at_limit()) return settings_->forced_last;
  return running_[0].tokens.size() == 1 ? settings_->forced_first : std::nullopt;
}

float BeamSearch::penalized(float score) const {
  return score < 0 ? score * settings_->repetition_penalty : score / settings_->repetition_penalty;
}

Tokens BeamSearch::banned_after(const Tokens& tokens) const {
  Tokens banned = std::ssize(tokens) <= settings_->min_tokens ? settings_->end_tokens : Tokens();
  const auto ban_ending = [&](std::span<const std::int32_t> run) {
    if (run.size() <= tokens.size() &&
        std::ranges::equal(run.first(run.size() - 1), std::span(tokens).last(run.size() - 1)))
      banned.push_back(run.back());
  };
  for (const Tokens& run : settings_->banned) ban_ending(run);
  const Index length = settings_->unique_run;
  for (Index first = 0; length > 0 && length <= std::ssize(tokens) - first; ++first)
    ban_ending(std::span(tokens).subspan(first, length));
  return banned;
}

void BeamSearch::restrict_scores(Index beam, float* scores) const {
  const Tokens& tokens = running_[beam].tokens;
  for (auto token = tokens.begin(); settings_->repetition_penalty != 1 && token != tokens.end();
       ++token) {
    const Index column = vocabulary_->column(*token);
    if (column >= 0 && std::find(tokens.begin(), token, *token) == token)
      scores[column] = penalized(scores[column]);
  }
  for (const std::int32_t token : banned_after(tokens)) {
    if (const Index column = vocabulary_->column(token); column >= 0) scores[column] = kImpossible;
  }
}

std::int32_t BeamSearch::best_token(const Tensor& hidden, const Tensor& bounds) const {
  if (const std::optional forced = forced_token()) return *forced;
  const auto best_of = [&](const Tokens& tokens) {
    const Tensor logits = vocabulary_->layer().logits_of(hidden, tokens);
    Candidate best{0, tokens[0], kImpossible};
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      float score = logits.data<float>()[i];
      if (settings_->repetition_penalty != 1 && contains(running_[0].tokens, tokens[i]))
        score = penalized(score);
      if (score > best.score) best = {0, tokens[i], score};
    }
    return best;
  };
  const auto likeliest = argmax(bounds, {1}).item<std::int32_t>();
  const Candidate first = best_of({vocabulary_->token(likeliest)});

  // Only a token whose bound reaches that score can do better.
  Tokens rivals{first.token};
  const float* values = bounds.data<float>();
  constexpr Index kLanes = simd::kLanes<float>;
  for (Index start = 0, count = bounds.size(); start < count; start += kLanes) {
    if (start + kLanes <= count && !simd::any(simd::load(values + start) > first.score)) continue;
    for (Index column = start; column < std::min(start + kLanes, count); ++column) {
      if (values[column] > first.score && column != likeliest)
        rivals.push_back(vocabulary_->token(column));
    }
  }
  return rivals.size() == 1 ? first.token : best_of(rivals).token;
}

std::vector<BeamSearch::Candidate> BeamSearch::best_candidates(const Tensor& scores) const {
  // Enough that every beam goes on, even if all the end tokens are among them.
  const Index wanted = std::max<Index>(2, 1 + std::ssize(settings_->end_tokens)) * settings_->beams;
  std::vector<Candidate> candidates;
  const auto offer = [&](Index beam, std::int32_t token, float score) {
    score += running_[beam].score;
    if (score > kImpossible) insert_ranked(candidates, {beam, token, score}, wanted);
  };
  if (const std::optional forced = forced_token()) {
    for (Index beam = 0; beam < std::ssize(running_); ++beam) offer(beam, *forced, 0);
    return candidates;
  }
  const Index columns = scores.shape()[1];
  const Tensor top = arg_top_k(scores, std::min(wanted, columns)).dense(DType::int32);
  for (Index i = 0; i < top.size(); ++i) {
    const Index beam = i / top.shape()[1];
    const Index column = top.data<std::int32_t>()[i];
    offer(beam, vocabulary_->token(column), scores.data<float>()[beam * columns + column]);
  }
  return candidates;
}

void BeamSearch::continue_with(const std::vector<Candidate>& candidates) {
  const Index beams = settings_->beams;
  const Index length = std::ssize(running_[0].tokens);
  std::vector<Candidate> survivors;
  for (Index rank = 0; rank < std::ssize(candidates); ++rank) {
    const auto& [beam, token, score] = candidates[rank];
    const bool ends = contains(settings_->end_tokens, token);
    if (!ends && !is_at_limit()) {
      if (std::ssize(survivors) < beams) survivors.push_back(candidates[rank]);
    } else if (rank < beams) {
      Hypothesis hypothesis{running_[beam].tokens,
                            static_cast<float>(score / std::pow(length, settings_->length_penalty)),
                            !ends || forced_token().has_value()};
      hypothesis.tokens.push_back(token);
      insert_ranked(finished_, std::move(hypothesis), beams);
    }
  }
  if (!survivors.empty() && can_improve(survivors[0].score, length)) return place(survivors);
  if (finished_.empty()) {
    fail(ErrorCode::invalid_model,
         "no token can come next: the model gives NaN, or its settings ban them all");
  }
  running_.clear();
}

bool BeamSearch::can_improve(float best_running_score, Index length) const {
  if (std::ssize(finished_) < settings_->beams) return true;
  if (settings_->stopping == Stopping::at_once) return false;
  if (settings_->stopping == Stopping::when_certain && settings_->length_penalty > 0)
    length = max_tokens_;
  return best_running_score / std::pow(length, settings_->length_penalty) > finished_.back().score;
}

void BeamSearch::place(const std::vector<Candidate>& survivors) {
  // Each beam keeps its best continuation, and the others take the beams that have none.
  std::vector<std::optional<Candidate>> slots(settings_->beams);
  std::vector<Candidate> others;
  for (const Candidate& survivor : survivors) {
    if (slots[survivor.beam]) {
      others.push_back(survivor);
    } else {
      slots[survivor.beam] = survivor;
    }
  }
  others.resize(slots.size(), {survivors[0].beam, survivors[0].token, kImpossible});

  std::vector<Hypothesis> next;
  next.reserve(slots.size());
  origins_.clear();
  auto other = others.begin();
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    const auto [beam, token, score] = slots[slot] ? *slots[slot] : *other++;
    Tokens tokens = running_[beam].tokens;
    const Index shared =
        slot < running_.size()
            ? std::ranges::mismatch(tokens, running_[slot].tokens).in1 - tokens.begin()
            : 0;
    origins_.push_back({beam, shared});
    tokens.push_back(token);
    next.push_back({std::move(tokens), score});
  }
  running_ = std::move(next);
}

}  // namespace fourlane::generate
