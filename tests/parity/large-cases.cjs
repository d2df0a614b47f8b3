// Calls in the form of the op table, but large enough to be shared among threads.

const { random } = require('../support/values.cjs');

const LARGE_CASES = [];

/** `args` may refer to the inputs, which have the given shapes, as A to D. */
function add(op, shapes, args, { indicesBelow } = {}) {
  const inputs = shapes.map((shape, seed) => {
    const range = indicesBelow && seed === 1 ? { dtype: 'int32', low: 0, high: indicesBelow } : {};
    const { dtype, data } = random(shape, { seed, ...range });
    return { dtype, shape, elements: [...data] };
  });
  LARGE_CASES.push({
    op,
    name: `${op} of ${JSON.stringify(shapes)}`,
    args,
    inputs,
    gradients: inputs.map(({ dtype }) => dtype === 'float32'),
    // Sums of a thousand terms, which some builds fuse with their products.
    tolerances: { float32: 1e-4 },
  });
}

const [A, B, C, D] = [0, 1, 2, 3].map((input) => ({ input }));
const MATRIX = [201, 333];
const IMAGES = [3, 10, 37, 35];

for (const op of ['sin', 'mish', 'erf', 'sum', 'std']) add(op, [MATRIX], [A]);
for (const op of [
  'sum',
  'max',
  'var',
  'logSumExp',
  'cumsum',
  'cumprod',
  'softmax',
  'sort',
  'rfft',
]) {
  for (const axis of [0, 1]) add(op, [MATRIX], [A, axis]);
}
add('mul', [MATRIX, [333]], [A, B]);
add('linearScan', [MATRIX, MATRIX], [A, B]);
add('topK', [MATRIX], [A, 20]);
add('take', [MATRIX, [400]], [A, B], { indicesBelow: 201 });
add('scatterAdd', [MATRIX, MATRIX, MATRIX], [A, B, C], { indicesBelow: 201 });
add('crossEntropy', [MATRIX, [201]], [A, B], { indicesBelow: 333 });
add('matmul', [MATRIX, [333, 70]], [A, B]);
add('layerNorm', [MATRIX, [333]], [A, { weight: B }]);
add('batchNorm', [IMAGES, [10]], [A, { weight: B }]);
add('attention', [IMAGES, IMAGES, IMAGES], [A, B, C, { causal: true }]);
add('rotary', [[30, 37, 64]], [A]);
add(
  'lstm',
  [
    [3, 40, 256],
    [256, 64],
    [40, 64],
    [40, 64],
  ],
  [A, B, C, D],
);
add('conv2d', [IMAGES, [18, 10, 3, 3]], [A, B, { padding: 1, stride: 2 }]);
add('conv2d', [IMAGES, [10, 1, 3, 3]], [A, B, { groups: 10, stride: [1, 3] }]);
add(
  'convTranspose2d',
  [
    [2, 10, 19, 19],
    [10, 7, 3, 3],
  ],
  [A, B, { stride: 2 }],
);
for (const op of ['maxPool2d', 'avgPool2d']) add(op, [IMAGES], [A, 3, { stride: 2 }]);
add('resize', [IMAGES], [A, [50, 20], { mode: 'bicubic' }]);

module.exports = { LARGE_CASES };
