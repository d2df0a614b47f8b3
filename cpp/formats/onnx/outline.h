#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/onnx/message.h"
#include "graph/ports.h"

namespace fourlane::onnx {

/// What a model's file declares, whether or not it can run.
struct Outline {
  explicit Outline(const Message& model);

  /// Without those of a type that the engine lacks.
  std::vector<graph::Port> inputs;
  std::vector<graph::Port> outputs;
  /// How many nodes use each operator, in all graphs and functions.
  std::map<std::string, int> operators;
};

/// The name of a node's operator, after its domain unless that is the standard one.
std::string operator_of(const Message& node);

}  // namespace fourlane::onnx
