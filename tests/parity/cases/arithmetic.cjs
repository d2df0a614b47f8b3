const { TYPES } = require('../../support/onnx.cjs');
const { ints, random, scalar, value } = require('../../support/values.cjs');

const typed = (dtype, ...names) => names.map((name) => [name, { dtype }]);

module.exports = (add) => {
  const wide = random([37, 2001], { low: -9, high: 9 });
  for (const op of [
    'Abs',
    'Ceil',
    'Erf',
    'Exp',
    'Floor',
    'Neg',
    'Relu',
    'Round',
    'Sigmoid',
    'Sign',
    'Tanh',
  ]) {
    add(op, { x: wide }, (g, x) => g[op](x));
  }
  for (const op of ['Log', 'Reciprocal', 'Sqrt'])
    add(op, { x: random([1003], { low: 0.01, high: 50 }) }, (g, x) => g[op](x));

  const pairs = [
    [
      [5, 300],
      [5, 300],
    ],
    [[41, 3], [3]],
    [
      [7, 1, 130],
      [5, 1],
    ],
    [[], [9]],
    [[0, 4], [1]],
  ];
  for (const op of ['Add', 'Sub', 'Mul', 'Div', 'Pow', 'Max', 'Min']) {
    for (const [left, right] of pairs) {
      const inputs = {
        a: random(left, { low: 0.1, high: 3 }),
        b: random(right, { seed: 5, low: 0.5, high: 2 }),
      };
      add(`${op} [${left}] [${right}]`, inputs, (g, a, b) => g[op](a, b));
    }
  }

  for (const dtype of ['int32', 'int64']) {
    const inputs = {
      a: random([6, 19], { dtype, low: -99, high: 99 }),
      b: value(dtype, [6, 1], [7, -7, 1, -1, 50, 3]),
    };
    add(`${dtype} arithmetic`, inputs, (g, a, b) =>
      typed(dtype, g.Add(a, b), g.Mul(a, b), g.Div(a, b), g.Mod(a, b), g.Abs(a), g.Max(a, b)),
    );
    add(`${dtype} comparisons`, inputs, (g, a, b) =>
      typed(
        'bool',
        ...['Equal', 'Less', 'LessOrEqual', 'Greater', 'GreaterOrEqual'].map((op) => g[op](a, b)),
      ),
    );
  }
  add('float64 arithmetic', { x: random([3, 11], { dtype: 'float64' }) }, (g, x) =>
    typed('float64', g.Div(g.Mul(x, x), g.Exp(x))),
  );
  add('Mod of floats', { x: wide }, (g, x) => g.Mod(x, scalar(-2.5), { fmod: 1 }));
  add('logic and Where', { a: random([9, 35]), b: random([35]) }, (g, a, b) => {
    const [p, q] = [g.Less(a, b), g.Greater(a, scalar(0))];
    return [
      ...typed('bool', g.And(p, q), g.Or(p, q), g.Xor(p, g.Not(q)), g.IsNaN(g.Sqrt(a))),
      g.Where(p, a, b),
    ];
  });
  add('Clip', { x: wide }, (g, x) => [g.Clip(x, scalar(-1), scalar(2)), g.Clip(x, '', scalar(2))]);
  add('Clip, opset 9', { x: wide }, (g, x) => g.Clip(x, { min: -0.5, max: 1.5 }), { opset: 9 });
  add('Sum and Mean', { a: random([4, 5]), b: random([5]) }, (g, a, b) => [
    g.Sum(a, b, a),
    g.Mean(a, a, a),
  ]);
  for (const dtype of ['bool', 'uint8', 'int8', 'int16', 'uint32', 'int64', 'float16', 'float64']) {
    add(`Cast through ${dtype}`, { x: random([1300], { low: 0, high: 120 }) }, (g, x) =>
      g.Cast(g.Cast(x, { to: TYPES[dtype] }), { to: TYPES.float32 }),
    );
  }

  const block = random([5, 300, 3, 17]);
  for (const op of [
    'ReduceSum',
    'ReduceMean',
    'ReduceMax',
    'ReduceMin',
    'ReduceL1',
    'ReduceL2',
    'ReduceSumSquare',
  ]) {
    add(op, { x: block }, (g, x) => [
      g[op](x, ints(1)),
      g[op](x, ints(-1), { keepdims: 0 }),
      g[op](x, ints(0, 2)),
    ]);
  }
  add('reductions of everything and nothing', { x: random([9, 1100], { low: 0 }) }, (g, x) => [
    g.ReduceSum(x),
    g.ReduceSum(x, { noop_with_empty_axes: 1 }),
  ]);
  add(
    'reductions, opset 11',
    { x: block },
    (g, x) => [g.ReduceSum(x, { axes: [3] }), g.ReduceProd(x, { axes: [2] })],
    { opset: 11 },
  );
  add('ArgMax and ArgMin', { x: random([9, 70], { dtype: 'int32', low: 0, high: 5 }) }, (g, x) =>
    typed(
      'int64',
      g.ArgMax(x),
      g.ArgMin(x, { axis: 1, keepdims: 0 }),
      g.ArgMax(x, { axis: -1, select_last_index: 1 }),
    ),
  );
  add('CumSum', { x: random([6, 21]) }, (g, x) => [
    g.CumSum(x, scalar(0, 'int64')),
    g.CumSum(x, scalar(1, 'int32'), { exclusive: 1, reverse: 1 }),
  ]);

  add(
    'an elementwise chain',
    { x: wide, b: random([2001]) },
    (g, x, b) => {
      const y = g.Mul(x, b);
      return g.Sub(g.Tanh(g.Add(y, scalar(1))), y);
    },
    { operations: ['chain'] },
  );
};
