#include "graph/edit.h"
#include "support.h"

namespace fourlane::testing {
namespace {

using graph::Builder;
using graph::Optimizer;
using graph::Value;

/// A model of one float32 input, of shape [?, 8].
template <class Build>
Model make_model(Optimizer::Level level, const Build& build) {
  auto program = std::make_shared<graph::Program>();
  Builder builder(*program, program->main);
  const std::vector<Value*> outputs =
      build(builder, builder.input({.shape = Shape{Dim::unknown(), 8}}));
  set_outputs(program->main, outputs);
  program->inputs = {{"x", DType::float32, std::nullopt}};
  Optimizer(*program, level).step(Budget::unlimited());
  return Model(program);
}

/// Adds 1 to x `count` times, in a loop whose body reads a value of the outer graph.
std::vector<Value*> count_up(Builder& builder, Value* x, std::int64_t count) {
  Value* one = builder.apply(ops::kExp, {builder.apply(ops::kSub, {x, x})});
  graph::Node loop;
  loop.kind = graph::NodeKind::loop;
  graph::Graph& body = *loop.bodies.emplace_back(std::make_unique<graph::Graph>());
  Builder inner(builder.program(), body);
  inner.input({.dtype = DType::int64});
  Value* condition = inner.input({.dtype = DType::boolean});
  set_outputs(body, {condition, inner.apply(ops::kAdd, {inner.input({}), one})});
  return builder.add(std::move(loop), {builder.integers({count}), nullptr, x}, 1).outputs;
}

TEST(Execution, PausesInsideALoopAndResumes) {
  const Model model = make_model(
      Optimizer::Level::full, [](Builder& builder, Value* x) { return count_up(builder, x, 50); });
  const Tensor x = random({3, 8});
  graph::Execution execution = model.start({x});
  int steps = 1;
  while (!execution.step(Budget(0))) ++steps;
  EXPECT_GT(steps, 100);
  EXPECT_TRUE(near(execution.take_outputs()[0], add(x, Tensor::scalar(50, DType::float32)), 1e-4));
  EXPECT_TRUE(near(x, random({3, 8}), 0));
}

TEST(Execution, FreesEverythingWhenDroppedInAnEndlessLoop) {
  const Model model = make_model(Optimizer::Level::full, [](Builder& builder, Value* x) {
    return count_up(builder, x, INT64_MAX);
  });
  const std::size_t before = live_storage_bytes();
  EXPECT_FALSE(model.start({random({3, 8})}).step(Budget(5)));
  EXPECT_EQ(live_storage_bytes(), before);
}

TEST(Execution, ReusesBuffers) {
  const Model model = make_model(Optimizer::Level::none, [](Builder& builder, Value* x) {
    for (int i = 0; i < 20; ++i) x = builder.apply(ops::kTanh, {x});
    return std::vector{x};
  });
  const Tensor x = random({1000, 8});
  const std::size_t before = live_storage_bytes();
  for (graph::Execution execution = model.start({x}); !execution.step(Budget(0));) {
    ASSERT_LE(live_storage_bytes(), before + x.storage().size());
  }
}

TEST(Execution, OutputsOwnTheirStorage) {
  const Model model = make_model(Optimizer::Level::full, [](Builder& builder, Value* x) {
    Value* y = builder.apply(ops::kNeg, {x});
    return std::vector{x, y, y, builder.constant(random({2}))};
  });
  const Tensor x = random({3, 8});
  const std::vector<Tensor> outputs = model.run({x});
  for (const Tensor& output : outputs) EXPECT_EQ(output.storage().use_count(), 1);
  EXPECT_TRUE(near(outputs[2], neg(x), 0));
}

TEST(Passes, StoreATiedWeightOnce) {
  const std::size_t before = live_storage_bytes();
  const Model model = make_model(Optimizer::Level::full, [](Builder& builder, Value* x) {
    Value* table = builder.constant(random({1024, 8}));
    Value* rows =
        builder.apply(ops::kTake, {table, builder.apply(ops::kArgmax, {x, builder.integers({1})})});
    return std::vector{
        builder.apply(ops::kMatmul, {rows, builder.apply(ops::kTranspose, {table})})};
  });
  EXPECT_LT(live_storage_bytes() - before, 1024 * 8 * 4 + 100);
  EXPECT_EQ(text_of(model.run({random({3, 8})})[0].shape()), "[3,1024]");
}

/// A random graph that is rich in what the passes look for, with shared and exposed intermediates.
std::vector<Value*> random_graph(Builder& builder, Value* x, unsigned seed) {
  std::minstd_rand generator(seed + 1);
  std::vector<Value*> values{x};
  const auto pick = [&] {
    return generator() % 3 != 0 ? values.back() : values[generator() % values.size()];
  };
  const auto constant = [&](const Dims& shape) {
    return builder.constant(random(shape, generator()));
  };
  Value* shared_weight = constant({8, 8});
  const auto next = [&]() -> Value* {
    Value* a = pick();
    switch (generator() % 10) {
      case 0: return builder.apply(ops::kMatmul, {a, shared_weight});
      case 1: return builder.apply(ops::kMatmul, {a, constant({8, 8})});
      case 2: return builder.apply(ops::kAdd, {constant({8}), a});
      case 3: return builder.apply(ops::kAdd, {a, pick()});
      case 4:
        return builder.apply(ops::kMul, {a, constant(generator() % 2 == 0 ? Dims{8} : Dims{})});
      case 5: return builder.apply(ops::kTanh, {a});
      case 6: return builder.apply(ops::kMul, {a, builder.apply(ops::kSigmoid, {pick()})});
      case 7: return builder.apply(ops::kLayerNorm, {a}, {-1, 1e-1});
      case 8: return builder.apply(ops::kTranspose, {builder.apply(ops::kTranspose, {a})});
      default: return builder.apply(ops::kReshape, {a, builder.apply(ops::kShape, {pick()})});
    }
  };
  while (values.size() < 16) values.push_back(next());
  return {values.back(), values[generator() % values.size()]};
}

TEST(Passes, NeverChangeTheResultOfARandomGraph) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    const auto build = [&](Builder& builder, Value* x) { return random_graph(builder, x, seed); };
    const Tensor x = random({static_cast<Index>(seed % 5), 8}, seed);
    const std::vector<Tensor> actual = make_model(Optimizer::Level::full, build).run({x});
    const std::vector<Tensor> expected = make_model(Optimizer::Level::none, build).run({x});
    for (std::size_t i = 0; i < expected.size(); ++i)
      ASSERT_TRUE(near(actual[i], expected[i], 1e-4)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace fourlane::testing
