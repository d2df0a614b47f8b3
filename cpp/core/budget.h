#pragma once

#include <chrono>
#include <optional>

namespace fourlane {

/// How long one `step` of resumable work may take. Every step makes some progress.
class Budget {
 public:
  using Milliseconds = std::chrono::duration<double, std::milli>;

  explicit Budget(Milliseconds time) : end_(Clock::now() + time) {}
  static Budget unlimited() { return {}; }

  bool is_spent() const { return end_ && Clock::now() >= *end_; }

 private:
  using Clock = std::chrono::steady_clock;

  Budget() = default;

  std::optional<std::chrono::time_point<Clock, Milliseconds>> end_;
};

}  // namespace fourlane
