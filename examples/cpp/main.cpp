// Multiplies two tensors, then lists what an ONNX model runs. Usage: example model.onnx

#include <fourlane.h>

#include <iostream>

int main(int argc, char** argv) {
  using fourlane::Tensor;
  try {
    fourlane::set_thread_count(2);
    const Tensor a = Tensor::from({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2});
    std::cout << "sum of a * a^T: " << sum(matmul(a, transpose(a)), {0, 1}).item<float>() << '\n';

    if (argc < 2) return 0;
    const fourlane::Model model = fourlane::onnx::load_file(argv[1]);
    for (const std::string& operation : model.operations()) std::cout << operation << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
