#include "replay.h"

#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>

#include "fourlane.h"
#include "ops/registry.h"

namespace {

using namespace fourlane;

class Program {
 public:
  Program(const std::string& text, const safetensors::Archive& archive)
      : words_(text), archive_(archive) {
    words_.exceptions(std::ios::badbit);
  }

  std::vector<Tensor> run() {
    for (;;) {
      const std::string command = word();
      if (command == "return") return list();
      if (command == "gradients" && tape_) return tape_->gradients(operand());
      if (command == "load") {
        values_.push_back(archive_.tensors.at(word()).copy());
      } else if (command == "watch") {
        values_.push_back((tape_ ? *tape_ : tape_.emplace()).watch(operand()));
      } else {
        const std::vector<Tensor> operands = list();
        values_.push_back(apply_all(ops::op_by_id(ops::op_id(command)), operands, attributes()));
      }
    }
  }

 private:
  std::string word() {
    std::string next;
    if (!(words_ >> next)) throw std::runtime_error("the program ends early");
    return next;
  }

  double number() { return std::strtod(word().c_str(), nullptr); }
  int count() { return std::stoi(word()); }

  Tensor operand() {
    const std::string kind = word();
    if (kind == "none") return {};
    if (kind == "value") return values_.at(count());
    if (kind == "number") {
      const auto partner = static_cast<DType>(count());
      return weak_scalar(number(), partner);
    }
    std::vector<std::int64_t> integers(count());
    for (std::int64_t& integer : integers)
      integer = static_cast<std::int64_t>(std::clamp(number(), -0x1p53, 0x1p53));
    return Tensor::integers(integers);
  }

  std::vector<Tensor> list() {
    std::vector<Tensor> operands(count());
    for (Tensor& item : operands) item = operand();
    return operands;
  }

  Attributes attributes() {
    Attributes fields;
    for (int left = count(); left > 0; --left) {
      const std::string kind = word();
      std::vector<double> field(kind == "op" ? 1 : count());
      for (double& item : field) item = kind == "op" ? ops::op_id(word()) : number();
      fields.append(field);
    }
    return fields;
  }

  std::istringstream words_;
  const safetensors::Archive& archive_;
  std::vector<Tensor> values_;
  std::optional<Tape> tape_;
};

}  // namespace

std::vector<Tensor> run_program(const std::string& text, const safetensors::Archive& archive) {
  return Program(text, archive).run();
}

void replay(const std::filesystem::path& file) {
  std::vector<char> bytes(std::filesystem::file_size(file));
  std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  const safetensors::Archive archive = safetensors::decode(std::as_bytes(std::span(bytes)));
  safetensors::Archive results;
  for (const auto& [name, text] : archive.metadata) {
    try {
      int index = 0;
      for (const Tensor& result : run_program(text, archive))
        results.tensors[name + "." + std::to_string(index++)] = result;
    } catch (const std::exception& error) {
      results.metadata[name] = error.what();
    }
  }
  const Tensor encoded = safetensors::encode(results);
  std::ofstream(file.string() + ".out", std::ios::binary)
      .write(encoded.data<char>(), encoded.size());
}
