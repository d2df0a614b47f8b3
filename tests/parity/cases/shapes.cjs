const { TYPES } = require('../../support/onnx.cjs');
const { ints, random, scalar, value } = require('../../support/values.cjs');

const indices = (shape, size) => random(shape, { dtype: 'int64', low: -size, high: size });

module.exports = (add) => {
  const x = random([3, 4, 70]);
  add('Reshape', { x }, (g, x) => [
    g.Reshape(x, ints(0, -1)),
    g.Reshape(g.Transpose(x), ints(-1, 6)),
  ]);
  add('Reshape to a size that turns out to be 0', { x, y: random([0]) }, (g, x, y) => {
    const flat = g.Reshape(x, g.Concat(g.Shape(y), ints(-1), { axis: 0 }));
    return [flat, [g.Shape(flat), { dtype: 'int64' }]];
  });
  add('Squeeze with an empty list', { x: random([1, 3, 1]) }, (g, x) => g.Squeeze(x, ints()));
  add('Flatten', { x }, (g, x) => [0, 1, -1, 3].map((axis) => g.Flatten(x, { axis })));
  add('Squeeze and Unsqueeze', { x }, (g, x) => [
    g.Unsqueeze(x, ints(-1, 0)),
    g.Squeeze(g.Unsqueeze(x, ints(1))),
  ]);
  add(
    'Unsqueeze, opset 11',
    { x },
    (g, x) => g.Squeeze(g.Unsqueeze(x, { axes: [0, 2] }), { axes: [2] }),
    { opset: 11 },
  );
  add('Expand', { x: random([4, 1]) }, (g, x) => g.Expand(x, ints(2, 1, 9)));
  for (const dtype of ['uint8', 'int16', 'float32', 'int64']) {
    const input = random([3, 70, 101], { dtype, low: 0, high: 100 });
    add(`moving ${dtype}`, { x: input, at: indices([2, 5], 70) }, (g, x, at) =>
      [
        g.Transpose(x, { perm: [0, 2, 1] }),
        g.Transpose(x),
        g.Concat(x, x, { axis: -1 }),
        g.Gather(x, at, { axis: 1 }),
      ].map((name) => [name, { dtype }]),
    );
  }
  add('Slice', { x }, (g, x) => [
    g.Slice(x, ints(1, -3), ints(2 ** 40, -1)),
    g.Slice(x, ints(-1), ints(-1000), ints(2), ints(-3)),
    g.Slice(x, ints(-1000), ints(-2000), ints(1), ints(-1)),
    g.Slice(x, ints(3), ints(1), ints(1)),
  ]);
  add('Slice, opset 9', { x }, (g, x) => g.Slice(x, { starts: [1], ends: [-2], axes: [2] }), {
    opset: 9,
  });
  add('Split', { x }, (g, x) => [
    ...g.Split(x, ints(1, 3), { axis: 1, outputs: 2 }),
    ...g.Split(x, { axis: -1, num_outputs: 3, outputs: 3 }),
  ]);
  add('Gather', { x, at: indices([], 3) }, (g, x, at) => [
    g.Gather(x, at),
    g.Gather(x, ints(69, 0), { axis: -1 }),
  ]);
  add('GatherElements', { x, at: indices([2, 9, 70], 4) }, (g, x, at) =>
    g.GatherElements(x, at, { axis: 1 }),
  );
  add('GatherND', { x, at: indices([3, 5, 1], 3) }, (g, x, at) => [
    g.GatherND(x, at),
    g.GatherND(x, at, { batch_dims: 1 }),
  ]);
  add('Trilu', { x }, (g, x) => [g.Trilu(x), g.Trilu(x, scalar(2, 'int64'), { upper: 0 })]);
  add('Range', { n: scalar(2.6) }, (g, n) => [
    g.Range(scalar(-1), n, scalar(0.25)),
    [g.Range(...[9, -3, -4].map((i) => scalar(i, 'int64'))), { dtype: 'int64' }],
  ]);
  add('weights in typed fields', { x: random([2]) }, (g, x) => {
    const floats = { dtype: 'float32', shape: [2], proto: { floatData: [1.5, -2] } };
    const bytes = { dtype: 'int8', shape: [2], proto: { int32Data: [-128, 127] } };
    const longs = { dtype: 'int64', shape: [2], proto: { int64Data: [-5, 2 ** 33] } };
    return [
      g.Add(x, floats),
      ...[bytes, longs].map((weight) => g.Mul(x, g.Cast(weight, { to: TYPES.float32 }))),
    ];
  });

  add(
    'shape arithmetic on symbolic sizes',
    { x },
    (g, x) => {
      const shape = g.Shape(g.Slice(g.Relu(x), ints(1), ints(-1), ints(2), ints(3)));
      const half = g.Div(g.Add(g.Gather(shape, ints(2)), ints(1)), ints(2));
      const wanted = g.Concat(
        g.Mul(g.Gather(shape, ints(0)), half),
        g.Shape(x, { start: 1, end: 2 }),
        { axis: 0 },
      );
      return [
        g.ConstantOfShape(wanted, { value: value('float32', [1], [7]) }),
        [g.Size(x), { dtype: 'int64' }],
      ];
    },
    { operations: [] },
  );
  add('a shape that depends on the data', { x, n: ints(5) }, (g, x, n) => {
    const part = g.Neg(g.Slice(x, ints(0), n, ints(2)));
    return g.Reshape(part, g.Concat(ints(-1), g.Shape(part, { start: 2 }), { axis: 0 }));
  });
  add(
    'constants and dead code',
    { x },
    (g, x) => {
      g.Exp(x);
      return g.Add(g.Identity(g.Dropout(x)), g.Sqrt(g.Mul(random([70], { low: 0 }), scalar(4))));
    },
    { operations: ['add'] },
  );
};
