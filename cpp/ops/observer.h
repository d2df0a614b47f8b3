#pragma once

// Gradient tapes and traces both watch the ops that a thread applies.

#include <vector>

#include "ops/op.h"

namespace fourlane {

class Tape;

/// An application of an op, kept for later.
struct Record {
  const Op* op = nullptr;
  /// One that was left out is no tensor.
  std::vector<Tensor> inputs{};
  Attributes attributes{};
  Tensor output{};

  static Record of(const Call& call, const Tensor& result);
};

/// The form in which `apply` takes a list of tensors, of which some may be absent.
std::vector<const Tensor*> as_inputs(const std::vector<Tensor>& tensors);

/// Sees each op that its thread applies, from its construction until `stop`. It does not see the
/// ops that an op applies for its own ends. Observers nest, and stop innermost first.
class Observer {
 public:
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;

  static bool is_any_active() { return innermost_ != nullptr; }

  /// Runs a call in view of all observers, and gives its result an id of its own.
  static Tensor run(const Call& call);

  /// Ids only grow, so a list of results is sorted by them.
  static std::uint64_t last_id();
  /// For a new instance of the engine, whose tensors may carry the ids that an earlier one gave.
  static void continue_ids_after(std::uint64_t id);

  /// Whether it needs to see the call's decomposition rather than the call.
  virtual bool needs_parts(const Call& call) const = 0;
  /// May refuse a call that writes in place.
  virtual void check_write(const Call& call) const = 0;
  virtual void record(const Call& call, const Tensor& result) = 0;
  /// Null unless it is a gradient tape.
  virtual Tape* as_tape() { return nullptr; }

  Observer* outer() const { return outer_; }

  /// While one of these lives, ops go unobserved.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    Observer* paused_;
  };

 protected:
  Observer();
  ~Observer() { stop(); }

  void stop();

  static Observer* innermost() { return innermost_; }
  static std::uint64_t next_id();

 private:
  static inline thread_local Observer* innermost_ = nullptr;
  Observer* outer_;
};

}  // namespace fourlane
