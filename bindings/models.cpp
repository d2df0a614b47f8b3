// Loading and running models.

#include <emscripten/bind.h>

#include <string>

#include "boundary.h"
#include "formats/onnx/loader.h"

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

struct Run {
  graph::Execution execution;
  std::vector<Tensor> outputs;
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

void append_json(std::string& json, std::string_view text) {
  json += '"';
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code < ' ' || c == '"' || c == '\\') {
      json += "\\u00";
      json += "0123456789abcdef"[code / 16];
      json += "0123456789abcdef"[code % 16];
    } else {
      json += c;
    }
  }
  json += '"';
}

template <class T>
void append_json(std::string& json, const std::vector<T>& list);

void append_json(std::string& json, const graph::Port::Axis& axis) {
  if (axis.size >= 0) {
    append_integer(json, axis.size);
  } else {
    append_json(json, axis.name);
  }
}

void append_json(std::string& json, const graph::Port& port) {
  json += R"({"name":)";
  append_json(json, port.name);
  json += format_text(R"(,"dtype":"{}")", {port.dtype});
  if (port.axes) {
    json += R"(,"shape":)";
    append_json(json, *port.axes);
  }
  json += '}';
}

template <class T>
void append_json(std::string& json, const std::vector<T>& list) {
  json += '[';
  for (const T& item : list) {
    if (&item != list.data()) json += ',';
    append_json(json, item);
  }
  json += ']';
}

/// JSON, or an empty string after an error.
std::string describe_model(Handle handle) {
  std::string json;
  const double status = guarded([&] {
    const Model& model = *session(handle).model;
    json = R"({"inputs":)";
    append_json(json, model.inputs());
    json += R"(,"outputs":)";
    append_json(json, model.outputs());
    json += R"(,"operations":)";
    append_json(json, model.operations());
    json += '}';
    return 0;
  });
  if (status < 0) json.clear();
  return json;
}

double start_run(Handle handle, int input_count) {
  return guarded([&] {
    std::vector<Tensor> inputs;
    ArgumentReader().read_operands(input_count, inputs);
    return to_handle(new Run{session(handle).model->start(std::move(inputs)), {}});
  });
}

double step_run(Handle handle, double milliseconds) {
  return guarded([&] {
    Run& run = *from_handle<Run>(handle);
    if (!run.execution.step(Budget(milliseconds))) return false;
    run.outputs = run.execution.take_outputs();
    return true;
  });
}

void take_output(Handle handle, int index) {
  give_result(from_handle<Run>(handle)->outputs[index]);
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
  emscripten::function("takeOutput", take_output);
  emscripten::function("destroyRun", +[](Handle handle) { delete from_handle<Run>(handle); });
}

}  // namespace fourlane::bindings
