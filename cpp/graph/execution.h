#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "core/budget.h"
#include "graph/ir.h"

namespace fourlane::graph {

/// Sees each node of a run that computes a tensor. An error that it throws ends the run.
class Watcher {
 public:
  Watcher() = default;
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  virtual ~Watcher() = default;

  virtual void before_node() {}
  /// The result may have overwritten the elements of an input.
  virtual void after_node(const Node& node, Inputs inputs, const Tensor& result) = 0;
};

/// One run of a program. It can pause between any two nodes, inside branches and loops too, and
/// is cancelled by being destroyed. Any number may share a program.
class Execution {
 public:
  /// Takes one datum per input port, and checks each against it. The inputs are never changed.
  Execution(std::shared_ptr<const Program> program, std::vector<Datum> inputs);

  /// The watcher must outlive the steps.
  void watch(Watcher* watcher) { watcher_ = watcher; }

  /// Returns true when the run has ended. After an error the execution must not be stepped again.
  bool step(const Budget& budget);

  /// One datum per output port. Each tensor is dense, and has storage of its own.
  std::vector<Datum> take_data() { return std::move(outputs_); }
  /// The same for a program that gives no sequence. An output that is absent is no tensor.
  std::vector<Tensor> take_outputs();

 private:
  struct Frame {
    const Graph* graph;
    std::list<Node>::const_iterator next;
    // For the body of a loop:
    std::int64_t iteration = 0;
    std::int64_t limit = 0;
    std::vector<std::vector<Tensor>> stacks{};
  };

  const Tensor& tensor_of(const Value* value) const;
  /// Moves the value out if this is its last use, and copies it otherwise.
  Datum take(const Node& node, int input);
  void release(const Node& node);
  void complete(const Node& node);

  void run(const Node& node);
  void run_op(const Node& node);
  void run_sequence_node(const Node& node);
  void run_optional_node(const Node& node);
  void enter_loop(const Node& node);
  void continue_loop(const Node& node, bool condition, std::vector<Datum> carried);
  void leave_graph();
  void explain(Error& error) const;

  std::shared_ptr<const Program> program_;
  Watcher* watcher_ = nullptr;
  std::vector<Datum> slots_;
  std::vector<Frame> frames_;
  std::vector<const Tensor*> operands_;
  std::vector<Datum> outputs_;
  /// A likely cause of shape errors, found among the inputs.
  std::string size_conflict_;
};

}  // namespace fourlane::graph
