#pragma once

#include <vector>

#include "formats/onnx/message.h"

namespace fourlane::onnx {

/// The nodes, each after those whose outputs it reads, and otherwise as they come. ONNX requires
/// that order, but ONNX Runtime does not, and its quantiser overlooks what a nested graph reads.
/// A cycle is left for the importer to report.
std::vector<const Message*> in_running_order(const std::vector<const Message*>& nodes);

}  // namespace fourlane::onnx
