#pragma once

#include <memory>

#include "boundary.h"
#include "formats/onnx/loader.h"

namespace fourlane::bindings {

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

inline Session& session(Handle handle) { return *from_handle<Session>(handle); }

}  // namespace fourlane::bindings
