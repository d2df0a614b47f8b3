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

void check_input(const Port& port, const Datum& datum) {
  if (datum.is_absent) {
    if (!port.is_optional)
      fail(ErrorCode::invalid_argument, "input \"{}\" is missing", {port.name});
  } else if (!port.is_sequence) {
    check_input(port, datum.tensor);
  } else if (datum.tensor) {
    fail(ErrorCode::invalid_argument, "input \"{}\" must be a sequence", {port.name});
  } else {
    // Items may differ in shape, so the importer relies on none.
    const Port item_port{port.name, port.dtype, std::nullopt};
    for (const Tensor& item : datum.items) check_input(item_port, item);
  }
}

void check_count(const std::vector<Port>& ports, std::size_t count) {
  if (count != ports.size())
    fail(ErrorCode::invalid_argument, "the model takes {} inputs, not {}", {ports.size(), count});
}

}  // namespace

void check_inputs(const std::vector<Port>& ports, const std::vector<Datum>& inputs) {
  check_count(ports, inputs.size());
  for (std::size_t i = 0; i < ports.size(); ++i) check_input(ports[i], inputs[i]);
}

void check_inputs(const std::vector<Port>& ports, const std::vector<Tensor>& inputs) {
  check_count(ports, inputs.size());
  for (std::size_t i = 0; i < ports.size(); ++i) check_input(ports[i], inputs[i]);
}

std::string find_size_conflict(const std::vector<Port>& ports, const std::vector<Datum>& inputs) {
  struct Use {
    std::string_view axis, port;
    Index size;
  };
  std::vector<Use> uses;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const auto& axes = ports[i].axes;
    for (int axis = 0; axes && axis < inputs[i].tensor.rank(); ++axis) {
      const Use use{(*axes)[axis].name, ports[i].name, inputs[i].tensor.shape()[axis]};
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
