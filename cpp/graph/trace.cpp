#include "graph/trace.h"

#include <utility>

#include "graph/edit.h"
#include "graph/optimizer.h"
#include "ops/creation.h"
#include "ops/indexing.h"

namespace fourlane {
namespace {

graph::Port port_of(std::size_t number, const Tensor& x) {
  graph::Port port{format_text("{}", {number}), x.dtype(), std::vector<graph::Port::Axis>{}};
  for (const Index size : x.shape()) port.axes->push_back({size, {}});
  return port;
}

}  // namespace

/// The passes reorder, merge and fold, which is safe only between writes. So each step that writes,
/// or makes something that is written to later, is a stage of its own, and is not optimised.
class TraceCompiler {
 public:
  explicit TraceCompiler(const Trace& trace)
      : trace_(trace),
        values_(trace.values_),
        last_uses_(values_.size()),
        sources_(values_.size()),
        constants_(values_.size()) {
    for (int value = 0; value < std::ssize(values_); ++value) {
      sources_[value] = value;
      ++uses_of(value).holders;
    }
    for (const Trace::Step& step : trace.steps_) {
      for (int input = 0;
           input < std::ssize(step.inputs) && (step.op->written_inputs >> input) != 0; ++input) {
        if (((step.op->written_inputs >> input) & 1U) != 0 && step.inputs[input] >= 0)
          uses_of(step.inputs[input]).is_written = true;
      }
    }
  }

  Compiled compile() {
    drop_copies();
    std::vector<Tensor> captured(values_.size());
    for (const auto& [block, value] : trace_.captured_) {
      constants_[value] = uses_of(value).holders == values_[value].storage().use_count();
      if (constants_[value] && uses_of(value).is_written) {
        fail(ErrorCode::invalid_argument,
             "compile: cannot write in place to a tensor that the function made from data; clone "
             "it first");
      }
    }
    for (const auto& [block, value] : trace_.captured_) {
      const bool is_output = std::ranges::any_of(
          trace_.outputs_, [&](int output) { return sources_[output] == value; });
      if (!constants_[value] || is_output) captured[value] = values_[value];
    }
    std::vector<int> outputs;
    for (const int value : trace_.outputs_)
      last_uses_[outputs.emplace_back(sources_[value])] = steps_.size();

    std::vector<Compiled::Stage> stages;
    for (std::size_t begin = 0; begin < steps_.size();) {
      std::size_t end = begin + 1;
      while (!stands_alone(steps_[begin]) && end < steps_.size() && !stands_alone(steps_[end]))
        ++end;
      stages.push_back(build_stage(std::exchange(begin, end), end));
    }
    std::vector<graph::Port> ports;
    while (ports.size() < trace_.input_count_)
      ports.push_back(port_of(ports.size(), values_[ports.size()]));
    return {std::move(ports), std::move(captured), std::move(stages), std::move(outputs)};
  }

 private:
  struct StorageUses {
    int holders = 0;
    bool is_written = false;
    bool is_made_here = false;
  };

  StorageUses& uses_of(int value) { return storages_[values_[value].storage().block()]; }

  bool allocates(const Trace::Step& step) const {
    return std::ranges::none_of(step.inputs, [&](int input) {
      return input >= 0 && values_[input].storage() == values_[step.output].storage();
    });
  }

  bool stands_alone(const Trace::Step& step) {
    return step.op->written_inputs != 0 || (allocates(step) && uses_of(step.output).is_written);
  }

  /// Leaves out the steps that give what they were given, where no write can tell the difference.
  void drop_copies() {
    for (const Trace::Step& step : trace_.steps_) {
      if (step.op == &ops::kNonzero)
        fail(ErrorCode::unsupported, "compile: the shape that nonzero gives depends on the data");
      if (allocates(step)) uses_of(step.output).is_made_here = true;
      const bool is_idle_clone = step.op == &ops::kClone && uses_of(step.inputs[0]).is_made_here &&
                                 !uses_of(step.inputs[0]).is_written &&
                                 !uses_of(step.output).is_written;
      if (is_idle_clone || step.op == &ops::kStopGradient) {
        sources_[step.output] = sources_[step.inputs[0]];
        continue;
      }
      for (const int input : step.inputs) {
        if (input >= 0) last_uses_[sources_[input]] = steps_.size();
      }
      steps_.push_back(step);
    }
  }

  Compiled::Stage build_stage(std::size_t begin, std::size_t end) {
    const auto program = std::make_shared<graph::Program>();
    program->gives_views = true;
    Compiled::Stage stage{program, {}, {}};
    graph::Builder builder(*program, program->main, "compiled");
    std::map<int, graph::Value*> known;
    const auto value_of = [&](int number) {
      graph::Value*& value = known[number];
      const Tensor& x = values_[number];
      if (value == nullptr && constants_[number]) value = builder.constant(x);
      if (value != nullptr) return value;
      stage.inputs.push_back(number);
      program->inputs.push_back({{}, x.dtype(), std::nullopt});
      return value = builder.input({.dtype = x.dtype(), .shape = to_shape(x.shape())});
    };
    const bool is_alone = stands_alone(steps_[begin]);
    std::vector<graph::Value*> outputs;
    for (const Trace::Step& step : std::span(steps_).subspan(begin, end - begin)) {
      std::vector<graph::Value*> inputs;
      inputs.reserve(step.inputs.size());
      for (const int input : step.inputs)
        inputs.push_back(input >= 0 ? value_of(sources_[input]) : nullptr);
      known[step.output] = builder.apply(*step.op, inputs, step.attributes);
      if (last_uses_[step.output] < end && !is_alone) continue;
      stage.outputs.push_back(step.output);
      outputs.push_back(known[step.output]);
    }
    set_outputs(program->main, outputs);
    graph::Optimizer(*program,
                     is_alone ? graph::Optimizer::Level::none : graph::Optimizer::Level::full)
        .step(Budget::unlimited());

    return stage;
  }

  const Trace& trace_;
  const std::vector<Tensor>& values_;
  std::vector<Trace::Step> steps_;
  std::vector<std::size_t> last_uses_;
  /// For each value, the one that stands for it.
  std::vector<int> sources_;
  std::vector<bool> constants_;
  std::map<const Storage::Block*, StorageUses> storages_;
};

Trace::Trace(std::vector<Tensor>& inputs) : input_count_(inputs.size()) {
  for (Tensor& input : inputs) {
    input = Tensor(input).with_id(next_id());
    numbers_by_id_[input.id()] = add_value(input);
  }
}

int Trace::add_value(const Tensor& x) {
  values_.push_back(x);
  return static_cast<int>(values_.size()) - 1;
}

int Trace::number_of(const Tensor& x) {
  if (const auto found = numbers_by_id_.find(x.id()); found != numbers_by_id_.end())
    return found->second;
  for (auto [entry, end] = captured_.equal_range(x.storage().block()); entry != end; ++entry) {
    if (values_[entry->second].is_same_view(x)) return entry->second;
  }
  return captured_.emplace(x.storage().block(), add_value(x))->second;
}

void Trace::record(const Call& call, const Tensor& result) {
  Step step{&call.op, call.attributes, {}, 0};
  for (const Tensor* input : call.inputs)
    step.inputs.push_back(input != nullptr ? number_of(*input) : -1);
  numbers_by_id_[result.id()] = step.output = add_value(result);
  steps_.push_back(std::move(step));
}

std::vector<Tensor> Trace::finish(const std::vector<Tensor>& outputs) {
  stop();
  std::vector<Tensor> copies;
  for (const Tensor& output : outputs) {
    outputs_.push_back(number_of(output));
    copies.push_back(output.copy());
  }
  return copies;
}

Compiled Trace::compile() const { return TraceCompiler(*this).compile(); }

}  // namespace fourlane
