// Forms that ONNX Runtime lacks or that have no single answer, checked against the specification.

const fl = require('../support/fourlane.cjs');
const { model, TYPES } = require('../support/onnx.cjs');
const { runFourlane } = require('../support/runners.cjs');
const { ints, random, scalar, sizeOf, value } = require('../support/values.cjs');

/** The elements of each output of a model that has one input. */
async function run(x, build, opset = 29) {
  const loaded = await fl.loadModel(model({ x }, build, opset));
  const outputs = await runFourlane(fl, loaded, { x });
  loaded.dispose();
  return Object.values(outputs).map(({ data }) => Array.from(data));
}

test.each([
  ['bool', 0, 1],
  ['int8', -128, 127],
  ['uint8', 0, 255],
  ['uint32', 0, 2 ** 32 - 1],
])('the extremes of no %s are the ends of its range', async (dtype, lowest, highest) => {
  const build = (g, x) => [g.ReduceMax(x), g.ReduceMin(x)].map((name) => [name, { dtype }]);
  expect(await run(value(dtype, [0], []), build)).toEqual([[lowest], [highest]]);
});

test('Gemm transposes the last two axes of a batch', async () => {
  const x = value('float32', [2, 2, 1], [1, 2, 3, 4]);
  const build = (g, x) => g.Gemm(x, value('float32', [2, 1], [10, 1]), scalar(0.5), { transA: 1 });
  expect(await run(x, build)).toEqual([[12.5, 34.5]]);
});

describe('integer products', () => {
  const domain = 'com.microsoft';
  const x = value('uint8', [2, 2], [1, 2, 3, 4]);
  const weight = value('int8', [2, 2], [1, 2, 3, 4]);
  const floats = (...elements) => value('float32', [elements.length], elements);

  test('take a vector of left scales by row', async () => {
    const build = (g, x) =>
      g.MatMulIntegerToFloat(x, weight, floats(1, 100), floats(1, 0.5), { domain });
    expect(await run(x, build)).toEqual([[7, 5, 1500, 1100]]);
  });

  test('share a weight although only one has zero points by row', async () => {
    const wide = value('int8', [2, 4], [1, 0, 1, 2, 0, 1, 1, 2]);
    const build = (g, x) => {
      const shared = g.Identity(wide);
      return [
        g.MatMulInteger(x, shared),
        g.MatMulInteger(x, shared, value('uint8', [2], [1, 2])),
      ].map((name) => [name, { dtype: 'int32' }]);
    };
    expect(await run(x, build)).toEqual([
      [1, 2, 3, 6, 3, 4, 7, 14],
      [0, 1, 1, 2, 1, 2, 3, 6],
    ]);
  });

  test('of two vectors have no axes', async () => {
    const build = (g, x) => {
      const product = g.DynamicQuantizeMatMul(x, value('int8', [2], [1, 2]), scalar(2), { domain });
      return [product, [g.Shape(product), { dtype: 'int64' }]];
    };
    expect(await run(floats(255, 1), build)).toEqual([[514], []]);
  });
});

test('a factor after a float16 convolution does not overflow its filters', async () => {
  const build = (g, x) => {
    const half = (operand) => g.Cast(operand, { to: TYPES.float16 });
    const product = g.Conv(half(x), half(value('float32', [2, 1, 1], [512, -512])));
    const scaled = g.Mul(product, half(value('float32', [2, 1], [256, 256])));
    return g.Cast(scaled, { to: TYPES.float32 });
  };
  expect(await run(value('float32', [1, 1, 1], [2 ** -10]), build)).toEqual([[128, -128]]);
});

test('a scattered mean of integers does not wrap, and rounds down', async () => {
  const int8 = (...elements) => value('int8', [elements.length], elements);
  const build = (g, x) => [
    [g.ScatterElements(x, ints(0, 1), int8(120, -2), { reduction: 'mean' }), { dtype: 'int8' }],
  ];
  expect(await run(int8(100, -1, 7), build)).toEqual([[110, -2, 7]]);
});

test('a causal convolution of nothing keeps its state', async () => {
  const state = value('float32', [1, 1, 2], [5, 6]);
  const build = (g, x) => g.CausalConvWithState(x, random([1, 1, 3]), '', state, { outputs: 2 });
  expect(await run(random([1, 1, 0]), build)).toEqual([[], [5, 6]]);
});

test('the phase of a nearly constant signal is never 0 / 0', async () => {
  const build = (g, x) => {
    const spectrum = g.STFT(x, scalar(5, 'int64'), g.HannWindow(scalar(20, 'int64')));
    const part = (index) => g.Gather(spectrum, scalar(index, 'int64'), { axis: 3 });
    return g.Atan(g.Div(part(1), part(0)));
  };
  const [phases] = await run(random([1, 20000], { low: 0.05, high: 0.05001 }), build, 17);
  expect(phases).toHaveLength(3997 * 11);
  expect(phases.filter(Number.isNaN)).toEqual([]);
});

test('Col2Im of no channels takes no memory for its taps', async () => {
  const build = (g, x) => g.Col2Im(x, ints(65535, 1), ints(32768, 1));
  const before = fl.memory().heapBytes;
  expect(await run(random([1, 0, 32768]), build)).toEqual([[]]);
  await expect(run(random([1, 0, 1]), build)).rejects.toMatchObject({ code: 'shape_mismatch' });
  expect(fl.memory().heapBytes - before).toBeLessThan(2 ** 25);
});

test('ConvTranspose keeps an axis empty', async () => {
  const build = (g, x) => g.ConvTranspose(x, random([2, 3, 2, 2]), { strides: [2, 2] });
  expect(await run(random([1, 2, 0, 4]), build)).toEqual([[]]);
});

test('Col2Im adds each column where its tap lies, on three axes', async () => {
  const x = random([2, 2 * 12, 3 * 4 * 11]);
  const window = { strides: [1, 2, 1], dilations: [1, 1, 2], pads: [0, 1, 2, 0, 0, 0] };
  const sums = new Float32Array(4 * 4 * 7 * 13);
  x.data.forEach((element, i) => {
    const sizes = [4, 2, 2, 3, 3, 4, 11];
    const [plane, a, b, c, u, v, w] = sizes.map(
      (size, axis) => Math.floor(i / sizeOf(sizes.slice(axis + 1))) % size,
    );
    const [row, column] = [2 * v + b - 1, w + 2 * c - 2];
    if (row >= 0 && column >= 0) sums[((plane * 4 + u + a) * 7 + row) * 13 + column] += element;
  });
  const build = (g, x) => g.Col2Im(x, ints(4, 7, 13), ints(2, 2, 3), window);
  expect(await run(x, build)).toEqual([Array.from(sums)]);
});
