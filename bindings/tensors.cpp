// Storage, eager ops and threads.

#include <emscripten/bind.h>

#include <string>

#include "boundary.h"
#include "core/thread_pool.h"
#include "ops/registry.h"

namespace fourlane::bindings {
namespace {

// Kept between calls, so that an op allocates nothing for its arguments.
std::vector<Tensor> operands;
std::vector<const Tensor*> inputs;
Attributes attributes;

/// Gives 0 if the result has new storage, or 1 + the index of the operand whose storage it views.
double apply_op(int id, int operand_count, int attribute_count) {
  const double status = guarded([&] {
    ArgumentReader reader;
    reader.read_operands(operand_count, operands);
    inputs.clear();
    for (const Tensor& operand : operands) inputs.push_back(optional(operand));
    attributes.clear();
    for (int i = 0; i < attribute_count; ++i) attributes.append(reader.read_list());

    const Tensor result = apply(ops::op_by_id(id), inputs, attributes);
    const auto viewed = std::ranges::find(operands, result.storage(), &Tensor::storage);
    if (viewed == operands.end()) {
      give_result(result);
      return Index{0};
    }
    write_result(result);
    return 1 + (viewed - operands.begin());
  });
  operands.clear();
  return status;
}

double allocate_storage(double size) {
  return guarded([&] {
    return to_handle(Storage(static_cast<Index>(std::min<double>(size, PTRDIFF_MAX))).release());
  });
}

void release_storage(Handle handle) { Storage::adopt(from_handle<Storage::Block>(handle)); }

bool is_held_by_engine(Handle handle) {
  return from_handle<Storage::Block>(handle)->references > 1;
}

double start_threads(int count) {
  return guarded([&] { set_thread_count(count); });
}

}  // namespace

static_assert(sizeof(Storage::Block) == 64,
              "JavaScript finds the bytes at this distance from a handle");

EMSCRIPTEN_BINDINGS(tensors) {
  emscripten::function(
      "findOp", +[](const std::string& name) { return guarded([&] { return ops::op_id(name); }); });
  emscripten::function("apply", apply_op);
  emscripten::function("allocate", allocate_storage);
  emscripten::function("release", release_storage);
  emscripten::function("isHeldByEngine", is_held_by_engine);
  emscripten::function("liveBytes", +[] { return static_cast<double>(live_storage_bytes()); });

  emscripten::function("startThreads", start_threads);
  emscripten::function("startedThreads", started_thread_count);
}

}  // namespace fourlane::bindings
