// Times a model on the native library, for native.mjs.
// Usage: bench_runner model.onnx inputs.safetensors output.npy threads
//
// It runs the model once, writes the first output, and prints the time. Then, for each duration
// that it reads, it prints the times of the runs that fit. All are in milliseconds, as JSON.

#include <chrono>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "fourlane.h"

namespace {

using namespace fourlane;

double now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::milli>(time).count();
}

std::vector<Tensor> read_inputs(const Model& model, const char* path) {
  std::ifstream file(path, std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  const safetensors::Archive archive = safetensors::decode(std::as_bytes(std::span(bytes)));
  std::vector<Tensor> inputs;
  for (const graph::Port& port : model.inputs()) inputs.push_back(archive.tensors.at(port.name));
  return inputs;
}

void write_npy(const Tensor& tensor, const char* path) {
  const Tensor bytes = npy::encode(tensor);
  std::ofstream(path, std::ios::binary).write(bytes.data<char>(), bytes.size());
}

void print_times(const Model& model, const std::vector<Tensor>& inputs, double duration) {
  std::vector<double> times;
  for (const double end = now() + duration; times.empty() || now() < end;) {
    const double start = now();
    model.run(inputs);
    times.push_back(now() - start);
  }
  for (std::size_t i = 0; i < times.size(); ++i) std::cout << (i == 0 ? '[' : ',') << times[i];
  std::cout << "]\n";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  try {
    set_thread_count(std::stoi(argv[4]));
    const Model model = onnx::load_file(argv[1]);
    const std::vector<Tensor> inputs = read_inputs(model, argv[2]);
    const double start = now();
    const std::vector<Tensor> outputs = model.run(inputs);
    const double first = now() - start;
    write_npy(outputs.front(), argv[3]);
    std::cout << first << '\n';
    // Reading flushes what was printed.
    for (double duration = 0; std::cin >> duration;) print_times(model, inputs, duration);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
