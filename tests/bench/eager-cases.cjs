// The eager ops that are timed, each as Fourlane, TF.js and jax-js write it. The operands are
// matrices `x` and `y` of one shape, a `row`, a `column`, a bool `mask`, and integer `rows`.
// `j` has jax-js's namespaces. Its functions consume their arguments. A peer that lacks an op is left out.

const { random } = require('../support/values.cjs');

const SIZES = { tiny: [4, 4], medium: [96, 160], large: [1024, 1024] };
/** For ops that would take a peer many seconds. */
const CUBIC_SIZES = { ...SIZES, large: [320, 320] };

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

const inFloat64 = ({ fourlane, jax }) => ({ dtype: 'float64', fourlane, jax });

const MATMUL = {
  fourlane: ({ x, square }) => x.matmul(square),
  tfjs: ({ x, square }, tf) => tf.matMul(x, square),
  jax: ({ x, square }, j) => j.numpy.matmul(x, square),
};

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
  gelu: { fourlane: ({ x }) => x.gelu(), jax: ({ x }, j) => j.nn.gelu(x, { approximate: false }) },
  softplus: same('softplus', (j) => j.nn.softplus),
  'pow in float64': inFloat64(both('pow', 'power')),
  'exp in float64': inFloat64(same('exp')),
  'erf in float64': inFloat64(same('erf', (j) => j.lax.erf)),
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
  logSoftmax: along('logSoftmax', 1, (j) => j.nn.logSoftmax),
  layerNorm: {
    fourlane: ({ x }) => x.layerNorm(),
    tfjs: ({ x }, tf) => {
      const { mean, variance } = tf.moments(x, 1, true);
      return tf.mul(tf.sub(x, mean), tf.rsqrt(tf.add(variance, 1e-5)));
    },
    jax: ({ x }, j) => j.nn.standardize(x, 1),
  },
  batchNorm: {
    fourlane: ({ x, row }) => x.batchNorm({ runningMean: row, runningVar: row }),
    tfjs: ({ x, row }, tf) => tf.batchNorm(x, row, row, undefined, undefined, 1e-5),
  },
  crossEntropy: {
    fourlane: ({ x, y }) => x.crossEntropy(y),
    tfjs: ({ x, y }, tf) => tf.losses.softmaxCrossEntropy(y, x),
    jax: ({ x, y }, j) => j.nn.logSoftmax(x, 1).mul(y).sum(1).mean().neg(),
  },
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
  flip: {
    fourlane: ({ x }) => x.flip(1).clone(),
    tfjs: ({ x }, tf) => tf.reverse(x, 1),
    jax: ({ x }, j) => j.numpy.flip(x, 1),
  },
  tril: { fourlane: ({ x }) => x.tril(), jax: ({ x }, j) => j.numpy.tril(x) },
  indexAdd: {
    fourlane: ({ x, rows, y }) => x.indexAdd(rows, y),
    tfjs: ({ x, rows, y }, tf) => tf.add(x, tf.scatterND(tf.reshape(rows, [-1, 1]), y, x.shape)),
  },
  matmul: MATMUL,
  'matmul in float64': { ...inFloat64(MATMUL), isCubic: true },
  einsum: {
    fourlane: ({ x, y }, fl) => fl.einsum('ij,ij->i', x, y),
    jax: ({ x, y }, j) => j.numpy.einsum('ij,ij->i', x, y),
  },
  attention: {
    isCubic: true,
    fourlane: ({ x, y }) => x.attention(y, y),
    jax: (t, j) =>
      j.nn.dotProductAttention(...[t.x, t.y, t.y].map((x) => j.numpy.expandDims(x, 1))),
  },
  rfft: {
    fourlane: ({ x }) => x.reshape([-1, 16]).rfft().select(2, 0),
    jax: ({ x }, j) => {
      const { real, imag } = j.numpy.fft.rfft(x.reshape([-1, 16]));
      imag.dispose();
      return real;
    },
  },
  conv2d: onImages(
    ({ x, filters }) => x.conv2d(filters, { padding: 1 }),
    ({ x, filters }, tf) => tf.conv2d(x, filters, 1, 'same'),
    ({ x, filters }, j) => j.lax.conv(x, filters, [1, 1], 'SAME'),
  ),
  convTranspose2d: onImages(
    ({ x, filters }) => x.convTranspose2d(filters, { stride: 2 }),
    ({ x, filters }, tf) => {
      const [images, height, width, channels] = x.shape;
      const shape = [images, 2 * height + 1, 2 * width + 1, channels];
      return tf.conv2dTranspose(x, filters, shape, 2, 'valid');
    },
  ),
  avgPool2d: onImages(
    ({ x }) => x.avgPool2d(2),
    ({ x }, tf) => tf.avgPool(x, 2, 2, 'valid'),
    ({ x }, j) => j.lax.reduceWindow(x, j.numpy.mean, [2, 2], [2, 2]),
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

const drawn = new Map();

/** Keeps what it draws, since drawing millions of numbers takes longer than most races. */
function draw(shape, options) {
  const key = JSON.stringify([shape, options]);
  if (!drawn.has(key)) drawn.set(key, random(shape, options));
  return drawn.get(key);
}

/** Plain values. A strided case stores `x` and `y` in the other order, and permutes them as it runs. */
function operandsOf({ op, size }) {
  const { images, dtype } = OPS[op];
  const positive = (shape, seed) => draw(shape, { seed, dtype, low: 0.25, high: 2 });
  if (images) {
    const channels = IMAGES[size][1];
    return { x: positive(IMAGES[size], 1), filters: positive([channels, channels, 3, 3], 2) };
  }
  const [rows, columns] = (OPS[op].isCubic ? CUBIC_SIZES : SIZES)[size];
  return {
    x: positive([rows, columns], 1),
    y: positive([rows, columns], 2),
    row: positive([columns], 3),
    column: positive([rows, 1], 4),
    square: positive([columns, columns], 5),
    mask: draw([rows, columns], { dtype: 'bool', low: 0, high: 2 }),
    rows: draw([rows], { dtype: 'int32', low: 0, high: rows }),
  };
}

const EAGER_CASES = Object.keys(OPS).flatMap((op) =>
  Object.keys(SIZES).flatMap((size) => [false, true].map((strided) => ({ op, size, strided }))),
);

module.exports = { EAGER_CASES, operandsOf, OPS };
