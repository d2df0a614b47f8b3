const { TYPES } = require('../../support/onnx.cjs');
const { ints, random, scalar } = require('../../support/values.cjs');

function products(add) {
  const shapes = [
    [
      [70, 300],
      [300, 133],
    ],
    [
      [1, 600],
      [600, 301],
    ],
    [
      [2, 3, 9, 20],
      [3, 20, 17],
    ],
    [[40], [2, 40, 5]],
    [[33, 600], [600]],
    [
      [3, 0],
      [0, 9],
    ],
  ];
  for (const [left, right] of shapes) {
    add(
      `MatMul [${left}] [${right}]`,
      { a: random(left), b: random(right, { seed: 2 }) },
      (g, a, b) => g.MatMul(a, b),
    );
    add(`MatMul [${left}] by a weight [${right}]`, { a: random(left) }, (g, a) =>
      g.MatMul(a, random(right, { seed: 2 })),
    );
  }
  add('Gemm', { a: random([50, 30]), b: random([21, 50]), c: random([30, 1]) }, (g, a, b, c) =>
    g.Gemm(a, b, c, { transA: 1, transB: 1, alpha: 0.5, beta: -1.5 }),
  );

  const x = random([2, 9, 40]);
  const [weight, bias] = [random([40, 40], { low: -0.3, high: 0.3 }), random([40])];
  add(
    'bias, activation and residual',
    { x },
    (g, x) => g.Add(x, g.Relu(g.Add(bias, g.MatMul(x, weight)))),
    { operations: ['linear+bias+relu+residual+packed'] },
  );
  add(
    'a product with a second reader',
    { x },
    (g, x) => {
      const product = g.MatMul(x, weight);
      return [product, g.Add(product, bias)];
    },
    { operations: ['matmul+packed', 'add'] },
  );
  add('a residual that broadcasts', { x: random([1, 9, 40]), y: x }, (g, x, y) =>
    g.Add(g.MatMul(x, weight), y),
  );
  add(
    'a weight that is also read as it is',
    { x: random([40, 40]) },
    (g, x) => g.Mul(g.MatMul(x, weight), weight),
    { operations: ['matmul', 'mul'] },
  );
  add(
    'an int8 weight',
    { x: random([30]) },
    (g, x) => {
      const bytes = (shape) => random(shape, { dtype: 'int8', low: -128, high: 128 });
      return g.MatMul(x, g.DequantizeLinear(bytes([30, 19]), random([19]), bytes([19])));
    },
    { operations: ['matmul+packed'] },
  );
  add('DequantizeLinear', { x: random([4, 3, 5], { dtype: 'uint8', low: 0, high: 256 }) }, (g, x) =>
    g.DequantizeLinear(x, random([4]), { axis: 0 }),
  );
}

function normalizations(add) {
  const x = random([3, 5, 131], { low: -8, high: 8 });
  const [weight, bias] = [random([131]), random([131], { seed: 1 })];
  for (const opset of [11, 13]) {
    add(
      `Softmax, opset ${opset}`,
      { x },
      (g, x) => [g.Softmax(x), g.Softmax(x, { axis: 0 }), g.LogSoftmax(x, { axis: 1 })],
      { opset },
    );
  }
  add('LayerNormalization', { x }, (g, x) => [
    g.LayerNormalization(x, weight, bias),
    g.LayerNormalization(x, random([5, 131]), { axis: 1, epsilon: 0.5 }),
  ]);

  const rootMeanSquare = (g, y, axis = -1) =>
    g.Sqrt(g.Add(g.ReduceMean(g.Pow(y, scalar(2)), { axes: [axis] }), scalar(1e-5)));
  const center = (g, y, axis = -1) => g.Sub(y, g.ReduceMean(y, { axes: [axis] }));
  add(
    'a written-out layer norm',
    { x },
    (g, x) => g.Add(g.Mul(weight, g.Div(center(g, x), rootMeanSquare(g, center(g, x)))), bias),
    { opset: 13, operations: ['layerNorm'] },
  );
  add(
    'a written-out RMS norm',
    { x },
    (g, x) => g.Mul(weight, g.Mul(x, g.Div(scalar(1), rootMeanSquare(g, x)))),
    { opset: 13, operations: ['rmsNorm'] },
  );
  add(
    'a norm over another axis',
    { x },
    (g, x) => g.Div(center(g, x, 1), rootMeanSquare(g, center(g, x, 1), 1)),
    { opset: 13 },
  );
}

function halves(add) {
  add(
    'float16 steps that would overflow',
    { x: random([2, 70000], { low: 300, high: 300.1 }) },
    (g, x) => {
      const wide = g.Cast(x, { to: TYPES.float16 });
      const narrow = g.Slice(wide, ints(0), ints(2), ints(1));
      const results = [
        g.ReduceL2(narrow),
        g.Gemm(narrow, narrow, { transB: 1, alpha: 0.125 }),
        g.LogSoftmax(wide),
      ];
      return results.map((result) =>
        g.Round(g.Div(g.Cast(result, { to: TYPES.float32 }), scalar(7))),
      );
    },
  );
}

function activations(add) {
  const x = random([1001], { low: -6, high: 6 });
  const gate = (g, x, divisor = Math.SQRT2) => g.Add(scalar(1), g.Erf(g.Div(x, scalar(divisor))));
  const half = scalar(0.5);
  add(
    'GELU in three arrangements',
    { a: x, b: x, c: x },
    (g, a, b, c) => [
      g.Mul(g.Mul(a, gate(g, a)), half),
      g.Mul(g.Mul(half, b), gate(g, b)),
      g.Mul(c, g.Mul(gate(g, c), half)),
    ],
    { operations: ['gelu', 'gelu', 'gelu'] },
  );
  add('not quite GELU', { x }, (g, x) => g.Mul(g.Mul(x, gate(g, x, 1.41)), half), {
    operations: ['chain'],
  });
  add('Gelu', { x }, (g, x) => [g.Gelu(x), g.Gelu(x, { approximate: 'tanh' })], { opset: 20 });
  add('SiLU', { x }, (g, x) => g.Mul(g.Sigmoid(x), x), { operations: ['silu'] });
}

function attentions(add) {
  const inputs = (queries, keys) => ({
    q: random([2, 3, queries, 20], { seed: 1 }),
    k: random([2, 3, 20, keys], { seed: 2 }),
    v: random([2, 3, keys, 9], { seed: 3 }),
    bias: random([2, 1, 1, keys], { seed: 4 }),
    mask: random([queries, keys], { dtype: 'bool', low: 0, high: 1.7 }),
  });
  const attend = (g, scores, v) => g.MatMul(g.Softmax(scores), v);
  const operations = ['attention'];
  for (const [queries, keys] of [
    [1, 45],
    [67, 67],
  ]) {
    const given = inputs(queries, keys);
    add(
      `attention with a bias, ${queries} queries`,
      given,
      (g, q, k, v, bias) => attend(g, g.Add(bias, g.Div(g.MatMul(q, k), scalar(4))), v),
      { operations },
    );
    add(
      `attention with a mask and a bias, ${queries} queries`,
      given,
      (g, q, k, v, bias, mask) =>
        attend(g, g.Add(g.Where(mask, g.MatMul(g.Mul(q, scalar(0.3)), k), scalar(-3e38)), bias), v),
      { operations },
    );
  }
  add(
    'attention with a filled mask',
    inputs(9, 9),
    (g, q, k, v, bias, mask) => attend(g, g.Where(mask, scalar(-1e9), g.MatMul(q, k)), v),
    { operations },
  );
  add(
    'attention that zeroes rows with no keys',
    inputs(9, 2),
    (g, q, k, v, bias, mask) => {
      const weights = g.Softmax(g.Add(g.MatMul(q, k), g.Log(g.Cast(mask, { to: TYPES.float32 }))));
      return g.MatMul(g.Where(g.IsNaN(weights), scalar(0), weights), v);
    },
    { operations: ['cast', 'log', 'attention'] },
  );
  add(
    'attention whose weights are an output',
    inputs(5, 5),
    (g, q, k, v) => {
      const weights = g.Softmax(g.MatMul(q, k));
      return [weights, g.MatMul(weights, v)];
    },
    { operations: ['matmul', 'softmax', 'matmul'] },
  );
}

module.exports = (add) => {
  for (const family of [products, normalizations, halves, activations, attentions]) family(add);
};
