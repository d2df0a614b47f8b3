#include "graph/stream.h"

namespace fourlane {

using graph::Datum;

Stream::Stream(Model model, std::vector<Feedback> feedback)
    : model_(std::move(model)), feedback_(std::move(feedback)) {
  for (const Feedback& link : feedback_) {
    if (link.input >= model_.inputs().size() || link.output >= model_.outputs().size())
      fail(ErrorCode::invalid_argument, "stream: the model has no such input or output");
    if (std::ranges::count(feedback_, link.input, &Feedback::input) > 1) {
      fail(ErrorCode::invalid_argument, "stream: input \"{}\" is fed more than once",
           {model_.inputs()[link.input].name});
    }
  }
  for (std::size_t port = 0; port < model_.inputs().size(); ++port) {
    if (std::ranges::count(feedback_, port, &Feedback::input) == 0)
      inputs_.push_back(model_.inputs()[port]);
  }
  for (std::size_t port = 0; port < model_.outputs().size(); ++port) {
    if (std::ranges::count(feedback_, port, &Feedback::output) == 0)
      outputs_.push_back(model_.outputs()[port]);
  }
  reset();
}

std::vector<Datum> Stream::run(std::vector<Datum> inputs) {
  graph::Execution execution = start(std::move(inputs));
  execution.step(Budget::unlimited());
  std::vector<Datum> outputs = finish(execution);
  advance();
  return outputs;
}

graph::Execution Stream::start(std::vector<Datum> inputs) const {
  if (inputs.size() != inputs_.size()) {
    fail(ErrorCode::invalid_argument, "the stream takes {} inputs, not {}",
         {inputs_.size(), inputs.size()});
  }
  std::vector<Datum> all(model_.inputs().size());
  auto given = inputs.begin();
  for (std::size_t port = 0; port < all.size(); ++port) {
    const auto link = std::ranges::find(feedback_, port, &Feedback::input);
    if (link == feedback_.end()) {
      all[port] = std::move(*given++);
    } else {
      // The state is shared with the run, which therefore never overwrites it.
      all[port] = state_[link - feedback_.begin()];
    }
  }
  return model_.start_with(std::move(all));
}

std::vector<Datum> Stream::finish(graph::Execution& execution) {
  std::vector<Datum> all = execution.take_data();
  std::vector<Datum> state;
  state.reserve(feedback_.size());
  for (const Feedback& link : feedback_) state.push_back(all[link.output]);
  std::vector<Datum> outputs;
  for (std::size_t port = 0; port < all.size(); ++port) {
    if (std::ranges::count(feedback_, port, &Feedback::output) == 0)
      outputs.push_back(std::move(all[port]));
  }
  next_state_ = std::move(state);
  return outputs;
}

void Stream::advance() {
  if (next_state_) state_ = std::move(*next_state_);
  next_state_.reset();
}

void Stream::reset() {
  next_state_.reset();
  state_.resize(feedback_.size());
  for (std::size_t i = 0; i < state_.size(); ++i) state_[i] = feedback_[i].initial;
}

}  // namespace fourlane
