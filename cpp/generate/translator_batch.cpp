#include "generate/translator_batch.h"

#include "ops/creation.h"
#include "ops/indexing.h"
#include "ops/shaping.h"
#include "tensor/views.h"

namespace fourlane::generate {
namespace {

using views::narrow;

/// What a merged decoder is given in place of a cache, for its first token.
Tensor empty_cache(const graph::Port& port, Index rows) {
  if (!port.axes) fail(ErrorCode::invalid_model, "the input \"{}\" has no shape", {port.name});
  Dims shape;
  for (const graph::Port::Axis& axis : *port.axes)
    shape.push_back(shape.empty() ? rows
                                  : static_cast<Index>(std::max<std::int64_t>(axis.size, 0)));
  return Tensor::empty(port.dtype, shape);
}

}  // namespace

TranslatorBatch::TranslatorBatch(const Translator& translator, const SearchSettings& settings,
                                 const Vocabulary& vocabulary,
                                 const std::vector<Sentence*>& sentences)
    : translator_(translator), beams_(settings.beams) {
  const Index length = std::ssize(sentences[0]->source);
  // The mask hides the padding, so any token will do.
  source_tokens_ = zeros({std::ssize(sentences), length}, DType::int32);
  source_mask_ = zeros(source_tokens_.shape(), DType::int32);
  members_.reserve(sentences.size());
  for (Sentence* sentence : sentences) {
    const auto row = static_cast<std::int32_t>(members_.size());
    std::ranges::copy(sentence->source, source_tokens_.data<std::int32_t>() + row * length);
    std::fill_n(source_mask_.data<std::int32_t>() + row * length, sentence->source.size(), 1);
    members_.push_back({sentence, row, {settings, vocabulary, sentence->max_tokens}});
  }
}

bool TranslatorBatch::step(const Budget& budget) {
  if (!run_) {
    runs_encoder_ = caches_.empty() && encoded_ < std::ssize(members_);
    run_ = runs_encoder_ ? start_encoder() : start_decoder();
  }
  if (!run_->step(budget)) return false;
  const std::vector<Tensor> outputs = run_->take_outputs();
  run_.reset();
  if (runs_encoder_) {
    keep_source_states(outputs[0]);
  } else {
    choose_tokens(outputs);
  }
  return members_.empty();
}

graph::Execution TranslatorBatch::start_encoder() {
  // Reading the weights for another run costs about as much as this many positions of padding.
  constexpr Index kMaxPadding = 8;
  constexpr Index kMaxPositions = 512;
  const Index first = encoded_;
  const Index length = source_length(first);
  Index padding = 0;
  for (++encoded_; encoded_ < std::ssize(members_); ++encoded_) {
    padding += length - source_length(encoded_);
    if (padding > kMaxPadding || (encoded_ - first + 1) * length > kMaxPositions) break;
  }
  std::vector<Tensor> inputs;
  for (const graph::Port& port : translator_.encoder.inputs()) {
    const Tensor& all = port.name == "input_ids" ? source_tokens_ : source_mask_;
    inputs.push_back(
        narrow(narrow(all, 0, first, encoded_ - first), 1, 0, length).dense(port.dtype));
  }
  return translator_.encoder.start(std::move(inputs));
}

void TranslatorBatch::keep_source_states(const Tensor& states) {
  const Dims& shape = states.shape();
  const Dims& all = source_mask_.shape();
  if (shape.size() != 3 || shape[0] > encoded_ || shape[1] > all[1])
    fail(ErrorCode::invalid_model, "the encoder gave states of {} for tokens of {}", {shape, all});
  if (!source_states_) source_states_ = zeros({all[0], all[1], shape[2]}, states.dtype());
  states.copy_to(narrow(narrow(source_states_, 0, encoded_ - shape[0], shape[0]), 1, 0, shape[1]));
}

graph::Execution TranslatorBatch::start_decoder() {
  Tokens tokens;
  Tokens source_rows;
  for (const Member& member : members_) {
    for (const Hypothesis& hypothesis : member.search.running()) {
      tokens.push_back(hypothesis.tokens.back());
      source_rows.push_back(member.row);
    }
  }
  const Index rows = std::ssize(tokens);
  if (!row_mask_ || row_mask_.shape()[0] != rows) {
    const Tensor indices = Tensor::from<std::int32_t>(source_rows, {rows});
    row_mask_ = take(source_mask_, indices);
    row_states_ = take(source_states_, indices);
  }

  auto cache = caches_.begin();
  const auto input_for = [&](const graph::Port& port) {
    const DecoderInput kind = decoder_input(port.name);
    switch (kind) {
      case DecoderInput::tokens: return Tensor::from<std::int32_t>(tokens, {rows, 1});
      case DecoderInput::source_mask: return row_mask_;
      case DecoderInput::source_states: return row_states_;
      case DecoderInput::has_cache: return Tensor::from({!caches_.empty()}, {1});
      default:
        if (caches_.empty()) return empty_cache(port, rows);
        if (kind == DecoderInput::target_cache) cache->contents.reserve_position();
        return cache++->contents.view();
    }
  };
  std::vector<Tensor> inputs;
  for (const graph::Port& port : decoder().inputs())
    inputs.push_back(input_for(port).as(port.dtype));
  return decoder().start(std::move(inputs));
}

void TranslatorBatch::make_caches(const std::vector<Tensor>& outputs) {
  for (const graph::Port& port : translator_.later_decoder.inputs()) {
    const DecoderInput kind = decoder_input(port.name);
    if (kind != DecoderInput::target_cache && kind != DecoderInput::source_cache) continue;
    const std::string name = "present" + port.name.substr(port.name.find('.'));
    const Tensor& first = outputs[find_port(translator_.first_decoder.outputs(), name)];
    if (kind == DecoderInput::source_cache) {
      caches_.push_back({kind, 0, {first, translator_.shares_source_cache ? 1 : beams_, 0}});
    } else {
      caches_.push_back({kind,
                         find_port(translator_.later_decoder.outputs(), name),
                         {first, beams_, source_length(0) + source_length(0) / 2}});
    }
  }
}

void TranslatorBatch::choose_tokens(const std::vector<Tensor>& outputs) {
  const Tensor& hidden = outputs[find_port(decoder().outputs(), "logits")];
  for (Cache& cache : caches_) {
    if (cache.kind == DecoderInput::target_cache) cache.contents.append(outputs[cache.output]);
  }
  if (caches_.empty()) make_caches(outputs);

  std::vector<BeamSearch*> searches;
  searches.reserve(members_.size());
  for (Member& member : members_) searches.push_back(&member.search);
  BeamSearch::advance(searches, reshape(hidden, {row_mask_.shape()[0], -1}).dense(DType::float32));

  for (Index member = std::ssize(members_) - 1; member >= 0; --member) {
    const BeamSearch& search = members_[member].search;
    if (search.is_done()) {
      remove(member);
      continue;
    }
    for (Cache& cache : caches_) {
      for (Index beam = 0; cache.kind == DecoderInput::target_cache && beam < beams_; ++beam) {
        const auto [from, shared] = search.origins()[beam];
        cache.contents.copy_row(member * beams_ + from, member * beams_ + beam, shared);
      }
    }
  }
}

void TranslatorBatch::remove(Index member) {
  members_[member].sentence->translations = members_[member].search.take_finished();
  std::swap(members_[member], members_.back());
  members_.pop_back();
  for (Cache& cache : caches_) cache.contents.remove(member);
  row_mask_ = {};
}

}  // namespace fourlane::generate
