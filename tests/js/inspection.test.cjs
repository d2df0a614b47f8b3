const { fourlaneError } = require('../support/expectations.cjs');
const fl = require('../support/fourlane.cjs');
const { graph, model } = require('../support/onnx.cjs');
const { value } = require('../support/values.cjs');

const ROWS = { dtype: 'float32', shape: ['rows', 64] };
const WEIGHT = value('float32', [64, 96], new Array(64 * 96).fill(0.5));
const NETWORK = model({ x: ROWS }, (g, x) =>
  g.Softmax(g.MatMul(g.Sqrt(x, { name: 'root' }), WEIGHT, { name: 'product' }), { name: 'y' }),
);

describe.each([false, true])('with worker: %s', (worker) => {
  let network;
  beforeAll(async () => (network = await fl.loadModel(NETWORK, { worker })));
  afterAll(() => network.dispose());

  test('a profile has a row per node, and rates only the product', async () => {
    const x = fl.ones([32, 64]);
    const profiling = network.profile({ x }, { runs: 2 });
    x.dispose();
    const profile = await profiling;
    expect(profile.rows.map(({ kernel }) => kernel)).toEqual(network.operations);
    const [product, ...others] = profile.rows.filter(({ gflops }) => gflops !== undefined);
    expect(others).toEqual([]);
    expect(product).toMatchObject({
      name: 'MatMul node "product"',
      inputs: [
        [32, 64],
        [64, 96],
      ],
      output: [32, 96],
      calls: 1,
    });
    expect(product.gflops * product.milliseconds * 1e6).toBeCloseTo(2 * 32 * 64 * 96);
    expect(product.shareOfLimit).toBe(product.gflops / profile.limitGflops);
    expect(profile.table()).toMatch(/\[32,64\] \[64,96\] -> \[32,96\] +MatMul node "product"/);
    expect(profile.chromeTrace().traceEvents.map(({ name }) => name)).toEqual(network.operations);
    await expect(network.profile({}, { runs: 0 })).rejects.toEqual(
      fourlaneError('invalid_argument', /runs must be/),
    );
  });

  test('a node in a loop has one row, and an event for each call', async () => {
    const flag = { dtype: 'bool', shape: [] };
    const body = graph({ i: { dtype: 'int64', shape: [] }, go: flag, v: ROWS }, (g, i, go, v) => [
      [go, flag],
      g.Tanh(v),
    ]);
    const looping = await fl.loadModel(
      model({ x: ROWS }, (g, x) => g.Loop(value('int64', [], [7]), '', x, { body })),
      { worker },
    );
    const profile = await looping.profile({ x: fl.ones([1, 64]) }, { runs: 1 });
    expect(profile.rows).toMatchObject([{ kernel: 'tanh', calls: 7 }]);
    expect(profile.chromeTrace().traceEvents).toHaveLength(7);
    looping.dispose();
  });

  test('checkNaN names the first node that gives NaN', async () => {
    const x = fl.full([1, 64], -1);
    await expect(network.run({ x }, { checkNaN: true })).rejects.toEqual(
      fourlaneError('invalid_argument', /Sqrt node "root": sqrt gave the first NaN/),
    );
    expect((await network.run({ x })).y.data()[0]).toBeNaN();
    expect((await network.run({ x: x.abs() }, { checkNaN: true })).y.shape).toEqual([1, 96]);
  });
});
