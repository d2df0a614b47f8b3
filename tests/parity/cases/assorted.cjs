const { ints, random, scalar, value } = require('../../support/values.cjs');

const int64 = (name) => [name, { dtype: 'int64' }];
const indices = (shape, low, high) => random(shape, { dtype: 'int64', low, high });

module.exports = (add) => {
  const x = random([3, 21, 70], { low: -4, high: 4 });
  add('activations with parameters', { x }, (g, x) => [
    ...['LeakyRelu', 'Elu', 'Selu', 'Celu', 'HardSigmoid', 'ThresholdedRelu'].flatMap((name) => [
      g[name](x),
      g[name](x, { alpha: 1 / 6 }),
    ]),
    ...['Softplus', 'Softsign', 'HardSwish', 'Mish', 'Shrink'].map((name) => g[name](x)),
    g.Shrink(x, { lambd: 1.5, bias: 0.25 }),
    g.PRelu(x, random([21, 1])),
  ]);
  for (const opset of [11, 13])
    add(`Hardmax, opset ${opset}`, { x }, (g, x) => [g.Hardmax(x), g.Hardmax(x, { axis: 1 })], {
      opset,
    });
  for (const opset of [11, 18]) {
    const reduce = (g, name, x) => (opset < 18 ? g[name](x, { axes: [1] }) : g[name](x, ints(1)));
    add(
      `logarithmic reductions, opset ${opset}`,
      { x },
      (g, x) => [reduce(g, 'ReduceLogSumExp', x), reduce(g, 'ReduceLogSum', g.Abs(x))],
      { opset },
    );
  }
  add('CumSum along a computed axis', { x, axis: scalar(-2, 'int64') }, (g, x, axis) =>
    g.CumSum(x, axis, { exclusive: 1, reverse: 1 }),
  );
  add('Einsum', { x, y: random([70, 33]) }, (g, x, y) => [
    g.Einsum(x, y, { equation: '...j, jk -> k...' }),
    g.Einsum(x, x, { equation: 'bij,bkj' }),
  ]);
  add('Det', { x: random([4, 7, 7]) }, (g, x) => g.Det(x));
  add('LayerNormalization with its statistics', { x }, (g, x) =>
    g.LayerNormalization(x, random([21, 70]), { axis: 1, outputs: 3 }),
  );
  add(
    'GroupNormalization',
    { x },
    (g, x) => g.GroupNormalization(x, random([21]), random([21], { seed: 1 }), { num_groups: 7 }),
    { opset: 21 },
  );
  add('losses', { x, labels: indices([3, 70], 0, 21) }, (g, x, labels) =>
    ['none', 'mean'].flatMap((reduction) => [
      g.NegativeLogLikelihoodLoss(g.Abs(x), labels, { reduction }),
      g.SoftmaxCrossEntropyLoss(x, labels, random([21], { low: 0 }), {
        reduction,
        ignore_index: 3,
      }),
    ]),
  );

  const both = ([values, places]) => [values, int64(places)];
  add('TopK, opset 9', { x }, (g, x) => both(g.TopK(x, { k: 5, outputs: 2 })), { opset: 9 });
  add('TopK with ties', { x, k: ints(9) }, (g, x, k) =>
    [0, 1].flatMap((largest) => both(g.TopK(g.Round(x), k, { axis: 1, largest, outputs: 2 }))),
  );
  add(
    'Scatter, opset 9',
    { x },
    (g, x) => g.Scatter(x, indices([2, 1, 70], 0, 21), random([2, 1, 70]), { axis: 1 }),
    { opset: 9 },
  );
  add('scattering with reductions', { x }, (g, x) =>
    ['add', 'mul', 'max', 'min'].flatMap((reduction) => [
      g.ScatterElements(x, indices([3, 9, 50], -70, 70), random([3, 9, 50]), {
        axis: 2,
        reduction,
      }),
      g.ScatterND(x, value('int64', [2, 2], [2, 20, 0, -3]), random([2, 70]), { reduction }),
    ]),
  );
  add('NonZero and Compress', { x }, (g, x) => {
    const isKept = g.Greater(random([20]), scalar(0));
    return [int64(g.NonZero(g.Relu(x))), g.Compress(x, isKept, { axis: 1 }), g.Compress(x, isKept)];
  });
  add('Unique', { x: random([90, 3]) }, (g, x) =>
    [{}, { sorted: 0 }, { axis: 0 }, { axis: 0, sorted: 0 }].flatMap((attributes) => {
      const [values, ...others] = g.Unique(g.Floor(x), { ...attributes, outputs: 4 });
      return [values, ...others.map(int64)];
    }),
  );
  add('OneHot', { at: indices([5, 9], -12, 12) }, (g, at) =>
    [0, 1, -1, -3].map((axis) =>
      g.OneHot(at, scalar(10, 'int64'), value('float32', [2], [-1, 3]), { axis }),
    ),
  );
  add('EyeLike', { x: random([9, 14]) }, (g, x) => [g.EyeLike(x), g.EyeLike(x, { k: -3 })]);
  add('ReverseSequence', { x }, (g, x) => [
    g.ReverseSequence(x, ints(21, 1, 8), { batch_axis: 0, time_axis: 1 }),
    g.ReverseSequence(x, indices([21], 1, 4)),
  ]);

  add('DFT', { real: random([3, 64, 1]), complex: random([2, 5, 32, 2]) }, (g, real, complex) => [
    g.DFT(real, { onesided: 1 }),
    g.DFT(complex, { axis: 2, inverse: 1 }),
    g.DFT(complex, scalar(16, 'int64'), { axis: 2 }),
  ]);
  add('STFT', { signal: random([2, 700, 1]) }, (g, signal) => {
    const [step, length] = [24, 64].map((size) => scalar(size, 'int64'));
    return [
      g.STFT(signal, step, g.HannWindow(length)),
      g.STFT(g.Squeeze(signal, ints(2)), step, '', length, { onesided: 0 }),
    ];
  });
  add(
    'the side of the branch cut that the first frequency of an STFT lies on',
    { signal: random([1, 200, 1], { low: -1, high: -0.9 }) },
    (g, signal) =>
      [20, 16].map((length) => {
        const spectrum = g.STFT(signal, scalar(5, 'int64'), '', scalar(length, 'int64'));
        return g.Sign(g.Slice(spectrum, ints(0, 1), ints(1, 2), ints(2, 3)));
      }),
  );
  add('windows and mel filters', { size: scalar(101, 'int64') }, (g, size) => [
    ...['HannWindow', 'HammingWindow', 'BlackmanWindow'].map((name) =>
      g[name](size, { periodic: 0 }),
    ),
    g.MelWeightMatrix(scalar(40, 'int64'), size, scalar(16000, 'int64'), scalar(20), scalar(7600)),
  ]);
};
