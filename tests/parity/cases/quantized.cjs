const { TYPES } = require('../../support/onnx.cjs');
const { ints, random, scalar, sizeOf, value } = require('../../support/values.cjs');

const domain = 'com.microsoft';
const RANGES = { uint8: [0, 255], int8: [-128, 127] };
const bytes = (dtype, shape, seed) =>
  random(shape, { dtype, seed, low: RANGES[dtype][0], high: RANGES[dtype][1] + 1 });
const scales = (shape) => random(shape, { low: 0.002, high: 0.01 });
/** Powers of two, so that no rounding can tip a value to the next level. */
const exactScales = (length) =>
  value(
    'float32',
    [length],
    Array.from({ length }, (_, i) => 2 ** -(7 + (i % 2))),
  );
const typed = (name, dtype) => [[name, { dtype }]];

function exactProducts(add) {
  for (const [left, right] of [
    ['uint8', 'int8'],
    ['uint8', 'uint8'],
    ['int8', 'int8'],
  ]) {
    for (const [m, k, n] of [
      [1, 1101, 53],
      [2, 7, 35],
      [210, 131, 29],
    ]) {
      const zeros = [bytes(left, [], 3), bytes(right, [n], 4)];
      add(
        `MatMulInteger ${left} by a ${right} weight, ${m}x${k}x${n}`,
        { a: bytes(left, [m, k], 1) },
        (g, a) => typed(g.MatMulInteger(a, bytes(right, [k, n], 2), ...zeros), 'int32'),
        { operations: ['integerLinear+packed'] },
      );
    }
    const filled = (dtype, shape, pick) =>
      value(
        dtype,
        shape,
        Array.from({ length: sizeOf(shape) }, (_, i) => RANGES[dtype][pick(i)]),
      );
    add(
      `MatMulInteger at the ends of ${left} and ${right}`,
      {
        a: filled(left, [2, 600], (i) => Math.floor(i / 600)),
        b: filled(right, [600, 10], (i) => i % 2),
      },
      (g, a, b) => [
        ...typed(g.MatMulInteger(a, b), 'int32'),
        ...typed(
          g.MatMulInteger(a, b, scalar(RANGES[left][1], left), scalar(RANGES[right][0], right)),
          'int32',
        ),
      ],
    );
  }
  add(
    'MatMulInteger in batches',
    { a: bytes('uint8', [3, 5, 300], 1), b: bytes('uint8', [3, 300, 9], 2) },
    (g, a, b) => typed(g.MatMulInteger(a, b, scalar(9, 'uint8'), scalar(200, 'uint8')), 'int32'),
  );
  for (const [input, filters, attributes] of [
    [[2, 3, 21, 19], [18, 3, 5, 5], { pads: [2, 1, 2, 0], strides: [2, 1] }],
    [[1, 130, 50], [11, 130, 5], { pads: [3, 3], dilations: [2] }],
    [[1, 8, 6, 7], [20, 8, 1, 1], {}],
    [[1, 6, 8, 9], [6, 1, 3, 3], { group: 6, pads: [1, 1, 1, 1] }],
  ]) {
    add(`ConvInteger [${input}] [${filters}]`, { x: bytes('uint8', input, 1) }, (g, x) =>
      typed(
        g.ConvInteger(
          x,
          bytes('uint8', filters, 2),
          scalar(77, 'uint8'),
          scalar(131, 'uint8'),
          attributes,
        ),
        'int32',
      ),
    );
  }
}

function dynamicQuantization(add) {
  const x = random([2, 35, 90], { low: -1, high: 3 });
  const [weight, scale, zero, bias] = [
    bytes('int8', [90, 90], 2),
    scales([90]),
    bytes('int8', [90], 5),
    random([90]),
  ];
  const quantize = (g, y) => g.DynamicQuantizeLinear(y, { outputs: 3 });
  for (const input of [x, random([67], { low: -2, high: -1 }), value('float32', [3], [0, 0, 0])]) {
    add(`DynamicQuantizeLinear [${input.shape}]`, { x: input }, (g) =>
      quantize(g, 'x').map((name, i) => [name, { dtype: i === 1 ? 'float32' : 'uint8' }]),
    );
  }
  const preparation = ['quantizationRange', 'take', 'take', 'cast', 'quantize', 'mul'];
  add(
    'a dynamically quantised layer',
    { x },
    (g) => {
      const [levels, step, offset] = quantize(g, 'x');
      const both = g.Mul(step, scale);
      return g.Add(
        g.Relu(
          g.Add(
            bias,
            g.Mul(
              g.Cast(g.MatMulInteger(levels, weight, offset, zero), { to: TYPES.float32 }),
              both,
            ),
          ),
        ),
        'x',
      );
    },
    { operations: [...preparation, 'integerLinear+bias+relu+residual+packed'] },
  );
  add(
    'a dynamically quantised convolution',
    { x },
    (g) => {
      const [levels, step, offset] = quantize(g, 'x');
      const both = g.Mul(step, scalar(0.01));
      const sums = g.ConvInteger(
        levels,
        bytes('uint8', [24, 35, 3], 2),
        offset,
        scalar(120, 'uint8'),
        { pads: [1, 1] },
      );
      return g.Add(
        g.Mul(g.Cast(sums, { to: TYPES.float32 }), both),
        g.Reshape(random([24]), ints(1, -1, 1)),
      );
    },
    { operations: [...preparation, 'integerConv+bias+packed'] },
  );
  add('DynamicQuantizeMatMul', { x }, (g) =>
    g.DynamicQuantizeMatMul('x', weight, scale, zero, bias, { domain }),
  );
  add(
    'MatMulIntegerToFloat',
    { a: bytes('uint8', [40, 90], 1) },
    (g, a) =>
      g.MatMulIntegerToFloat(a, weight, scalar(0.1), scale, scalar(3, 'uint8'), zero, bias, {
        domain,
      }),
    { operations: ['integerLinear+bias+packed'] },
  );
}

function staticQuantization(add) {
  const input = [scalar(2 ** -5), scalar(100, 'uint8')];
  const output = [scalar(2 ** -2), scalar(120, 'uint8')];
  const image = bytes('uint8', [2, 10, 12, 13], 1);
  const other = bytes('uint8', [2, 10, 12, 13], 7);
  const [filters, zeros] = [
    bytes('int8', [20, 10, 3, 3], 2),
    value('int8', [20], Array(20).fill(0)),
  ];
  const bias = random([20], { dtype: 'int32', low: -9000, high: 9000 });
  const quantized = (name, inputs, build, operations) =>
    add(name, inputs, (g) => typed(build(g), 'uint8'), { operations });

  quantized(
    'a convolution between quantisers',
    { x: image },
    (g) => {
      const weight = g.DequantizeLinear(filters, exactScales(20), zeros, { axis: 0 });
      return g.QuantizeLinear(
        g.Conv(g.DequantizeLinear('x', ...input), weight, { pads: [1, 1, 1, 1] }),
        ...output,
      );
    },
    ['integerConv+packed', 'quantize'],
  );
  add(
    'Gemm on dequantised operands',
    { a: bytes('uint8', [30, 70], 1) },
    (g, a) =>
      g.Gemm(
        g.DequantizeLinear(a, ...input),
        g.DequantizeLinear(bytes('int8', [20, 70], 2), exactScales(20), zeros, { axis: 0 }),
        random([20]),
        { transB: 1 },
      ),
    { operations: ['integerLinear+bias+packed'] },
  );
  add(
    'a lookup in a quantised table',
    { ids: ints(3, 0, 8) },
    (g, ids) => g.Gather(g.DequantizeLinear(bytes('uint8', [9, 20], 1), ...input), ids),
    { operations: ['take', 'dequantize'] },
  );
  quantized(
    'QLinearConv',
    { x: image },
    (g) => g.QLinearConv('x', ...input, filters, exactScales(20), zeros, ...output, bias),
    ['integerConv+bias+packed', 'quantize'],
  );
  const matrix = [bytes('int8', [13, 20], 2), exactScales(20), zeros];
  quantized(
    'QLinearMatMul',
    { x: image },
    (g) => g.QLinearMatMul('x', ...input, ...matrix, ...output),
    ['integerLinear+packed', 'quantize'],
  );
  quantized('QGemm', { a: bytes('uint8', [13, 31], 1) }, (g) =>
    g.QGemm('a', ...input, ...matrix, bias, ...output, { domain, transA: 1 }),
  );
  for (const op of ['QLinearAdd', 'QLinearMul'])
    quantized(op, { x: image, y: other }, (g) =>
      g[op]('x', ...input, 'y', ...input, ...output, { domain }),
    );
  for (const [op, attributes] of [
    ['QLinearSigmoid'],
    ['QLinearLeakyRelu', { alpha: 0.25 }],
    ['QLinearGlobalAveragePool', { channels_last: 1 }],
    ['QLinearAveragePool', { kernel_shape: [2, 2], strides: [2, 1] }],
  ]) {
    quantized(op, { x: image }, (g) =>
      g[op]('x', ...input, scalar(2 ** -5), scalar(90, 'uint8'), { domain, ...attributes }),
    );
  }
  quantized('QLinearSoftmax', { x: image }, (g) =>
    g.QLinearSoftmax('x', ...input, scalar(2 ** -8), scalar(0, 'uint8'), {
      domain,
      axis: 1,
      opset: 13,
    }),
  );
  quantized('QLinearConcat', { x: image, y: other }, (g) =>
    g.QLinearConcat(...output, 'x', ...input, 'y', ...output, { domain, axis: 1 }),
  );
  quantized(
    'QLinearWhere',
    { c: random([12, 13], { dtype: 'bool', low: 0, high: 2 }), x: image, y: other },
    (g) => g.QLinearWhere('c', 'x', ...input, 'y', ...output, ...output, { domain }),
  );
  add(
    'QuantizeLinear at ties and past its range',
    {
      x: value(
        'float32',
        [70],
        Array.from({ length: 70 }, (_, i) => (i - 35) * 4.5),
      ),
    },
    (g) => typed(g.QuantizeLinear('x', scalar(1), scalar(-3, 'int8')), 'int8'),
  );
}

function fourBits(add) {
  for (const [m, K, N, size, zeroPoints, kernel = ['linear+bias+packed']] of [
    [1, 600, 53, 32, 'packed'],
    [40, 384, 30, 128, 'none'],
    [3, 75, 9, 64, 'packed'],
    [5, 96, 17, 16, 'packed'],
    [5, 96, 17, 32, 'float'],
  ]) {
    const blocks = Math.ceil(K / size);
    const zeros = {
      none: '',
      packed: bytes('uint8', [N * Math.ceil(blocks / 2)], 3),
      float: random([N * blocks], { low: 6, high: 9 }),
    }[zeroPoints];
    add(
      `MatMulNBits ${m}x${K}x${N} in blocks of ${size}, zero points ${zeroPoints}`,
      { a: random([1, m, K]) },
      (g, a) =>
        g.MatMulNBits(
          a,
          bytes('uint8', [N, blocks, size / 2], 2),
          scales([N * blocks]),
          zeros,
          '',
          random([N]),
          { domain, K, N, bits: 4, block_size: size },
        ),
      { operations: kernel },
    );
  }
  const nibbles = (dataType, shape, seed) => ({
    ...bytes('uint8', [Math.ceil(sizeOf(shape) / 2)], seed),
    shape,
    proto: { dataType },
  });
  for (const [name, type] of [
    ['uint4', 21],
    ['int4', 22],
  ]) {
    add(
      `MatMul by blocks of ${name}`,
      { a: random([7, 128]) },
      (g, a) =>
        g.MatMul(
          a,
          g.DequantizeLinear(
            nibbles(type, [128, 21], 1),
            scales([4, 21]),
            nibbles(type, [4, 21], 2),
            { axis: 0, block_size: 32 },
          ),
        ),
      { opset: 21, operations: ['matmul+packed'] },
    );
    add(
      `GatherBlockQuantized of ${name}`,
      { ids: ints(3, 0, -1) },
      (g, ids) =>
        g.GatherBlockQuantized(
          nibbles(type, [9, 40], 1),
          ids,
          scales([9, 3]),
          nibbles(type, [9, 3], 2),
          { domain, block_size: 16 },
        ),
      { opset: 21 },
    );
  }
  add('GatherBlockQuantized of packed bytes', { ids: ints(3, 0, 8) }, (g, ids) =>
    g.GatherBlockQuantized(bytes('uint8', [9, 32], 1), ids, scales([9, 2]), {
      domain,
      block_size: 32,
    }),
  );
}

module.exports = (add) => {
  for (const family of [exactProducts, dynamicQuantization, staticQuantization, fourBits])
    family(add);
};
