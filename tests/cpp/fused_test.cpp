#include <limits>

#include "ops/elementwise.h"
#include "support.h"

namespace fourlane::testing {
namespace {

TEST(Softmax, MatchesItsDecompositionOnEveryAxis) {
  for (const Index length : {1, 3, 8, 33, 5000}) {
    const Tensor x = mul(random({3, length, 2}), Tensor::scalar(30, DType::float32));
    for (const int axis : {0, 1, -1})
      EXPECT_TRUE(matches_decomposition(ops::kSoftmax, {&x}, {axis}, 1e-6));
  }
}

TEST(Norms, MatchTheirDecompositions) {
  for (const Op* op : {&ops::kLayerNorm, &ops::kRmsNorm}) {
    for (const Index length : {1, 7, 32, 4100}) {
      const Tensor x = random({2, 3, length});
      const Tensor weight = random({length}, 2);
      const Tensor bias = random({length}, 3);
      const Tensor per_row = random({3, 1}, 4);
      for (const int axis : {-1, 1}) {
        EXPECT_TRUE(matches_decomposition(*op, {&x, &weight, &bias}, {axis, 1e-5}, 1e-5));
        EXPECT_TRUE(matches_decomposition(*op, {&x, nullptr, &bias}, {axis, 1e-5}, 1e-5));
        EXPECT_TRUE(matches_decomposition(*op, {&x, &per_row}, {axis, 1e-5}, 1e-5));
      }
    }
  }
}

TEST(Chain, MatchesItsDecomposition) {
  const Attributes steps{Dims{ops::op_id("mul"), 0, 1}, Dims{ops::op_id("tanh"), 3},
                         Dims{ops::op_id("sub"), 4, 2}, Dims{ops::op_id("add"), 5, 3}};
  for (const Index width : {3, 100, 1500}) {
    const Tensor x = transpose(random({width, 41}));
    const Tensor row = random({width}, 2);
    const Tensor column = random({41, 1}, 3);
    EXPECT_TRUE(matches_decomposition(ops::kChain, {&x, &row, &column}, steps, 0));
  }
}

std::vector<AttentionSettings> attention_variants(Index queries, Index keys) {
  std::vector<AttentionSettings> variants(6, {{.scale = 0.4, .mask_fill = -1e4}, true});
  variants[1].causal = variants[2].causal = variants[3].causal = true;
  variants[1].causal_offset = keys - queries;
  variants[1].zero_undefined_rows = true;
  variants[2].window = 11;
  variants[3].causal_offset = -2;
  variants[4].soft_cap = 0.7;
  variants[5].mask_hides_on = true;
  return variants;
}

TEST(Attention, MatchesItsDecomposition) {
  for (const auto& [queries, keys] :
       {std::pair<Index, Index>{1, 1}, {1, 70}, {3, 19}, {7, 5}, {53, 53}, {4, 0}}) {
    for (const DType dtype : {DType::float32, DType::float16}) {
      const Tensor query = transpose(random({2, queries, 4, 40}), {0, 2, 1, 3});
      const Tensor key = transpose(random({2, keys, 2, 40}, 2, dtype), {0, 2, 1, 3});
      const Tensor value = random({1, 2, keys, 21}, 3, dtype);
      const Tensor bias = random({4, 1, keys}, 4);
      const Tensor mask =
          gt(random({2, 1, queries, keys}, 5), Tensor::scalar(-0.5, DType::float32));
      for (const AttentionSettings& settings : attention_variants(queries, keys)) {
        const Attributes attributes = settings.to_attributes();
        EXPECT_TRUE(
            matches_decomposition(ops::kAttention, {&query, &key, &value}, attributes, 1e-5));
        EXPECT_TRUE(matches_decomposition(ops::kAttention, {&query, &key, &value, &bias},
                                          attributes, 1e-5));
        EXPECT_TRUE(matches_decomposition(ops::kAttention, {&query, &key, &value, &bias, &mask},
                                          attributes, 1e-5));
      }
    }
  }
}

TEST(Attention, ReadsAFloat16CacheInPlace) {
  for (const auto& [queries, group] : {std::pair<Index, Index>{1, 1}, {1, 7}, {1, 4}, {3, 2}}) {
    for (const Index keys : {1, 2, 33, 131}) {
      const Tensor query = random({1, 2 * group, queries, 48});
      const Tensor key = random({1, 2, keys, 48}, 2, DType::float16);
      const Tensor value = transpose(random({1, keys, 2, 32}, 3, DType::float16), {0, 2, 1, 3});
      const Tensor subnormal = key * 1e-5;
      const Tensor large = query * 1e5;
      for (const AttentionSettings& settings : attention_variants(queries, keys)) {
        const Attributes attributes = settings.to_attributes();
        EXPECT_TRUE(
            matches_decomposition(ops::kAttention, {&query, &key, &value}, attributes, 1e-5));
        EXPECT_TRUE(
            matches_decomposition(ops::kAttention, {&large, &subnormal, &key}, attributes, 1e-5));
      }
    }
  }
}

TEST(Attention, KeepsAFloat16CacheThatIsNotFinite) {
  const Tensor query = random({1, 1, 1, 16});
  const Tensor finite = random({1, 1, 9, 16}, 2, DType::float16);
  const Tensor infinite = finite.copy();
  infinite.data<std::uint16_t>()[16 * 8 + 5] = 0x7C00;
  const Tensor undefined = finite.copy();
  undefined.data<std::uint16_t>()[16 * 3] = 0x7E00;
  const AttentionSettings settings{{.scale = 0.25}};
  EXPECT_EQ(attention(query, finite, infinite, settings).data<float>()[5],
            std::numeric_limits<float>::infinity());
  EXPECT_TRUE(std::isnan(attention(query, undefined, finite, settings).data<float>()[0]));
}

TEST(Fused, GiveTheSameBitsOnAnyThreads) {
  const Tensor x = random({2, 3, 150, 64});
  EXPECT_TRUE(
      is_same_on_any_threads([&] { return attention(x, x, x, {{.scale = 0.2, .causal = true}}); }));
  EXPECT_TRUE(is_same_on_any_threads([&] { return softmax(x, 2); }));
  EXPECT_TRUE(is_same_on_any_threads([&] { return layer_norm(x, {}, {}); }));
  EXPECT_TRUE(is_same_on_any_threads([&] { return gelu(transpose(x)); }));
  const Tensor large = random({700, 1100});
  for (const Dims& axes : {Dims{0}, Dims{1}, Dims{0, 1}})
    EXPECT_TRUE(is_same_on_any_threads([&] { return sum(large, axes); }));
}

}  // namespace
}  // namespace fourlane::testing
