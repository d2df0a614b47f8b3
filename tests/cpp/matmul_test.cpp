#include "kernels/gemm.h"
#include "kernels/tile.h"
#include "support.h"

namespace fourlane::testing {
namespace {

/// The scalar reference, in double precision.
Tensor reference_product(const Tensor& a, const Tensor& b) {
  const Index rows = a.shape()[0];
  const Index depth = a.shape()[1];
  const Index columns = b.shape()[1];
  const auto left = a.to_vector<double>();
  const auto right = b.to_vector<double>();
  std::vector<double> sums(rows * columns);
  for (Index i = 0; i < rows; ++i) {
    for (Index k = 0; k < depth; ++k) {
      for (Index j = 0; j < columns; ++j)
        sums[i * columns + j] += left[i * depth + k] * right[k * columns + j];
    }
  }
  return Tensor::from(std::span<const double>(sums), {rows, columns});
}

Tensor column_major(const Tensor& x) { return transpose(transpose(x).copy()); }

void check_product(Index rows, Index depth, Index columns, DType dtype = DType::float32) {
  const Tensor a = random({rows, depth}, 1, dtype);
  const Tensor b = random({depth, columns}, 2, dtype);
  const Tensor expected = reference_product(a, b);
  const double tolerance =
      (dtype == DType::float32 ? 2e-7 : 1e-15) * static_cast<double>(depth + 1);
  SCOPED_TRACE(text_of({rows, depth, columns}));
  ASSERT_TRUE(near(matmul(a, b), expected, tolerance));
  ASSERT_TRUE(near(matmul(column_major(a), b), expected, tolerance));
  ASSERT_TRUE(near(matmul(a, column_major(b)), expected, tolerance));
  if (dtype != DType::float32) return;
  ASSERT_TRUE(near(matmul(a, pack_weight(b)), expected, tolerance));
  ASSERT_TRUE(near(matmul(a, pack_weight(column_major(b))), expected, tolerance));
}

TEST(Matmul, IsRightAroundEveryTileEdge) {
  for (const Index rows : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 13}) {
    for (const Index columns : {0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 33, 47, 48, 49, 65}) {
      for (const Index depth : {0, 1, 2, 15, 17, 33}) check_product(rows, depth, columns);
    }
  }
}

TEST(Matmul, IsRightAroundEveryBlockEdge) {
  for (const Index depth : {255, 256, 257, 513}) {
    for (const Index rows : {1, 4, 7}) check_product(rows, depth, 530);
  }
  check_product(3, 4097, 5);
  check_product(70, 300, 2);
  check_product(2, 40, 9001);
  check_product(3, 700, 701);
  check_product(2, 1003, 2101);
}

TEST(Matmul, IsRightInFloat64) {
  for (const Index size : {1, 3, 9, 70}) check_product(size + 2, 300, size, DType::float64);
}

TEST(Matmul, IsExactInIntegers) {
  const Tensor a = Tensor::from<std::int64_t>({(1LL << 53) + 1, -3}, {1, 2});
  EXPECT_EQ(matmul(a, Tensor::from<std::int64_t>({1, 2}, {2})).item<std::int64_t>(),
            (1LL << 53) - 5);
}

TEST(Matmul, TakesStepsAndReversals) {
  const Tensor a = slice(random({40, 90}), 1, -1, INT64_MIN, -3);
  const Tensor b = slice(slice(random({30, 100}, 2), 0, -1, INT64_MIN, -1), 1, 1, 100, 2);
  EXPECT_TRUE(near(matmul(a, b), reference_product(a, b), 1e-5));
}

TEST(Matmul, BroadcastsBatches) {
  const Tensor a = random({2, 1, 5, 9});
  const Tensor b = random({3, 9, 17}, 2);
  const Tensor all = matmul(a, b);
  const auto item = [](const Tensor& x, int index) {
    return squeeze(slice(x, 0, index, index + 1), {0});
  };
  for (int i = 0; i < 6; ++i) {
    EXPECT_TRUE(near(item(item(all, i / 3), i % 3),
                     reference_product(item(item(a, i / 3), 0), item(b, i % 3)), 1e-5));
  }
}

TEST(Matmul, WidensBFloat16WeightsForAnyNumberOfRows) {
  const Tensor weight = random({300, 77}, 2, DType::bfloat16);
  const Tensor packed = pack_weight(weight);
  for (Index rows = 1; rows <= 26; ++rows) {
    const Tensor x = random({rows, 300});
    EXPECT_TRUE(near(matmul(x, packed), reference_product(x, weight), 1e-4)) << rows;
  }
}

TEST(Matmul, KeepsWeightsInFloat16AndInt8) {
  const Tensor x = random({7, 600});
  const Tensor half = random({600, 37}, 2, DType::float16);
  EXPECT_TRUE(near(matmul(x, pack_weight(half)), reference_product(x, half), 1e-4));

  const Tensor scale = random({37}, 3);
  for (const DType dtype : {DType::int8, DType::uint8}) {
    const auto bytes = [&](const Dims& shape) {
      return cast(mul(random(shape, 4), Tensor::scalar(129, DType::float32)), dtype);
    };
    const Tensor values = bytes({600, 37});
    const Tensor zero_point = bytes({37});
    const Tensor packed = pack_quantized_weight(values, scale, zero_point);
    EXPECT_TRUE(near(matmul(x, packed),
                     reference_product(x, apply(ops::kDequantize, {&values, &scale, &zero_point})),
                     1e-2));
    EXPECT_LT(packed.storage().size(), values.size() * 3 / 2);
  }
}

TEST(Matmul, GivesTheSameBitsOnAnyThreadsAndTiles) {
  for (const Dims& size : {Dims{130, 300, 270}, Dims{1, 700, 900}, Dims{16, 600, 1100},
                           Dims{900, 500, 2}, Dims{500, 64, 20}}) {
    const Tensor a = random({size[0], size[1]});
    const Tensor b = random({size[1], size[2]}, 2);
    for (const Tensor& right : {b, column_major(b), pack_weight(b)}) {
      EXPECT_TRUE(is_same_on_any_threads([&] { return matmul(a, right); })) << text_of(size);
      const Tensor usual = matmul(a, right);
      using enum kernels::HostClass;
      for (const kernels::HostClass host :
           {older_v8, widening_v8, javascript_core, spider_monkey, v8}) {
        kernels::set_host_class(host);
        EXPECT_TRUE(near(matmul(a, right), usual, 0));
      }
    }
  }
}

TEST(Matmul, GivesTheSameBitsUnderEveryPlan) {
  const Tensor a = random({23, 300});
  const Tensor b = random({300, 270}, 2);
  const Tensor usual = matmul(a, b);
  for (Index rows = 1; rows <= 6; ++rows) {
    for (const int panels : {1, 2, 3}) {
      const kernels::GemmPlan plan{rows, kernels::kMaxBlockBytes >> (2 * panels - 2), 1, panels};
      const Tensor c = Tensor::empty(DType::float32, usual.shape());
      kernels::gemm<float>({.rows = 23,
                            .columns = 270,
                            .depth = 300,
                            .a = a.data<float>(),
                            .a_stride = 300,
                            .b = {b.data(), 270, 1},
                            .c = c.data<float>(),
                            .c_stride = 270,
                            .plan = &plan});
      EXPECT_TRUE(near(c, usual, 0)) << rows << " x " << panels;
    }
  }
}

TEST(CostModel, PlansAreUsableAtAnySize) {
  constexpr Index kHuge = Index{1} << 29;
  for (const Dims& size : {Dims{0, 0, 0}, Dims{9, 0, 9}, Dims{1, 1, 1}, Dims{kHuge, 1, 1},
                           Dims{1, kHuge, 1}, Dims{1, 1, kHuge}, Dims{20000, 20000, 20000}}) {
    const kernels::GemmPlan plan =
        kernels::choose_plan({1, size[0], size[2], size[1], std::clamp<Index>(size[1], 1, 256), 8,
                              kernels::RightOperand::packed},
                             6);
    EXPECT_TRUE(plan.strip_rows >= 1 && plan.strip_rows <= 8 && plan.block_bytes > 0)
        << text_of(size);
    EXPECT_TRUE(size[0] == 20000 ? plan.threads == 6 : product(size) > 1 || plan.threads == 1)
        << text_of(size);
  }
}

TEST(Linear, MatchesItsDecomposition) {
  const Attributes gelu{ops::op_id("gelu")};
  for (const Index columns : {2, 19, 70}) {
    const Tensor x = random({2, 11, 300});
    const Tensor weight = random({300, columns}, 2);
    const Tensor bias = random({columns}, 3);
    // The last two do not fit the epilogue.
    for (const Dims& shape : {Dims{2, 11, columns}, Dims{11, 1}, Dims{3, 2, 11, columns}}) {
      const Tensor residual = random(shape, 4);
      EXPECT_TRUE(matches_decomposition(ops::kLinear, {&x, &weight, &bias, &residual}, gelu, 1e-5));
      EXPECT_TRUE(matches_decomposition(ops::kLinear, {&x, &weight, nullptr, &residual}, {}, 1e-5));
    }
  }
}

TEST(Matmul, OnlyProductsReadPackedWeights) {
  EXPECT_EQ(error_of([] { neg(pack_weight(random({4, 4}))); }),
            "neg: input 0 cannot be a packed weight");
}

}  // namespace
}  // namespace fourlane::testing
