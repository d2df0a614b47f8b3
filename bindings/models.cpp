// Loading ONNX models.

#include <emscripten/bind.h>

#include <string>

#include "boundary.h"
#include "formats/json.h"
#include "session.h"

namespace fourlane::graph {

// The overload for lists finds these by their arguments, which skips an anonymous namespace.
// NOLINTBEGIN(misc-use-anonymous-namespace)
static void append_json(std::string& json, const Port::Axis& axis) {
  if (axis.size >= 0) {
    append_integer(json, axis.size);
  } else {
    fourlane::append_json(json, axis.name);
  }
}

static void append_json(std::string& json, const Port& port) {
  json += R"({"name":)";
  fourlane::append_json(json, port.name);
  json += format_text(R"(,"dtype":"{}")", {port.dtype});
  if (port.axes) {
    json += R"(,"shape":)";
    fourlane::append_json(json, *port.axes);
  }
  if (port.is_sequence) json += R"(,"sequence":true)";
  if (port.is_optional) json += R"(,"optional":true)";
  json += '}';
}

// NOLINTEND(misc-use-anonymous-namespace)

}  // namespace fourlane::graph

namespace fourlane::bindings {
namespace {

double create_session(double file_size) {
  return guarded([&] {
    auto created = std::make_unique<Session>();
    if (file_size >= 0) created->options.file_size = static_cast<std::uint64_t>(file_size);
    return to_handle(created.release());
  });
}

double request_output(Handle handle, const std::string& name) {
  return guarded([&] { session(handle).options.outputs.push_back(name); });
}

double fix_size(Handle handle, const std::string& name, double size) {
  return guarded(
      [&] { session(handle).options.sizes.push_back({static_cast<std::int64_t>(size), name}); });
}

/// A negative `file` is the model itself.
double push_chunk(Handle handle, int file, Handle address, Handle length) {
  return guarded([&] {
    onnx::Loader& loader = session(handle).started_loader();
    const std::span chunk = bytes_at(address, length);
    if (file < 0) {
      loader.push(chunk);
    } else {
      loader.external_files()[file].push(chunk);
    }
  });
}

double describe_external_files(Handle handle) {
  return guarded([&] {
    std::string json = "[";
    for (const onnx::ExternalFile& file : session(handle).started_loader().external_files()) {
      if (json.size() > 1) json += ',';
      json += format_text(R"({"size":{},"location":)", {file.size()});
      append_json(json, file.location());
      json += '}';
    }
    return offer_text(json + ']');
  });
}

double describe_outline(Handle handle) {
  return guarded([&] {
    const onnx::Outline outline = session(handle).started_loader().outline();
    std::string json = R"({"inputs":)";
    append_json(json, outline.inputs);
    json += R"(,"outputs":)";
    append_json(json, outline.outputs);
    json += R"(,"operators":{)";
    for (const auto& [name, count] : outline.operators) {
      if (json.back() != '{') json += ',';
      append_json(json, name);
      json += format_text(":{}", {count});
    }
    return offer_text(json + "}}");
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

}  // namespace

EMSCRIPTEN_BINDINGS(models) {
  emscripten::function("createSession", create_session);
  emscripten::function("requestOutput", request_output);
  emscripten::function("pushChunk", push_chunk);
  emscripten::function("fixSize", fix_size);
  emscripten::function("describeExternalFiles", describe_external_files);
  emscripten::function("describeOutline", describe_outline);
  emscripten::function("stepLoad", step_load);
  emscripten::function("describeModel", describe_model);
  emscripten::function(
      "destroySession", +[](Handle handle) { delete from_handle<Session>(handle); });
}

}  // namespace fourlane::bindings
