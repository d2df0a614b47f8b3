#pragma once

#include <limits>

namespace fourlane {

/// Milliseconds on a steady clock.
double now_milliseconds();

/// How long one `step` of resumable work may take. Every step makes some progress.
class Budget {
 public:
  explicit Budget(double milliseconds) : end_(now_milliseconds() + milliseconds) {}
  static Budget unlimited() { return {}; }

  bool is_spent() const { return end_ != kNever && now_milliseconds() >= end_; }

 private:
  static constexpr double kNever = std::numeric_limits<double>::infinity();

  Budget() = default;

  double end_ = kNever;
};

}  // namespace fourlane
