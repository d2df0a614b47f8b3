#include "graph/model.h"

#include <array>

#include "graph/passes/product.h"
#include "ops/fused_output.h"

namespace fourlane {

std::string kernel_name(const graph::Node& node) {
  static constexpr std::array kKindNames{"op",           "sizes",      "branch",       "loop",
                                         "makeSequence", "insertItem", "getItem",      "countItems",
                                         "eraseItem",    "joinItems",  "makeOptional", "hasValue",
                                         "getValue"};
  if (node.op == nullptr) return kKindNames[static_cast<std::size_t>(node.kind)];
  std::string name = node.op->name;
  if (const std::optional product = graph::Product::of(node)) {
    const char* residual = node.input(ops::kResidual) != nullptr ? "+residual" : "";
    if (node.input(ops::kBias) != nullptr) name += "+bias";
    if (product->activates_residual) name += residual;
    if (product->activation != nullptr) name += format_text("+{}", {product->activation->name});
    if (!product->activates_residual) name += residual;
  }
  const int packable = node.op->packable_input;
  if (packable >= 0 && node.inputs[packable]->type.layout != Layout::strided)
    name += node.inputs[packable]->type.layout == Layout::winograd_panels ? "+winograd" : "+packed";
  return name;
}

namespace {

void list_operations(const graph::Graph& graph, std::vector<std::string>& names) {
  for (const graph::Node& node : graph.nodes) {
    names.push_back(kernel_name(node));
    for (const auto& body : node.bodies) list_operations(*body, names);
  }
}

}  // namespace

std::vector<std::string> Model::operations() const {
  std::vector<std::string> names;
  list_operations(program_->main, names);
  return names;
}

graph::Execution Model::start(std::vector<Tensor> inputs) const {
  std::vector<graph::Datum> data(inputs.size());
  for (std::size_t i = 0; i < data.size(); ++i) {
    data[i].is_absent = !inputs[i];
    data[i].tensor = std::move(inputs[i]);
  }
  return start_with(std::move(data));
}

std::vector<Tensor> Model::run(std::vector<Tensor> inputs) const {
  graph::Execution execution = start(std::move(inputs));
  execution.step(Budget::unlimited());
  return execution.take_outputs();
}

}  // namespace fourlane
