#include <filesystem>
#include <fstream>

#include "support.h"

namespace fourlane::testing {
namespace {

constexpr const char* kFolder = FIXTURES "/transformers";

std::vector<std::byte> read_sample() {
  const std::filesystem::path path = std::filesystem::path(kFolder) / "gpt2-sdpa-opset20.onnx";
  std::vector<std::byte> bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

std::vector<Tensor> inputs_for(const Model& model, Index batch, Index length) {
  if (model.inputs().size() == 1) return {random({batch, length, 24})};
  const Tensor ids =
      cast(mul(abs(random({batch, length})), Tensor::scalar(19, DType::float32)), DType::int64);
  return {ids, cast(ge(ids, Tensor::integers({0})), DType::int64)};
}

TEST(Onnx, OptimisedEqualsUnoptimisedOnEveryExport) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(kFolder)) {
    if (entry.path().extension() != ".onnx") continue;
    const Model optimised = onnx::load_file(entry.path());
    const Model plain =
        onnx::load_file(entry.path(), {.optimization = graph::Optimizer::Level::none});
    EXPECT_LT(optimised.operations().size(), plain.operations().size());
    for (const auto& [batch, length] : {std::pair<Index, Index>{1, 1}, {1, 16}, {4, 9}}) {
      const std::vector<Tensor> inputs = inputs_for(plain, batch, length);
      EXPECT_TRUE(near(optimised.run(inputs)[0], plain.run(inputs)[0], 1e-5)) << entry.path();
    }
    ++count;
  }
  EXPECT_EQ(count, 21);
}

TEST(Onnx, LoadsFromChunksOfAnySizeInManySteps) {
  const std::vector<std::byte> bytes = read_sample();
  const Model whole = onnx::load(bytes);
  const std::vector<Tensor> inputs = inputs_for(whole, 2, 5);
  for (const std::size_t size : {1, 7, 1000}) {
    onnx::Loader loader;
    for (std::size_t at = 0; at < bytes.size(); at += size)
      loader.push(std::span(bytes).subspan(at, std::min(size, bytes.size() - at)));
    int steps = 0;
    while (!loader.step(Budget(0))) ++steps;
    EXPECT_GT(steps, 100);
    EXPECT_TRUE(near(loader.model().run(inputs)[0], whole.run(inputs)[0], 0));
  }
}

TEST(Onnx, SaysThatAFileIsCutOffWhereverItEnds) {
  const std::vector<std::byte> bytes = read_sample();
  for (std::size_t size = 1; size < bytes.size();
       size += size < 100 || size + 100 > bytes.size() ? 1 : 97) {
    const std::string message = error_of([&] {
      onnx::Loader loader;
      loader.push(std::span(bytes).first(size));
      loader.step(Budget::unlimited());
    });
    ASSERT_NE(message.find("cut off"), std::string::npos) << size << ": " << message;
  }
}

TEST(Onnx, SurvivesCorruptBytesWithoutLeaking) {
  const std::vector<std::byte> original = read_sample();
  const std::size_t before = live_storage_bytes();
  std::minstd_rand generator(1);  // NOLINT(cert-msc51-cpp)
  int refused = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<std::byte> bytes = original;
    bytes[generator() % bytes.size()] ^= static_cast<std::byte>(1 << (generator() % 8));
    const std::string message = error_of([&] {
      const Model model = onnx::load(bytes);
      model.run(inputs_for(model, 2, 3));
    });
    refused += message == "no error" ? 0 : 1;
  }
  EXPECT_GT(refused, 0);
  EXPECT_EQ(live_storage_bytes(), before);
}

}  // namespace
}  // namespace fourlane::testing
