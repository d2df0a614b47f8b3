#include "autograd/tape.h"

#include <utility>

#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/reduction.h"
#include "ops/rules.h"
#include "ops/shaping.h"

namespace fourlane {
namespace {

/// (value, inputs...) gives the value.
constexpr Op kCustomGradient{.name = "customGradient",
                             .required_inputs = 1,
                             .max_inputs = kAnyNumber,
                             .dtype = rules::first_dtype,
                             .shape = rules::first_shape,
                             .run = [](const Call& call) { return call[0]; }};

Tensor owned(const Tensor& x) { return x.owns_storage() ? x : clone(x); }

void accumulate(Tensor& total, Tensor gradient, const Tensor& input) {
  gradient = sum_to_shape(gradient, input.shape());
  if (gradient.dtype() != input.dtype()) gradient = cast(gradient, input.dtype());
  if (!total) {
    total = std::move(gradient);
    return;
  }
  const std::array<const Tensor*, 2> terms{&total, &gradient};
  total = apply(ops::kAdd, Inputs(terms), {},
                (total.owns_storage() ? 1U : 0U) | (gradient.owns_storage() ? 2U : 0U));
}

std::vector<Tensor> run_rule(const CustomRule& rule, std::span<const Tensor> inputs,
                             const Tensor& cotangent) {
  std::vector<Tensor> gradients = rule(owned(cotangent));
  if (gradients.size() != inputs.size()) {
    fail(ErrorCode::invalid_argument, "expected {} gradients, one per input, not {}",
         {inputs.size(), gradients.size()});
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (gradients[i] && gradients[i].shape() != inputs[i].shape()) {
      fail(ErrorCode::shape_mismatch, "gradient {} is {}, but its input is {}",
           {i, gradients[i].shape(), inputs[i].shape()});
    }
  }
  return gradients;
}

}  // namespace

Tensor Tape::watch(const Tensor& x) {
  if (!is_floating(x.dtype()))
    fail(ErrorCode::dtype_mismatch, "grad: only floats have a gradient, not {}", {x.dtype()});
  Tensor watched = cast(x, x.dtype());
  if (!follows(watched)) entries_.push_back({{.output = watched}});
  return watched;
}

Tape::Entry* Tape::find(const Tensor& x) {
  const auto found = std::ranges::lower_bound(entries_, x.id(), {},
                                              [](const Entry& entry) { return entry.output.id(); });
  return found != entries_.end() && found->output.id() == x.id() ? &*found : nullptr;
}

bool Tape::follows_any(Inputs inputs) const {
  return std::ranges::any_of(
      inputs, [&](const Tensor* input) { return input != nullptr && follows(*input); });
}

bool Tape::needs_parts(const Call& call) const {
  return call.op.gradient == nullptr && follows_any(call.inputs);
}

bool Tape::saves(const Storage& storage) const {
  for (; indexed_ < entries_.size(); ++indexed_) {
    maybe_saved_.insert(entries_[indexed_].output.storage().block());
    for (const Tensor& x : entries_[indexed_].inputs) maybe_saved_.insert(x.storage().block());
  }
  if (!maybe_saved_.contains(storage.block())) return false;
  const auto is_target = [&](const Tensor& saved) { return saved.storage() == storage; };
  const bool is_saved = std::ranges::any_of(entries_, [&](const Entry& entry) {
    return is_target(entry.output) || std::ranges::any_of(entry.inputs, is_target);
  });
  if (!is_saved) maybe_saved_.erase(storage.block());
  return is_saved;
}

void Tape::check_write(const Call& call) const {
  if (follows_any(call.inputs)) {
    fail(ErrorCode::invalid_argument,
         "a gradient cannot flow through a write in place; use the plain form of the op, or "
         "stopGradient");
  }
  for (int input = 0; (call.op.written_inputs >> input) != 0; ++input) {
    if (((call.op.written_inputs >> input) & 1U) == 0 || !call.has(input)) continue;
    if (saves(call[input].storage())) {
      fail(ErrorCode::invalid_argument,
           "cannot write in place to a value that is saved for a gradient");
    }
  }
}

void Tape::record(const Call& call, const Tensor& result) {
  if (is_floating(result.dtype()) && call.op.gradient != no_gradient && follows_any(call.inputs))
    entries_.push_back({Record::of(call, result)});
}

Tensor Tape::with_rule(const Tensor& value, const std::vector<Tensor>& inputs, CustomRule rule) {
  std::vector<Tensor> operands{stop_gradient(value)};
  operands.insert(operands.end(), inputs.begin(), inputs.end());
  Tensor result = apply_all(kCustomGradient, operands);
  const auto shared = std::make_shared<CustomRule>(std::move(rule));
  for (Observer* observer = innermost(); observer != nullptr; observer = observer->outer()) {
    if (Entry* entry = observer->as_tape() != nullptr ? observer->as_tape()->find(result) : nullptr)
      entry->rule = shared;
  }
  return result;
}

void Tape::forget_since(std::uint64_t mark) {
  for (Observer* observer = innermost(); observer != nullptr; observer = observer->outer()) {
    Tape* tape = observer->as_tape();
    if (tape == nullptr) continue;
    std::vector<Entry>& entries = tape->entries_;
    std::size_t first = entries.size();
    while (first > 0 && entries[first - 1].op != nullptr && entries[first - 1].output.id() > mark)
      --first;
    const auto forget = [&](Tensor& x) {
      if (x.id() >= entries[first].output.id() && tape->follows(x)) x = Tensor().with_id(x.id());
    };
    for (Entry& entry : std::span(entries).subspan(first)) {
      entry.forgotten_from = first;
      std::ranges::for_each(entry.inputs, forget);
      forget(entry.output);
    }
  }
}

/// The results keep their ids, since to the observers outside they are the same values.
void Tape::recompute_through(std::size_t last) {
  const Pause pause;
  for (std::size_t index = entries_[last].forgotten_from; index <= last; ++index) {
    Entry& entry = entries_[index];
    for (Tensor& input : entry.inputs) {
      if (!input && input.id() != 0) input = find(input)->output;
    }
    entry.output = apply_all(*entry.op, entry.inputs, entry.attributes).with_id(entry.output.id());
  }
}

void Tape::propagate(const Entry& entry) {
  std::vector<Tensor> given;
  if (entry.rule) {
    given = run_rule(*entry.rule, std::span(entry.inputs).subspan(1), entry.total);
  } else if (entry.op->gradient == nullptr) {
    fail(ErrorCode::unsupported, "it is not supported");
  }
  for (int input = 0; input < std::ssize(entry.inputs); ++input) {
    Entry* source = find(entry.inputs[input]);
    if (source == nullptr) continue;
    Tensor gradient = entry.rule
                          ? std::move(given[input - 1])
                          : entry.op->gradient({*entry.op, entry.inputs, entry.attributes,
                                                entry.output, entry.total, input, source->total});
    if (gradient) accumulate(source->total, std::move(gradient), entry.inputs[input]);
  }
}

std::vector<Tensor> Tape::gradients(const Tensor& output) {
  stop();
  if (output.size() != 1 || !is_floating(output.dtype())) {
    fail(ErrorCode::shape_mismatch, "grad: the function must give one floating value, not {} {}",
         {output.dtype(), output.shape()});
  }
  if (Entry* last = find(output)) last->total = ones(output.shape(), output.dtype());
  std::vector<Tensor> results;
  for (; !entries_.empty(); entries_.pop_back()) {
    Entry& entry = entries_.back();
    if (entry.op == nullptr) {
      results.push_back(entry.total ? std::move(entry.total)
                                    : zeros(entry.output.shape(), entry.output.dtype()));
    } else if (entry.total) {
      try {
        if (!entry.output) recompute_through(entries_.size() - 1);
        propagate(entry);
      } catch (Error& error) {
        error.add_context(format_text("the gradient of {}", {entry.op->name}));
        throw;
      }
    }
  }
  std::ranges::reverse(results);
  for (Tensor& result : results) result = owned(result);
  return results;
}

}  // namespace fourlane
