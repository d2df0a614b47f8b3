#include <bit>
#include <limits>

#include "support.h"

namespace fourlane::testing {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Floats spread evenly over all bit patterns, with the special values.
Tensor sweep() {
  std::vector<float> values{0.0F,  -0.0F,  kInfinity, -kInfinity, 1.0F,
                            -1.0F, 88.72F, 88.73F,    -103.9F};
  for (std::uint64_t bits = 0; bits <= UINT32_MAX; bits += 2053)
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  return Tensor::from(std::span<const float>(values), {std::ssize(values)});
}

/// The worst error in units of the last place. Exact results under `floor` may come out as zero.
double worst_ulps(Tensor (*function)(const Tensor&), double (*reference)(double),
                  double floor = 0) {
  const Tensor x = sweep();
  const Tensor y = function(x);
  double worst = 0;
  for (Index i = 0; i < x.size(); ++i) {
    const double exact = reference(x.data<float>()[i]);
    const float actual = y.data<float>()[i];
    if (actual == static_cast<float>(exact) || (std::isnan(exact) && std::isnan(actual)) ||
        (actual == 0 && std::abs(exact) < floor))
      continue;
    const double error =
        std::abs(actual - exact) / std::ldexp(1.0, std::max(std::ilogb(exact), -126) - 23);
    worst = std::isnan(error) ? kInfinity : std::max(worst, error);
  }
  return worst;
}

TEST(Math, ExpIsWithin2Ulps) { EXPECT_LE(worst_ulps(exp, std::exp), 2); }
TEST(Math, LogIsWithin2Ulps) { EXPECT_LE(worst_ulps(log, std::log), 2); }
TEST(Math, TanhIsWithin4Ulps) { EXPECT_LE(worst_ulps(tanh, std::tanh), 4); }
TEST(Math, ErfIsWithin8Ulps) { EXPECT_LE(worst_ulps(erf, std::erf), 8); }
TEST(Math, SigmoidIsWithin4Ulps) {
  EXPECT_LE(worst_ulps(sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, 0x1p-125), 4);
}

TEST(Math, BoundedFunctionsStayInRange) {
  const Tensor x = sweep();
  for (const auto& [y, low] : {std::pair{tanh(x), -1.0F}, {erf(x), -1.0F}, {sigmoid(x), 0.0F}}) {
    for (const float value : y.to_vector<float>()) ASSERT_FALSE(value < low || value > 1);
  }
}

TEST(Math, GeluIsWithinItsAbsoluteBound) {
  const Tensor x = mul(random({100'000}), Tensor::scalar(8, DType::float32));
  const Tensor y = gelu(x);
  for (Index i = 0; i < x.size(); ++i) {
    const double input = x.data<float>()[i];
    const double exact = input / 2 * std::erfc(-input / std::sqrt(2.0));
    ASSERT_NEAR(y.data<float>()[i], exact, 2e-7 + 0x1p-24 * std::abs(exact)) << input;
  }
}

TEST(Math, GeluVanishesFarBelowZero) {
  const Tensor x = Tensor::from({-7.0F, -1e4F, -3e38F, 7.0F, 3e38F}, {5});
  const Tensor expected = Tensor::from({0.0F, 0.0F, 0.0F, 7.0F, 3e38F}, {5});
  EXPECT_TRUE(near(gelu(x), expected, 1e-10));
  EXPECT_TRUE(near(gelu_tanh(x), expected, 1e-10));
}

TEST(Math, IntegersTooLargeForFloat32DivideExactly) {
  for (int bits = 23; bits <= 31; ++bits) {
    const auto a = static_cast<std::int32_t>((std::int64_t{1} << bits) - 3);
    // A whole vector of them, since one zero divisor sends all its lanes the exact way.
    const Tensor x = Tensor::from<std::int32_t>(std::vector(16, a), {16});
    const auto all = [](std::int32_t value) { return std::vector(16, value); };
    EXPECT_EQ(trunc_div(x, -2).to_vector<std::int32_t>(), all(a / -2));
    EXPECT_EQ(floor_div(x, -2).to_vector<std::int32_t>(), all(a / -2 - 1));
    EXPECT_EQ(fmod(x, -2).to_vector<std::int32_t>(), all(1));
    EXPECT_EQ(mod(x, -2).to_vector<std::int32_t>(), all(-1));
  }
}

TEST(Convert, Float16FollowsItsDefinitionAndRoundsTiesToEven) {
  for (std::uint16_t bits = 0; bits < 0x7C00; ++bits) {
    const auto value_of = [](int b) {
      return b < 1024 ? std::ldexp(b, -24) : std::ldexp(1024 + b % 1024, b / 1024 - 25);
    };
    const auto bits_of = [](double value) {
      return *Tensor::scalar(value, DType::float16).data<std::uint16_t>();
    };
    const double middle = (value_of(bits) + value_of(bits + 1)) / 2;
    ASSERT_EQ(
        Tensor::from_bytes(DType::float16, {}, std::as_bytes(std::span(&bits, 1))).item<double>(),
        value_of(bits));
    ASSERT_EQ(bits_of(-value_of(bits)), bits | 0x8000);
    ASSERT_EQ(bits_of(middle), bits + bits % 2);
    ASSERT_EQ(bits_of(middle * (1 + 1e-12)), bits + 1);
    ASSERT_EQ(bits_of(middle * (1 - 1e-12)), bits);
  }
}

TEST(Convert, FloatsSaturateAndNanIsZero) {
  const Tensor x = Tensor::from({-1.9F, 1.9F, 3e9F, -3e9F, kInfinity, std::nanf("")}, {6});
  EXPECT_EQ(x.to_vector<std::int32_t>(), (std::vector{-1, 1, INT32_MAX, INT32_MIN, INT32_MAX, 0}));
}

}  // namespace
}  // namespace fourlane::testing
