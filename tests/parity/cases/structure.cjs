// Functions, Scan and sequences.

const { graph, localFunction, reference } = require('../../support/onnx.cjs');
const { ints, random, scalar } = require('../../support/values.cjs');

const FLOAT = { dtype: 'float32' };
const domain = 'local';

function functions(add) {
  const x = random([2, 3, 4]);
  const leak = localFunction(
    'Leak',
    ['a'],
    (g, a) => g.LeakyRelu(a, { alpha: reference('slope', 'FLOAT') }),
    { attributes: { slope: null } },
  );
  const twice = localFunction(
    'Twice',
    ['a'],
    (g, a) => {
      const attributes = { domain, slope: reference('by', 'FLOAT') };
      const once = g.Leak(a, attributes);
      return [g.Leak(once, attributes), g.Neg(once)];
    },
    { attributes: { by: 0.5 } },
  );
  add(
    'functions that pass on attributes, defaults and their absence',
    { x },
    (g, x) => [
      g.Leak(x, { domain }),
      ...g.Twice(x, { domain, outputs: 2 }),
      ...g.Twice(x, { domain, by: 0.25, outputs: 2 }),
    ],
    { functions: [leak, twice] },
  );

  const limit = localFunction(
    'Limit',
    ['flag', 'a', 'low', 'high'],
    (g, flag, a, low, high) =>
      g.If(flag, {
        then_branch: graph({}, (h) =>
          h.Softmax(h.Clip(a, low, high), { axis: reference('along', 'INT') }),
        ),
        else_branch: graph({}, (h) => h.Neg(a)),
      }),
    { attributes: { along: null } },
  );
  add(
    "a branch that reads its function's attribute and absent input",
    { x, flag: scalar(1, 'bool') },
    (g, x, flag) => g.Limit(flag, x, '', scalar(0.3), { domain, along: 1 }),
    { functions: [limit] },
  );
}

function scans(add) {
  const body = () =>
    graph({ state: FLOAT, a: FLOAT, b: FLOAT }, (h, state, a, b) => {
      const next = h.Tanh(h.Add(h.Mul(state, a), b));
      return [next, h.Neg(next), h.Add(a, b)];
    });
  add(
    'Scan along other axes and directions',
    { start: random([3, 4]), as: random([3, 5, 4]), bs: random([3, 4, 5], { seed: 1 }) },
    (g, ...all) =>
      g.Scan(...all, {
        body: body(),
        num_scan_inputs: 2,
        scan_input_axes: [1, -1],
        scan_input_directions: [0, 1],
        scan_output_axes: [-1, 1],
        scan_output_directions: [1, 0],
        outputs: 3,
      }),
  );
  add(
    'Scan of opset 8',
    { start: random([2, 4]), as: random([2, 5, 4]), bs: random([2, 5, 4], { seed: 1 }) },
    (g, ...all) =>
      g.Scan('', ...all, { body: body(), num_scan_inputs: 2, directions: [1, 0], outputs: 3 }),
    { opset: 8 },
  );
}

function containers(add) {
  const x = random([3, 7]);
  add(
    'sequences that are split, thinned and joined',
    { x, sizes: ints(2, 0, 5) },
    (g, x, sizes) => [
      g.ConcatFromSequence(g.SplitToSequence(x, { axis: 1, keepdims: 0 }), {
        axis: 0,
        new_axis: 1,
      }),
      g.ConcatFromSequence(
        g.SequenceErase(g.SplitToSequence(x, scalar(3, 'int64'), { axis: -1 })),
        { axis: 1 },
      ),
      g.ConcatFromSequence(
        g.SequenceErase(g.SplitToSequence(x, sizes, { axis: 1 }), scalar(-3, 'int64')),
        { axis: -1 },
      ),
    ],
  );
  add('SequenceMap', { x }, (g, x) => {
    const body = graph({ item: FLOAT, other: FLOAT }, (h, item, other) => [
      h.Mul(item, other),
      [h.Shape(item), { dtype: 'int64' }],
    ]);
    const [products, shapes] = g.SequenceMap(g.SplitToSequence(x), x, { body, outputs: 2 });
    return [
      g.ConcatFromSequence(products, { axis: 0 }),
      [g.ConcatFromSequence(shapes, { axis: 0 }), { dtype: 'int64' }],
    ];
  });
}

module.exports = (add) => {
  for (const family of [functions, scans, containers]) family(add);
};
