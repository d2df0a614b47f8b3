// Control flow and sequences.

#include "formats/onnx/lowering.h"
#include "formats/onnx/tensors.h"

namespace fourlane::onnx {
namespace {

using graph::NodeKind;

void add_with_bodies(NodeImport& node, graph::Node control, const std::vector<Value*>& inputs) {
  const graph::Node& added = node.add(std::move(control), inputs, node.output_count());
  for (int index = 0; index < node.output_count(); ++index) node.out(added.outputs[index], index);
}

void lower_if(NodeImport& node) {
  graph::Node branch;
  branch.kind = NodeKind::branch;
  branch.bodies.push_back(node.body("then_branch", {}));
  branch.bodies.push_back(node.body("else_branch", {}));
  add_with_bodies(node, std::move(branch), {node.in(0)});
}

void lower_loop(NodeImport& node) {
  std::vector<Value*> inputs{node.optional_in(0), node.optional_in(1)};
  std::vector<graph::Type> types{{.dtype = DType::int64, .shape = Shape{}},
                                 {.dtype = DType::boolean, .shape = Shape{}}};
  for (int index = 2; index < std::ssize(node.inputs()); ++index) {
    // A carried value may change its shape from one iteration to the next.
    inputs.push_back(node.in(index));
    types.push_back(
        {.dtype = inputs.back()->type.dtype, .is_sequence = inputs.back()->type.is_sequence});
  }
  graph::Node loop;
  loop.kind = NodeKind::loop;
  loop.bodies.push_back(node.body("body", types));
  add_with_bodies(node, std::move(loop), inputs);
}

template <NodeKind Kind>
void lower_sequence(NodeImport& node) {
  graph::Node sequence;
  sequence.kind = Kind;
  // Only an empty sequence has to be told the type of its items.
  const DType dtype = node.inputs().empty() ? read_dtype(node.integer("dtype", 1)) : DType::int64;
  node.out(node.add(std::move(sequence), node.inputs(), 1, dtype).output());
}

constexpr Lowering kTable[] = {
    {"If", lower_if},
    {"Loop", lower_loop},
    {"SequenceAt", lower_sequence<NodeKind::get_item>},
    {"SequenceConstruct", lower_sequence<NodeKind::make_sequence>},
    {"SequenceEmpty", lower_sequence<NodeKind::make_sequence>},
    {"SequenceInsert", lower_sequence<NodeKind::insert_item>},
    {"SequenceLength", lower_sequence<NodeKind::count_items>},
};

}  // namespace

Lowerings control_lowerings() { return kTable; }

}  // namespace fourlane::onnx
