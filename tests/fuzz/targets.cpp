#include "targets.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "formats/npy.h"
#include "formats/onnx/loader.h"
#include "formats/safetensors.h"
#include "generate/decoder_loader.h"

namespace fourlane::fuzz {
namespace {

using Bytes = std::span<const std::byte>;

// A valid model may ask for any amount of work, so runs are given up past these.
constexpr Index kMaxElements = 1 << 16;
constexpr int kMaxSteps = 2000;

void require(bool holds, const char* what) {
  if (holds) return;
  (void)std::fprintf(stderr, "Expected that %s\n", what);
  std::abort();
}

/// Each chunk is an allocation of its own, so that the sanitizer sees a read past its end.
void in_chunks(Bytes file, FunctionRef<void(Bytes)> take) {
  std::minstd_rand generator(file.size());
  while (!file.empty()) {
    const std::size_t most = std::size_t{2} << (generator() % 14);
    const Bytes part = file.first(std::min<std::size_t>(generator() % most, file.size()));
    take(std::vector(part.begin(), part.end()));
    file = file.subspan(part.size());
  }
}

/// An axis whose name is a number gets that size, which is how seeds keep theirs variable.
Tensor input_for(const graph::Port& port) {
  Dims shape;
  for (const auto& [size, name] : port.axes.value_or(std::vector<graph::Port::Axis>{}))
    shape.push_back(checked_axis_size(size >= 0 ? size : std::strtoll(name.c_str(), nullptr, 10)));
  check_shape(shape, sizeof(float));
  if (product(shape) > kMaxElements) fail(ErrorCode::out_of_memory, "the input is too large");
  const Tensor values = Tensor::empty(DType::float32, shape);
  for (Index i = 0; i < values.size(); ++i)
    values.data<float>()[i] = static_cast<float>(i * 7 % 11) / 4 - 0.75F;
  return values.as(port.dtype);
}

struct SizeWatcher final : graph::Watcher {
  void after_node(const graph::Node& /*node*/, Inputs /*inputs*/, const Tensor& result) override {
    if (result && result.size() > kMaxElements)
      fail(ErrorCode::out_of_memory, "the result is too large");
  }
};

void run(const Model& model) {
  std::vector<graph::Datum> inputs;
  for (const graph::Port& port : model.inputs()) {
    const Tensor tensor = input_for(port);
    inputs.push_back(port.is_sequence ? graph::Datum{.items = {tensor, tensor}}
                                      : graph::Datum{.tensor = tensor});
  }
  graph::Execution execution = model.start_with(std::move(inputs));
  SizeWatcher watcher;
  execution.watch(&watcher);
  for (int step = 0; step < kMaxSteps && !execution.step(Budget(0));) ++step;
}

void try_onnx(Bytes file, bool& has_loaded) {
  // A mutation that changes the length also changes the options.
  onnx::LoadOptions options;
  if (file.size() % 2 == 0) options.file_size = file.size();
  if (file.size() % 5 == 0) options.optimization = graph::Optimizer::Level::none;
  onnx::Loader loader(options);
  in_chunks(file, [&](Bytes chunk) { loader.push(chunk); });
  // The model stands in for its own external data.
  for (onnx::ExternalFile& external : loader.external_files())
    in_chunks(file, [&](Bytes chunk) { external.push(chunk); });
  loader.outline();
  loader.step(Budget::unlimited());
  has_loaded = true;
  loader.model().operations();
  run(loader.model());
}

void try_gguf(Bytes file, bool& has_loaded) {
  DecoderLoader loader({.context_length = 8,
                        .cache_dtype = file.size() % 3 == 0 ? DType::float32 : DType::float16,
                        .memory_limit = 16 << 20});
  in_chunks(file, [&](Bytes chunk) {
    if (!loader.has_header(0)) {
      chunk = chunk.subspan(loader.push_header(0, chunk));
      if (!loader.has_header(0)) return;
      loader.plan();
    }
    loader.push_weights(0, chunk);
  });
  loader.end_header(0);
  const std::unique_ptr<Decoder> decoder = loader.finish();
  has_loaded = true;
  const auto last = static_cast<std::int32_t>(decoder->vocabulary_size() - 1);
  decoder->begin(std::array{0, last, 0, last, 0}, 2);
  for (int step = 0; step < 3; ++step) {
    decoder->step(Budget::unlimited());
    decoder->append(last);
  }
}

Bytes bytes_of(const Tensor& vector) {
  return {vector.data<std::byte>(), static_cast<std::size_t>(vector.size())};
}

void try_safetensors(Bytes file, bool& has_loaded) {
  safetensors::Reader reader;
  in_chunks(file, [&](Bytes chunk) { reader.push(chunk); });
  const Tensor saved = safetensors::encode(reader.finish());
  has_loaded = true;
  const Tensor again = safetensors::encode(safetensors::decode(bytes_of(saved)));
  require(std::ranges::equal(bytes_of(saved), bytes_of(again)), "what is saved loads the same");
}

/// This reader takes its file whole.
void try_npy(Bytes file, bool& has_loaded) {
  const Tensor saved = npy::encode(npy::decode(file));
  has_loaded = true;
  const Tensor again = npy::encode(npy::decode(bytes_of(saved)));
  require(std::ranges::equal(bytes_of(saved), bytes_of(again)), "what is saved loads the same");
}

auto target_for(std::string_view format) {
  if (format == "onnx") return try_onnx;
  if (format == "gguf") return try_gguf;
  if (format == "safetensors") return try_safetensors;
  require(format == "npy", "the format is onnx, gguf, safetensors or npy");
  return try_npy;
}

}  // namespace

bool try_file(std::string_view format, Bytes file) {
  const std::size_t before = live_storage_bytes();
  bool has_loaded = false;
  try {
    target_for(format)(file, has_loaded);
  } catch (const Error& error) {
    require(*error.what() != '\0', "an error has a message");
  } catch (const std::bad_alloc&) {
    has_loaded = false;
  }
  require(live_storage_bytes() == before, "all storage is freed");
  return has_loaded;
}

}  // namespace fourlane::fuzz
