#include "graph/ports.h"

namespace fourlane::graph {
namespace {

std::string describe(const std::vector<Port::Axis>& axes) {
  std::string text;
  for (const Port::Axis& axis : axes) {
    if (!text.empty()) text += ',';
    if (axis.size >= 0) {
      append_integer(text, axis.size);
    } else {
      text += axis.name.empty() ? "?" : axis.name;
    }
  }
  return text;
}

void check_input(const Port& port, const Tensor& tensor) {
  if (!tensor) fail(ErrorCode::invalid_argument, "input \"{}\" is missing", {port.name});
  if (tensor.dtype() != port.dtype) {
    fail(ErrorCode::dtype_mismatch, "input \"{}\" must be {}, not {}",
         {port.name, port.dtype, tensor.dtype()});
  }
  if (!port.axes) return;
  const auto fits = [](const Port::Axis& axis, Index size) {
    return axis.size < 0 || axis.size == size;
  };
  if (!std::ranges::equal(*port.axes, tensor.shape(), fits)) {
    fail(ErrorCode::shape_mismatch, "input \"{}\" must have shape [{}], not {}",
         {port.name, describe(*port.axes), tensor.shape()});
  }
}

}  // namespace

void check_inputs(const std::vector<Port>& ports, const std::vector<Tensor>& inputs) {
  if (inputs.size() != ports.size()) {
    fail(ErrorCode::invalid_argument, "the model takes {} inputs, not {}",
         {ports.size(), inputs.size()});
  }
  for (std::size_t i = 0; i < ports.size(); ++i) check_input(ports[i], inputs[i]);
}

std::string find_size_conflict(const std::vector<Port>& ports, const std::vector<Tensor>& inputs) {
  struct Use {
    std::string_view axis, port;
    Index size;
  };
  std::vector<Use> uses;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const auto& axes = ports[i].axes;
    for (int axis = 0; axes && axis < inputs[i].rank(); ++axis) {
      const Use use{(*axes)[axis].name, ports[i].name, inputs[i].shape()[axis]};
      if (use.axis.empty()) continue;
      const auto earlier = std::ranges::find(uses, use.axis, &Use::axis);
      if (earlier == uses.end()) {
        uses.push_back(use);
      } else if (earlier->size != use.size) {
        return format_text(R"({} is {} in input "{}" but {} in input "{}")",
                           {use.axis, earlier->size, earlier->port, use.size, use.port});
      }
    }
  }
  return {};
}

}  // namespace fourlane::graph
