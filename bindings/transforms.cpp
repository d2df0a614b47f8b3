// Gradients and compilation.

#include <emscripten/bind.h>
#include <emscripten/em_js.h>

#include "autograd/tape.h"
#include "boundary.h"
#include "formats/json.h"
#include "graph/trace.h"

// clang-format off
EM_JS(int, run_custom_rule, (int key), { return Module["runCustomRule"](key); });  // NOLINT
// clang-format on

namespace fourlane::bindings {
namespace {

/// Replaces the operands with views to compute with.
double start_tape(int count) {
  return guarded([&] {
    std::vector<Tensor> parameters = read_tensors(count);
    auto tape = std::make_unique<Tape>();
    for (Tensor& parameter : parameters) parameter = tape->watch(parameter);
    offer_results(std::move(parameters));
    return to_handle(tape.release());
  });
}

double take_gradients(Handle tape) {
  return guarded(
      [&] { return offer_results(from_handle<Tape>(tape)->gradients(read_tensors(1)[0])); });
}

/// The operands are a value and its inputs.
double attach_rule(int key, int count) {
  return guarded([&] {
    std::vector<Tensor> inputs = read_tensors(count);
    const Tensor value = inputs[0];
    inputs.erase(inputs.begin());
    return offer_results({Tape::with_rule(value, inputs, [key](const Tensor& cotangent) {
      offer_results({cotangent});
      const int given = run_custom_rule(key);
      if (given < 0) fail(ErrorCode::invalid_argument, "the rule failed");
      return read_tensors(given);
    })});
  });
}

double start_trace(int count) {
  return guarded([&] {
    std::vector<Tensor> inputs = read_tensors(count);
    auto trace = std::make_unique<Trace>(inputs);
    offer_results(std::move(inputs));
    return to_handle(trace.release());
  });
}

double finish_trace(Handle trace, int count) {
  return guarded(
      [&] { return offer_results(from_handle<Trace>(trace)->finish(read_tensors(count))); });
}

double compile_trace(Handle trace) {
  return guarded([&] { return to_handle(new Compiled(from_handle<Trace>(trace)->compile())); });
}

double run_compiled(Handle compiled, int count) {
  return guarded(
      [&] { return offer_results(from_handle<Compiled>(compiled)->run(read_tensors(count))); });
}

double describe_compiled(Handle compiled) {
  return guarded([&] {
    std::string json;
    append_json(json, from_handle<Compiled>(compiled)->operations());
    return offer_text(std::move(json));
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(transforms) {
  emscripten::function("startTape", start_tape);
  emscripten::function("takeGradients", take_gradients);
  emscripten::function("destroyTape", +[](Handle tape) { delete from_handle<Tape>(tape); });
  emscripten::function("attachRule", attach_rule);
  emscripten::function("lastId", +[] { return static_cast<double>(Observer::last_id()); });
  emscripten::function(
      "continueIdsAfter",
      +[](double id) { Observer::continue_ids_after(static_cast<std::uint64_t>(id)); });
  emscripten::function(
      "forgetSince", +[](double mark) { Tape::forget_since(static_cast<std::uint64_t>(mark)); });
  emscripten::function("startTrace", start_trace);
  emscripten::function("finishTrace", finish_trace);
  emscripten::function("compileTrace", compile_trace);
  emscripten::function("destroyTrace", +[](Handle trace) { delete from_handle<Trace>(trace); });
  emscripten::function("runCompiled", run_compiled);
  emscripten::function("describeCompiled", describe_compiled);
  emscripten::function(
      "destroyCompiled", +[](Handle compiled) { delete from_handle<Compiled>(compiled); });
}

}  // namespace fourlane::bindings
