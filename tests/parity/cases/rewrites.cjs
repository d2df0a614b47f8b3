// Patterns that exporters and quantisers write, and that a pass replaces.

const { graph, TYPES } = require('../../support/onnx.cjs');
const { ints, random, scalar } = require('../../support/values.cjs');

function tiedEmbeddings(add) {
  const [vocabulary, width] = [301, 270];
  const roundings = {
    float32: (x) => x,
    'float32 that is exactly bfloat16': (x) => Math.round(x * 128) / 128,
    'float32 that is exactly float16': (x) => Math.round(x * 2048) / 2048,
  };
  const caches = { keys: random([1, 1, 2, 2]), values: random([1, 1, 2, 2], { seed: 1 }) };
  for (const [name, round] of Object.entries(roundings)) {
    const table = random([vocabulary, width], { low: -1, high: 1 });
    table.data = table.data.map(round);
    for (const ids of [ints(300), ints(0, -1, 7, 299, 7)]) {
      add(
        `a decoder's tied embedding in ${name}, for [${ids.shape}]`,
        { ids, ...caches },
        (g) => {
          const shared = g.Identity(table);
          const rows = g.Gather(shared, 'ids');
          return [rows, g.MatMul(rows, g.Transpose(shared)), g.Add('keys', 'values')];
        },
        { operations: ['takeStored+packed', 'matmul+packed', 'add'] },
      );
    }
  }
}

function sharedHeads(add) {
  const [keys, width] = [21, 16];
  const inputs = {
    q: random([2, 6, 5, width]),
    k: random([2, 2, keys, width], { seed: 1 }),
    v: random([2, 2, keys, width], { seed: 2 }),
  };
  const attend = (axis, spread) => (g, q, k, v) => {
    const repeat = (x) =>
      g.Reshape(
        g.Expand(g.Unsqueeze(x, ints(axis)), ints(2, ...spread, keys, width)),
        ints(2, 6, keys, width),
      );
    return g.MatMul(
      g.Softmax(g.MatMul(q, g.Transpose(repeat(k), { perm: [0, 1, 3, 2] }))),
      repeat(v),
    );
  };
  add('attention whose heads are each repeated', inputs, attend(2, [2, 3]), {
    fixed: true,
    operations: ['attention'],
  });
  for (const [name, merged] of [
    ['transposed', [4, keys, width]],
    ['scrambled', [4, width, keys]],
  ]) {
    add(
      `attention whose keys are ${name} in three axes`,
      { ...inputs, q: random([2, 2, 5, width]) },
      (g, q, k, v) => {
        const swapped = g.Transpose(g.Reshape(k, ints(...merged)), { perm: [0, 2, 1] });
        return g.MatMul(g.Softmax(g.MatMul(q, g.Reshape(swapped, ints(2, 2, width, keys)))), v);
      },
      { fixed: true, operations: ['attention'] },
    );
  }
  add('attention whose heads are repeated as a whole', inputs, attend(1, [3, 2]), { fixed: true });
}

function relativePositions(add) {
  for (const [low, high] of [
    [17, 30],
    [0, 50],
    [-9, 9],
  ]) {
    add(
      `a product gathered from ${low} to ${high}`,
      {
        q: random([3, 7, 20]),
        table: random([3, 20, 50]),
        at: random([1, 7, 9], { dtype: 'int64', low, high }),
      },
      (g, q, table, at) =>
        g.GatherElements(g.MatMul(q, table), g.Expand(at, ints(3, 7, 9)), { axis: -1 }),
      { operations: ['gatherProduct'] },
    );
  }
  add(
    'elements by indices that are expanded',
    { x: random([4, 6, 5]), at: random([1, 3, 5], { dtype: 'int64', low: -3, high: 3 }) },
    (g, x, at) => {
      const all = g.Expand(at, ints(3, 3, 5));
      return [
        ...[0, 1, 2].map((axis) => g.GatherElements(x, all, { axis })),
        g.ScatterElements(x, all, random([3, 3, 5]), { axis: 1, reduction: 'add' }),
      ];
    },
  );
}

function levels(add) {
  for (const [dtype, low] of [
    ['uint8', 0],
    ['int8', -128],
  ]) {
    const step = (size, zero) => [scalar(size), scalar(low + zero, dtype)];
    const round = (g, y, steps) => g.DequantizeLinear(g.QuantizeLinear(y, ...steps), ...steps);
    const x = random([2, 5, 103], { dtype, low, high: low + 256 });
    const silu = (g, bytes) => {
      const y = g.DequantizeLinear(bytes, ...step(1 / 32, 120));
      return g.Mul(y, round(g, g.Sigmoid(y), step(1 / 256, 0)));
    };
    add(`SiLU of ${dtype}`, { x }, (g, x) => silu(g, g.Transpose(x)), { operations: ['lookUp'] });
    add(
      `SiLU from ${dtype} to ${dtype}`,
      { x },
      (g, x) => [[g.QuantizeLinear(silu(g, x), ...step(1 / 64, 20)), { dtype }]],
      { operations: ['lookUp'] },
    );
    add(
      `a function of two ${dtype} tensors`,
      { x, y: random([103], { dtype, low, high: low + 256 }) },
      (g, x, y) => g.Add(silu(g, x), silu(g, y)),
      { operations: ['lookUp', 'lookUp', 'add'] },
    );
    const floats = { x: random([7, 45], { low: -9, high: 9 }) };
    add(`rounding to the levels of ${dtype}`, floats, (g, x) => round(g, x, step(0.03, 100)), {
      operations: ['roundToLevels'],
    });
    add(
      `${dtype} levels that are read in other steps`,
      floats,
      (g, x) => g.DequantizeLinear(g.QuantizeLinear(x, ...step(0.03, 100)), ...step(0.03, 99)),
      { operations: ['quantize', 'dequantize'] },
    );
  }
  for (const [filters, group, kernel] of [
    [[37, 3, 3, 3], 1, 'conv+bias+relu+packed'],
    [[6, 1, 3, 3], 3, 'conv+bias+relu'],
  ]) {
    add(
      `a dynamically quantised convolution by [${filters}]`,
      { x: random([2, 3, 9, 11]) },
      (g, x) => {
        const [bytes, scale, zero] = g.DynamicQuantizeLinear(x, { outputs: 3 });
        const weights = random(filters, { dtype: 'uint8', low: 0, high: 256 });
        const sums = g.ConvInteger(bytes, weights, zero, scalar(120, 'uint8'), {
          group,
          pads: [1, 1, 1, 1],
        });
        return g.Relu(
          g.Add(
            g.Mul(g.Cast(sums, { to: TYPES.float32 }), g.Mul(scale, scalar(0.01))),
            random([filters[0], 1, 1]),
          ),
        );
      },
      {
        operations: [
          'quantizationRange',
          'take',
          'take',
          'cast',
          'quantize',
          'mul',
          'dequantize',
          kernel,
        ],
      },
    );
  }
}

/** The elements of a small integer constant are noted as sizes, which a packed one's cannot be. */
function tinyWeights(add) {
  const bytes = (shape) => random(shape, { dtype: 'uint8', low: 0, high: 256 });
  for (const [depth, columns] of [
    [1, 8],
    [2, 3],
    [8, 1],
  ]) {
    add(
      `an integer product by [${depth},${columns}]`,
      { x: bytes([3, depth]) },
      (g, x) => [[g.MatMulInteger(x, bytes([depth, columns])), { dtype: 'int32' }]],
      { operations: ['integerLinear+packed'] },
    );
  }
}

function halves(add) {
  const narrow = (g, x) => g.Cast(x, { to: TYPES.float16 });
  /** Sixteenths, which float16 holds exactly. */
  const exact = (shape) => {
    const whole = random(shape, { low: -16, high: 16 });
    return { ...whole, data: whole.data.map((element) => Math.round(element) / 16) };
  };
  add(
    'float16 convolutions',
    { x: exact([1, 16, 9, 10]) },
    (g, x) => {
      const features = g.Relu(g.Conv(narrow(g, x), narrow(g, exact([16, 16, 3, 3]))));
      const gated = g.Mul(features, g.GlobalAveragePool(features));
      return g.Cast(g.Conv(gated, narrow(g, exact([5, 16, 1, 1]))), { to: TYPES.float32 });
    },
    { operations: ['cast', 'cast', 'conv+relu+winograd', 'mean', 'mul', 'conv+packed'] },
  );
  add(
    'a float32 op within a float16 model',
    { x: exact([9, 16]) },
    (g, x) => {
      const wide = (y) => g.Cast(y, { to: TYPES.float32 });
      const project = (y, width) => g.MatMul(y, narrow(g, exact([16, width])));
      return wide(project(narrow(g, g.Tanh(wide(project(narrow(g, x), 16)))), 5));
    },
    { operations: ['cast', 'cast', 'matmul+packed', 'tanh', 'matmul+packed'] },
  );
}

function order(add) {
  add(
    'a branch that comes before what it reads',
    { x: random([5]), flag: scalar(1, 'bool') },
    (g, x, flag) => {
      const chosen = g.If(flag, {
        then_branch: graph({}, (h) => h.Neg('later')),
        else_branch: graph({}, (h) => h.Abs(x)),
      });
      g.Exp('last', { name: 'later' });
      g.Relu(x, { name: 'last' });
      return chosen;
    },
  );
}

module.exports = (add) => {
  for (const family of [
    sharedHeads,
    tiedEmbeddings,
    relativePositions,
    levels,
    tinyWeights,
    halves,
    order,
  ])
    family(add);
};
