// Loading and running models.

#include <emscripten/bind.h>

#include <string>

#include "boundary.h"
#include "formats/json.h"
#include "formats/onnx/loader.h"
#include "graph/inspection.h"

namespace fourlane::graph {

void append_json(std::string& json, const Port::Axis& axis) {
  if (axis.size >= 0) {
    append_integer(json, axis.size);
  } else {
    fourlane::append_json(json, axis.name);
  }
}

void append_json(std::string& json, const Port& port) {
  json += R"({"name":)";
  fourlane::append_json(json, port.name);
  json += format_text(R"(,"dtype":"{}")", {port.dtype});
  if (port.axes) {
    json += R"(,"shape":)";
    fourlane::append_json(json, *port.axes);
  }
  json += '}';
}

}  // namespace fourlane::graph

namespace fourlane::bindings {
namespace {

/// A model from its first byte on. Its loader is made at the first push, once the options are in.
struct Session {
  onnx::LoadOptions options;
  std::unique_ptr<onnx::Loader> loader;
  std::unique_ptr<Model> model;

  onnx::Loader& started_loader() {
    if (!loader) loader = std::make_unique<onnx::Loader>(options);
    return *loader;
  }
};

Session& session(Handle handle) { return *from_handle<Session>(handle); }

double create_session(double file_size) {
  return guarded([&] {
    auto created = std::make_unique<Session>();
    if (file_size >= 0) created->options.file_size = static_cast<std::uint64_t>(file_size);
    return to_handle(created.release());
  });
}

double request_output(Handle handle, const std::string& name) {
  return guarded([&] {
    session(handle).options.outputs.push_back(name);
    return 0;
  });
}

double push_chunk(Handle handle, Handle address, Handle length) {
  return guarded([&] {
    session(handle).started_loader().push({from_handle<const std::byte>(address), length});
    return 0;
  });
}

double step_load(Handle handle, double milliseconds) {
  return guarded([&] {
    Session& loading = session(handle);
    if (!loading.started_loader().step(Budget(milliseconds))) return false;
    loading.model = std::make_unique<Model>(loading.loader->model());
    loading.loader.reset();
    return true;
  });
}

double describe_model(Handle handle) {
  return guarded([&] {
    const Model& model = *session(handle).model;
    std::string json = R"({"inputs":)";
    append_json(json, model.inputs());
    json += R"(,"outputs":)";
    append_json(json, model.outputs());
    json += R"(,"operations":)";
    append_json(json, model.operations());
    json += '}';
    return offer_text(std::move(json));
  });
}

enum class Watch : std::uint8_t { nothing, nan, time };

struct Run {
  graph::Execution execution;
  graph::NanCheck nan_check{};
  graph::Profiler profiler{};
};

double start_run(Handle handle, int input_count, int watch) {
  return guarded([&] {
    auto* run = new Run{session(handle).model->start(read_tensors(input_count))};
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

double take_outputs(Handle handle) {
  return guarded([&] { return offer_results(from_handle<Run>(handle)->execution.take_outputs()); });
}

}  // namespace

EMSCRIPTEN_BINDINGS(models) {
  emscripten::function("createSession", create_session);
  emscripten::function("requestOutput", request_output);
  emscripten::function("pushChunk", push_chunk);
  emscripten::function("stepLoad", step_load);
  emscripten::function("describeModel", describe_model);
  emscripten::function(
      "destroySession", +[](Handle handle) { delete from_handle<Session>(handle); });
  emscripten::function("startRun", start_run);
  emscripten::function("stepRun", step_run);
  emscripten::function("describeProfile", describe_profile);
  emscripten::function("measureLimit", measure_limit);
  emscripten::function("takeOutputs", take_outputs);
  emscripten::function("destroyRun", +[](Handle handle) { delete from_handle<Run>(handle); });
}

}  // namespace fourlane::bindings
