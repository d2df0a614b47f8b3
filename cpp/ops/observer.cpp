#include "ops/observer.h"

#include <atomic>
#include <utility>

namespace fourlane {
namespace {

std::atomic<std::uint64_t> id_count = 0;

}  // namespace

Record Record::of(const Call& call, const Tensor& result) {
  Record record{&call.op, {}, call.attributes, result};
  record.inputs.reserve(call.inputs.size());
  for (const Tensor* input : call.inputs)
    record.inputs.push_back(input != nullptr ? *input : Tensor());
  return record;
}

std::vector<const Tensor*> as_inputs(const std::vector<Tensor>& tensors) {
  std::vector<const Tensor*> inputs;
  inputs.reserve(tensors.size());
  for (const Tensor& tensor : tensors) inputs.push_back(optional(tensor));
  return inputs;
}

Observer::Observer() : outer_(std::exchange(innermost_, this)) {}

void Observer::stop() {
  for (Observer** link = &innermost_; *link != nullptr; link = &(*link)->outer_) {
    if (*link != this) continue;
    *link = outer_;
    return;
  }
}

Observer::Pause::Pause() : paused_(std::exchange(innermost_, nullptr)) {}
Observer::Pause::~Pause() { innermost_ = paused_; }

Tensor Observer::run(const Call& call) {
  for (const Observer* observer = innermost_; observer != nullptr; observer = observer->outer_) {
    if (call.op.decompose != nullptr && (call.op.is_composite() || observer->needs_parts(call))) {
      return call.op.is_composite() ? call.op.run(call) : call.op.decompose(call);
    }
    if (call.op.written_inputs != 0) observer->check_write(call);
  }
  Tensor result;
  {
    const Pause pause;
    result = call.op.run(call).with_id(next_id());
  }
  for (Observer* observer = innermost_; observer != nullptr; observer = observer->outer_)
    observer->record(call, result);
  return result;
}

std::uint64_t Observer::last_id() { return id_count; }
void Observer::continue_ids_after(std::uint64_t id) { id_count += id; }
std::uint64_t Observer::next_id() { return ++id_count; }

}  // namespace fourlane
