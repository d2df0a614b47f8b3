// Runs parity cases natively. Usage: parity_runner THREADS CASE...
// A case is a file for `replay`; a GGUF file, whose logits go to a file beside it; or a folder with
// model.onnx and input0, input1..., to which the runner adds output0, output1... A file there
// named unoptimized turns the passes off. A tensor file is its dtype, rank and sizes as int32, then
// its elements. A file named like 1.onnx.seed goes to that fuzz target, whole and cut off.

#include <filesystem>
#include <fstream>
#include <iostream>
#include <numeric>
#include <stdexcept>
#include <string>

#include "../fuzz/targets.h"
#include "formats/read_file.h"
#include "fourlane.h"
#include "replay.h"

namespace {

using namespace fourlane;
using std::filesystem::path;

Tensor read_tensor(const path& file) {
  std::ifstream in(file, std::ios::binary);
  in.exceptions(std::ios::failbit);
  const auto next = [&] {
    std::int32_t number = 0;
    in.read(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  };
  const auto dtype = static_cast<DType>(next());
  Dims shape;
  for (int rank = next(); rank > 0; --rank) shape.push_back(next());
  Tensor tensor = Tensor::empty(dtype, shape);
  in.read(tensor.data<char>(), tensor.storage().size());
  return tensor;
}

void write_tensor(const path& file, const Tensor& tensor) {
  std::vector<std::int32_t> header{static_cast<std::int32_t>(tensor.dtype()), tensor.rank()};
  for (const Index size : tensor.shape()) header.push_back(static_cast<std::int32_t>(size));
  std::ofstream(file, std::ios::binary)
      .write(reinterpret_cast<const char*>(header.data()), std::ssize(header) * 4)
      .write(tensor.data<char>(), tensor.storage().size());
}

void run_case(const path& folder) {
  onnx::LoadOptions options;
  if (exists(folder / "unoptimized")) options.optimization = graph::Optimizer::Level::none;
  const Model model = onnx::load_file(folder / "model.onnx", options);
  std::vector<Tensor> inputs;
  while (inputs.size() < model.inputs().size())
    inputs.push_back(read_tensor(folder / ("input" + std::to_string(inputs.size()))));
  int index = 0;
  for (const Tensor& output : model.run(inputs))
    write_tensor(folder / ("output" + std::to_string(index++)), output);
}

/// Gives the tokens 0 to 26 as a batch, and three more one by one.
void run_decoder(const path& file) {
  const auto decoder = load_decoder({file}, {.context_length = 64, .cache_dtype = DType::float32});
  std::vector<std::int32_t> prompt(27);
  std::iota(prompt.begin(), prompt.end(), 0);
  decoder->begin(prompt, std::ssize(prompt));
  std::ofstream out(file.string() + ".out", std::ios::binary);
  for (std::int32_t next = 27; next <= 30; decoder->append(next++)) {
    decoder->step(Budget::unlimited());
    out.write(decoder->logits().data<char>(), decoder->logits().size() * 4);
  }
}

void run_seed(const path& file) {
  const std::string format = file.stem().extension().string().substr(1);
  std::vector<std::byte> bytes;
  read_chunks(file, [&](std::span<const std::byte> chunk) {
    bytes.insert(bytes.end(), chunk.begin(), chunk.end());
    return true;
  });
  if (!fuzz::try_file(format, bytes)) throw std::runtime_error("it did not load");
  for (std::size_t eighths = 0; eighths < 8; ++eighths) {
    // A late cut may take only what is not needed, such as padding.
    if (fuzz::try_file(format, std::span(bytes).first(bytes.size() * eighths / 8)) && eighths <= 4)
      throw std::runtime_error("it loaded although it was cut off");
  }
}

void run(const path& file) {
  if (is_directory(file)) return run_case(file);
  if (file.extension() == ".gguf") return run_decoder(file);
  (file.extension() == ".seed" ? run_seed : replay)(file);
}

}  // namespace

int main(int argc, char** argv) {
  int current = 1;
  try {
    set_thread_count(std::stoi(argv[current]));
    while (++current < argc) run(argv[current]);
  } catch (const std::exception& error) {
    std::cerr << argv[current] << ": " << error.what() << '\n';
    return 1;
  }
}
