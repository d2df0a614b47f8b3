#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "ops/observer.h"

namespace fourlane {

/// Gives the cotangents of some inputs from that of a result. No tensor stands for zero.
using CustomRule = std::function<std::vector<Tensor>(const Tensor& cotangent)>;

/// Records, from its construction on, the ops on this thread that depend on what it watches.
/// The ops of its backward pass are seen by the tapes around it, which gives higher orders.
class Tape final : public Observer {
 public:
  Tape() = default;
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape() = default;

  /// Gives a view of the floating `x` to compute with. Uses of `x` itself stay constant.
  Tensor watch(const Tensor& x);

  /// Ends the recording, and gives the gradient of a single value for each watched tensor, each
  /// with storage of its own.
  std::vector<Tensor> gradients(const Tensor& output);

  /// A view of `value` whose gradient goes to `inputs` by `rule`, and nowhere else.
  static Tensor with_rule(const Tensor& value, const std::vector<Tensor>& inputs, CustomRule rule);

  /// Makes all tapes let go of the results since `Observer::last_id()` was `mark`. They compute
  /// them again when the backward pass gets there.
  static void forget_since(std::uint64_t mark);

  bool needs_parts(const Call& call) const override;
  void check_write(const Call& call) const override;
  void record(const Call& call, const Tensor& result) override;
  Tape* as_tape() override { return this; }

 private:
  /// One per value that depends on a watched one, in order of id. A watched one has no op.
  struct Entry : Record {
    Tensor total{};
    std::shared_ptr<CustomRule> rule{};
    /// If its tensors were let go: the first entry that was forgotten with it.
    std::size_t forgotten_from = 0;
  };

  Entry* find(const Tensor& x);
  bool follows(const Tensor& x) const { return const_cast<Tape*>(this)->find(x) != nullptr; }
  bool follows_any(Inputs inputs) const;
  bool saves(const Storage& storage) const;
  void recompute_through(std::size_t last);
  void propagate(const Entry& entry);

  std::vector<Entry> entries_;
  /// The storage that the first `indexed_` entries hold, or held before they were forgotten. It is
  /// brought up to date only by a write, since most tapes see none.
  mutable std::set<const Storage::Block*> maybe_saved_;
  mutable std::size_t indexed_ = 0;
};

}  // namespace fourlane
