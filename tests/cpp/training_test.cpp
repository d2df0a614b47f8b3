#include "support.h"

namespace fourlane::testing {
namespace {

using Tensors = std::vector<Tensor>;

Tensor pair(float a, float b) { return Tensor::from({a, b}, {2}); }
Tensor cubes(const Tensors& x) { return sum(x[0] * x[0] * x[0]); }
Tensors slopes(const Tensors& x) { return value_and_grad(cubes, x).gradients; }

std::span<const std::byte> bytes_of(const Tensor& file) {
  return {file.data<std::byte>(), static_cast<std::size_t>(file.size())};
}

TEST(Training, GradientsGoToHigherOrders) {
  const auto [value, gradients] =
      value_and_grad([](const Tensors& x) { return sum(slopes(x)[0]); }, {pair(1, 2)});
  EXPECT_EQ(value.item<float>(), 15);
  EXPECT_TRUE(near(gradients[0], pair(6, 12), 0));
}

TEST(Training, ACheckpointLetsGoAndGivesTheSameGradient) {
  const auto loss = [](const Tensors& x) {
    const std::size_t before = live_storage_bytes();
    Tensor value = checkpoint([&] { return cubes(x); });
    EXPECT_EQ(live_storage_bytes(), before + sizeof(float));
    return value;
  };
  EXPECT_TRUE(near(value_and_grad(loss, {pair(1, 2)}).gradients[0], pair(3, 12), 0));
}

TEST(Training, ACompiledGradientDrivesAnUpdate) {
  const Compiled compiled = compile(slopes, {pair(0, 0)});
  const Tensor x = pair(1, 2);
  update({.learning_rate = 0.25}, x, compiled.run({x})[0]);
  EXPECT_TRUE(near(x, pair(0.25, -1), 0));
}

TEST(Training, TensorsSurviveTheFileFormats) {
  const Tensor x = random({2, 3});
  EXPECT_TRUE(near(npy::decode(bytes_of(npy::encode(x))), x, 0));
  const safetensors::Archive archive =
      safetensors::decode(bytes_of(safetensors::encode({{{"x", x}}, {{"epoch", "3"}}})));
  EXPECT_TRUE(near(archive.tensors.at("x"), x, 0));
  EXPECT_EQ(archive.metadata.at("epoch"), "3");
}

}  // namespace
}  // namespace fourlane::testing
