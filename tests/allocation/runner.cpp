// Fails each allocation in turn while it loads and runs some files, on two threads.
// Usage: allocation_runner CASE...
// A case is an ONNX model, with its inputs in CASE.inputs as safetensors; a GGUF, safetensors or
// .npy file; a file of programs for `replay`, named *.programs; or a translator's folder.
// It prints how many calls it made fail, and lists on stderr the cases that did not take it well.

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>

#include "../parity/replay.h"
#include "fourlane.h"
#include "generate/sampling.h"
#include "generate/translator.h"
#include "shortage.h"

namespace {

using namespace fourlane;
using std::filesystem::path;
using testing::Shortage;
using Tensors = std::vector<Tensor>;
using Work = FunctionRef<Tensors()>;

std::int64_t failed_calls = 0;
bool has_problems = false;

bool is_same(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() &&
         std::memcmp(a.dense().data(), b.dense().data(), a.size() * size_of(a.dtype())) == 0;
}

void require(bool holds, const char* problem) {
  if (!holds) throw std::runtime_error(problem);
}

/// Gives false if the work made too few allocations to meet the shortage.
bool try_during_shortage(Work work, const Tensors& expected, std::int64_t successes,
                         bool is_lasting) {
  std::optional<Tensors> results;
  const bool has_struck = [&] {
    const Shortage shortage(successes, is_lasting);
    try {
      results = work();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory) throw;
    } catch (const std::bad_alloc&) {
      return true;
    }
    return Shortage::has_struck();
  }();
  // Some memory is only nice to have.
  require(results ? std::ranges::equal(*results, expected, is_same) : has_struck,
          "the result is wrong");
  failed_calls += results ? 0 : 1;
  return has_struck;
}

/// Whether the calls of some work share objects, which a failure must leave in working order.
enum class State : std::uint8_t { fresh, kept };

void starve(const std::string& name, State state, Work work) {
  const Tensors expected = work();
  for (const bool is_lasting : {false, true}) {
    std::int64_t successes = 0;
    try {
      work();
      const std::pair before(testing::live_blocks(), live_storage_bytes());
      for (; try_during_shortage(work, expected, successes, is_lasting); ++successes) {
        if (state == State::kept)
          require(std::ranges::equal(work(), expected, is_same), "the next call is wrong");
        require(before == std::pair(testing::live_blocks(), live_storage_bytes()), "it leaks");
      }
    } catch (const std::exception& error) {
      has_problems = true;
      std::cerr << name << ", when allocation " << successes << (is_lasting ? " and all after" : "")
                << " failed: " << error.what() << '\n';
    }
  }
}

std::vector<std::byte> read_file(const path& file) {
  std::vector<std::byte> bytes(file_size(file));
  std::ifstream(file, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

void starve_model(const path& file) {
  const std::vector bytes = read_file(file);
  const Model model = onnx::load(bytes);
  const safetensors::Archive archive = safetensors::decode(read_file(file.string() + ".inputs"));
  Tensors inputs;
  for (const graph::Port& port : model.inputs()) inputs.push_back(archive.tensors.at(port.name));
  starve(file, State::fresh, [&] { return onnx::load(bytes).run(inputs); });
  starve(file, State::kept, [&] { return model.run(inputs); });
}

/// After a failure it goes on from whatever the decoder has cached.
Tensors generate_tokens(Decoder& decoder, Sampler& sampler) {
  Tensors logits;
  // A token rounds differently in a batch, so all but the last always make one.
  constexpr std::array kPrompt{1, 2, 3, 1, 2, 0};
  const std::span batch = std::span(kPrompt).first(kPrompt.size() - 1);
  if (decoder.begin(kPrompt) < std::ssize(batch)) {
    decoder.begin(batch);
    decoder.step(Budget::unlimited());
    decoder.append(kPrompt.back());
  }
  for (int draw = 0; draw < 3; ++draw) {
    decoder.step(Budget::unlimited());
    logits.push_back(decoder.logits().copy());
    const std::span row(logits.back().data<const float>(), logits.back().size());
    const SamplingOptions options{.repetition_penalty = 1.1F, .temperature = 1, .top_p = 0.9F};
    decoder.append(sampler.choose(row, decoder.tokens(), options, draw));
  }
  decoder.reset();
  return logits;
}

void starve_decoder(const path& file) {
  const auto load = [&] { return load_decoder({file}, {.context_length = 16}); };
  starve(file, State::fresh, [&] {
    Sampler fresh;
    return generate_tokens(*load(), fresh);
  });
  const auto decoder = load();
  Sampler sampler;
  starve(file, State::kept, [&] { return generate_tokens(*decoder, sampler); });
}

void starve_translator(const path& folder) {
  using namespace generate;
  const auto traits = std::make_shared<DecoderTraits>();
  const Model decoder =
      onnx::load_file(folder / "decoder_model_merged.onnx", {.adapt = decoder_adapter(traits)});
  const auto translator = std::make_shared<Translator>(
      onnx::load_file(folder / "encoder_model.onnx"), decoder, decoder, *traits, Tokens{});
  starve(folder, State::kept, [&] {
    Translation translation(translator, {{{5, 6, 0}, 3}, {{7, 0}, 2}}, {.beams = 2});
    translation.step(Budget::unlimited());
    Tensors results;
    for (const Sentence& sentence : translation.sentences()) {
      const Tokens& tokens = sentence.translations[0].tokens;
      results.push_back(Tensor::from(std::span(tokens), {std::ssize(tokens)}));
    }
    return results;
  });
}

void starve_programs(const path& file) {
  const safetensors::Archive archive = safetensors::decode(read_file(file));
  for (const auto& program : archive.metadata)
    starve(program.first, State::fresh, [&] { return run_program(program.second, archive); });
}

void starve_compilation() {
  const auto loss = [](const Tensors& x) { return sum(tanh(matmul(x[0], x[1]) + 1) * x[0]); };
  const auto slopes = [&](const Tensors& x) { return value_and_grad(loss, x).gradients; };
  const Tensors inputs(2, random_uniform(make_generator(1), {3, 3}));
  const Compiled compiled = compile(slopes, inputs);
  starve("compile", State::fresh, [&] { return compile(slopes, inputs).run(inputs); });
  starve("compile", State::kept, [&] { return compiled.run(inputs); });
}

void starve_case(const path& file) {
  if (is_directory(file)) return starve_translator(file);
  if (file.extension() == ".onnx") return starve_model(file);
  if (file.extension() == ".gguf") return starve_decoder(file);
  if (file.extension() == ".programs") {
    starve_compilation();
    return starve_programs(file);
  }
  const std::vector bytes = read_file(file);
  starve(file, State::fresh, [&] {
    return Tensors{file.extension() == ".npy" ? npy::encode(npy::decode(bytes))
                                              : safetensors::encode(safetensors::decode(bytes))};
  });
}

}  // namespace

int main(int argc, char** argv) {
  int current = 1;
  try {
    set_thread_count(2);
    for (; current < argc; ++current) starve_case(argv[current]);
  } catch (const std::exception& error) {
    std::cerr << argv[current] << ": " << error.what() << '\n';
    return 1;
  }
  std::cout << failed_calls << '\n';
  return has_problems ? 1 : 0;
}
