// The eager ops that are timed, each as Fourlane, TF.js and jax-js write it. The operands are
// matrices `x` and `y` of one shape, a `row`, a `column`, a bool `mask`, and integer `rows`.
// `j` has jax-js's namespaces. Its functions consume their arguments.

const { random } = require('../support/values.cjs');

const SIZES = { tiny: [4, 4], medium: [96, 160], large: [1024, 1024] };

const same = (name, jax = (j) => j.numpy[name], tfjs = name) => ({
  fourlane: ({ x }) => x[name](),
  tfjs: ({ x }, tf) => tf[tfjs](x),
  jax: ({ x }, j) => jax(j)(x),
});

const both = (name, jax, tfjs = name, other = 'y') => ({
  fourlane: (t) => t.x[name](t[other]),
  tfjs: (t, tf) => tf[tfjs](t.x, t[other]),
  jax: (t, j) => j.numpy[jax](t.x, t[other]),
});

const along = (name, axis, jax = (j) => j.numpy[name], tfjs = name) => ({
  fourlane: ({ x }) => x[name](axis),
  tfjs: ({ x }, tf) => tf[tfjs](x, axis),
  jax: ({ x }, j) => jax(j)(x, axis),
});

/** These get `x` as images, in each runtime's own order of axes, and `filters` likewise. */
const onImages = (fourlane, tfjs, jax) => ({ images: true, fourlane, tfjs, jax });

const OPS = {
  add: both('add', 'add'),
  mul: both('mul', 'multiply'),
  div: both('div', 'trueDivide'),
  maximum: both('maximum', 'maximum'),
  pow: both('pow', 'power'),
  greater: both('gt', 'greater', 'greater'),
  'add a row': both('add', 'add', 'add', 'row'),
  'mul by a column': both('mul', 'multiply', 'mul', 'column'),
  'mul by a number': {
    fourlane: ({ x }) => x.mul(3),
    tfjs: ({ x }, tf) => tf.mul(x, 3),
    jax: ({ x }) => x.mul(3),
  },
  where: {
    fourlane: ({ mask, x, y }) => mask.where(x, y),
    tfjs: ({ mask, x, y }, tf) => tf.where(mask, x, y),
    jax: ({ mask, x, y }, j) => j.numpy.where(mask, x, y),
  },
  clip: {
    fourlane: ({ x }) => x.clip(0.5, 1),
    tfjs: ({ x }, tf) => tf.clipByValue(x, 0.5, 1),
    jax: ({ x }, j) => j.numpy.clip(x, 0.5, 1),
  },
  cast: {
    fourlane: ({ x }) => x.cast('int32'),
    tfjs: ({ x }, tf) => tf.cast(x, 'int32'),
    jax: ({ x }) => x.astype('int32'),
  },
  relu: same('relu', (j) => j.nn.relu),
  sqrt: same('sqrt'),
  exp: same('exp'),
  log: same('log'),
  sin: same('sin'),
  tanh: same('tanh'),
  sigmoid: same('sigmoid', (j) => j.nn.sigmoid),
  erf: same('erf', (j) => j.lax.erf),
  sum: along('sum', undefined),
  'sum of rows': along('sum', 1),
  'sum of columns': along('sum', 0),
  mean: along('mean', 1),
  max: along('max', 1),
  argmax: along('argmax', 1, undefined, 'argMax'),
  var: {
    fourlane: ({ x }) => x.var(1),
    tfjs: ({ x }, tf) => tf.moments(x, 1).variance,
    jax: ({ x }, j) => j.numpy.var_(x, 1),
  },
  logSumExp: along('logSumExp', 1, (j) => j.nn.logsumexp),
  softmax: along('softmax', 1, (j) => j.nn.softmax),
  cumsum: along('cumsum', 1),
  topK: {
    fourlane: ({ x }) => x.topK(3).values,
    tfjs: ({ x }, tf) => tf.topk(x, 3).values,
    jax: ({ x }, j) => j.lax.topK(x, 3)[0],
  },
  sort: {
    fourlane: ({ x }) => x.sort(1, { descending: true }),
    tfjs: ({ x }, tf) => tf.topk(x, x.shape[1]).values,
    jax: ({ x }, j) => j.numpy.flip(j.numpy.sort(x, 1), 1),
  },
  'transpose and flatten': {
    fourlane: ({ x }) => x.transpose().reshape([-1]),
    tfjs: ({ x }, tf) => tf.reshape(tf.transpose(x), [-1]),
    jax: ({ x }) => x.transpose().reshape([-1]),
  },
  concat: {
    fourlane: ({ x, y }) => x.concat(y, 1),
    tfjs: ({ x, y }, tf) => tf.concat([x, y], 1),
    jax: ({ x, y }, j) => j.numpy.concatenate([x, y], 1),
  },
  pad: {
    fourlane: ({ x }) => x.pad(1),
    tfjs: ({ x }, tf) =>
      tf.pad(x, [
        [1, 1],
        [1, 1],
      ]),
    jax: ({ x }, j) => j.numpy.pad(x, 1),
  },
  tile: {
    fourlane: ({ x }) => x.tile([1, 2]),
    tfjs: ({ x }, tf) => tf.tile(x, [1, 2]),
    jax: ({ x }, j) => j.numpy.tile(x, [1, 2]),
  },
  take: {
    fourlane: ({ x, rows }) => x.take(rows),
    tfjs: ({ x, rows }, tf) => tf.gather(x, rows),
    jax: ({ x, rows }, j) => j.numpy.take(x, rows, 0),
  },
  matmul: {
    fourlane: ({ x, square }) => x.matmul(square),
    tfjs: ({ x, square }, tf) => tf.matMul(x, square),
    jax: ({ x, square }, j) => j.numpy.matmul(x, square),
  },
  conv2d: onImages(
    ({ x, filters }) => x.conv2d(filters, { padding: 1 }),
    ({ x, filters }, tf) => tf.conv2d(x, filters, 1, 'same'),
    ({ x, filters }, j) => j.lax.conv(x, filters, [1, 1], 'SAME'),
  ),
  maxPool2d: onImages(
    ({ x }) => x.maxPool2d(2),
    ({ x }, tf) => tf.maxPool(x, 2, 2, 'valid'),
    ({ x }, j) => j.lax.reduceWindow(x, j.numpy.max, [2, 2], [2, 2]),
  ),
  resize: onImages(
    ({ x }) => x.resize([2 * x.shape[2], 2 * x.shape[3]]),
    ({ x }, tf) => tf.image.resizeBilinear(x, [2 * x.shape[1], 2 * x.shape[2]], false, true),
  ),
};

const IMAGES = { tiny: [1, 2, 4, 4], medium: [4, 8, 20, 24], large: [8, 32, 64, 64] };

/** Plain values. A strided case stores `x` and `y` in the other order, and permutes them as it runs. */
function operandsOf({ op, size }) {
  const positive = (shape, seed) => random(shape, { seed, low: 0.25, high: 2 });
  if (OPS[op].images) {
    const channels = IMAGES[size][1];
    return { x: positive(IMAGES[size], 1), filters: positive([channels, channels, 3, 3], 2) };
  }
  const [rows, columns] = SIZES[size];
  return {
    x: positive([rows, columns], 1),
    y: positive([rows, columns], 2),
    row: positive([columns], 3),
    column: positive([rows, 1], 4),
    square: positive([columns, columns], 5),
    mask: random([rows, columns], { dtype: 'bool', low: 0, high: 2 }),
    rows: random([rows], { dtype: 'int32', low: 0, high: rows }),
  };
}

const EAGER_CASES = Object.keys(OPS).flatMap((op) =>
  Object.keys(SIZES).flatMap((size) => [false, true].map((strided) => ({ op, size, strided }))),
);

module.exports = { EAGER_CASES, operandsOf, OPS };
