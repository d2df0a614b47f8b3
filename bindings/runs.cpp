// Running models, alone or as streams.

#include <emscripten/bind.h>

#include <string>

#include "boundary.h"
#include "formats/json.h"
#include "graph/inspection.h"
#include "graph/operation_limit.h"
#include "graph/stream.h"
#include "session.h"

namespace fourlane::bindings {
namespace {

// Data cross as a flat list of tensors. For a port that is a sequence or an optional, a scalar
// comes first, with the number of its tensors or -1 if it is absent.

bool is_counted(const graph::Port& port) { return port.is_sequence || port.is_optional; }

graph::Datum read_datum(const graph::Port& port, std::vector<Tensor>::iterator& next) {
  const int count = is_counted(port) ? next++->item<std::int32_t>() : 1;
  if (count < 0) return {.is_absent = true};
  if (!port.is_sequence) return {.tensor = std::move(*next++)};
  next += count;
  return {.items = {next - count, next}};
}

std::vector<graph::Datum> read_data(const std::vector<graph::Port>& ports, int tensor_count) {
  std::vector<Tensor> tensors = read_tensors(tensor_count);
  std::vector<graph::Datum> data;
  data.reserve(ports.size());
  auto next = tensors.begin();
  for (const graph::Port& port : ports) data.push_back(read_datum(port, next));
  return data;
}

std::size_t offer_data(const std::vector<graph::Port>& ports, std::vector<graph::Datum> data) {
  std::vector<Tensor> tensors;
  tensors.reserve(data.size());
  for (std::size_t i = 0; i < data.size(); ++i) {
    graph::Datum& datum = data[i];
    if (is_counted(ports[i])) {
      const auto count = static_cast<double>(datum.tensor ? 1 : datum.items.size());
      tensors.push_back(Tensor::scalar(datum.is_absent ? -1 : count, DType::int32));
    }
    if (datum.tensor) tensors.push_back(std::move(datum.tensor));
    for (Tensor& item : datum.items) tensors.push_back(std::move(item));
  }
  return offer_results(std::move(tensors));
}

/// The first tensor lists pairs of an output and an input. The initial state follows.
double create_stream(Handle handle, int tensor_count) {
  return guarded([&] {
    const Model& model = *session(handle).model;
    std::vector<Tensor> tensors = read_tensors(tensor_count);
    auto next = tensors.begin();
    const std::vector<std::uint32_t> pairs = next++->to_vector<std::uint32_t>();
    std::vector<Stream::Feedback> feedback;
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      graph::Datum initial = read_datum(model.inputs()[pairs[i + 1]], next);
      // The caller may go on to change its tensors in place.
      if (initial.tensor) initial.tensor = initial.tensor.copy();
      for (Tensor& item : initial.items) item = item.copy();
      feedback.push_back({pairs[i], pairs[i + 1], std::move(initial)});
    }
    return to_handle(new Stream(model, std::move(feedback)));
  });
}

double reset_stream(Handle handle) {
  return guarded([&] { from_handle<Stream>(handle)->reset(); });
}

enum class Watch : std::uint8_t { nothing, nan, time };

struct Run {
  graph::Execution execution;
  graph::NanCheck nan_check{};
  graph::Profiler profiler{};
};

/// `stream_handle` is 0 for a run of the model itself, here and in `take_outputs`.
double start_run(Handle handle, Handle stream_handle, int tensor_count, int watch) {
  return guarded([&] {
    const Model& model = *session(handle).model;
    const Stream* stream = from_handle<Stream>(stream_handle);
    auto* run =
        new Run{stream != nullptr ? stream->start(read_data(stream->inputs(), tensor_count))
                                  : model.start_with(read_data(model.inputs(), tensor_count))};
    if (static_cast<Watch>(watch) == Watch::nan) run->execution.watch(&run->nan_check);
    if (static_cast<Watch>(watch) == Watch::time) run->execution.watch(&run->profiler);
    return to_handle(run);
  });
}

double describe_profile(Handle handle) {
  return guarded([&] {
    const auto& events = from_handle<Run>(handle)->profiler.events();
    const auto nanoseconds = [](double time) { return static_cast<std::int64_t>(time * 1e6); };
    std::string json = "[";
    for (const graph::Profiler::Event& event : events) {
      if (&event != events.data()) json += ',';
      json += format_text(
          R"({"node":{},"start":{},"duration":{},"operations":{},"output":{},"inputs":[)",
          {to_handle(event.node), nanoseconds(event.start - events[0].start),
           nanoseconds(event.end - event.start), static_cast<std::int64_t>(event.operations),
           event.output_shape});
      for (const Dims& shape : event.input_shapes)
        json += format_text(&shape == event.input_shapes.data() ? "{}" : ",{}", {shape});
      json += R"(],"name":)";
      append_json(json, event.node->name);
      json += R"(,"kernel":)";
      append_json(json, kernel_name(*event.node));
      json += '}';
    }
    return offer_text(json + ']');
  });
}

double measure_limit(double milliseconds) {
  return guarded([&] { return graph::measure_operation_limit(Budget(milliseconds)); });
}

double step_run(Handle handle, double milliseconds) {
  return guarded([&] { return from_handle<Run>(handle)->execution.step(Budget(milliseconds)); });
}

double take_outputs(Handle handle, Handle stream_handle, Handle run) {
  return guarded([&] {
    graph::Execution& execution = from_handle<Run>(run)->execution;
    auto* stream = from_handle<Stream>(stream_handle);
    if (stream != nullptr) return offer_data(stream->outputs(), stream->finish(execution));
    return offer_data(session(handle).model->outputs(), execution.take_data());
  });
}

}  // namespace

EMSCRIPTEN_BINDINGS(runs) {
  emscripten::function("createStream", create_stream);
  emscripten::function(
      "advanceStream", +[](Handle handle) { from_handle<Stream>(handle)->advance(); });
  emscripten::function("resetStream", reset_stream);
  emscripten::function("destroyStream", +[](Handle handle) { delete from_handle<Stream>(handle); });
  emscripten::function("startRun", start_run);
  emscripten::function("stepRun", step_run);
  emscripten::function("describeProfile", describe_profile);
  emscripten::function("measureLimit", measure_limit);
  emscripten::function("takeOutputs", take_outputs);
  emscripten::function("destroyRun", +[](Handle handle) { delete from_handle<Run>(handle); });
}

}  // namespace fourlane::bindings
