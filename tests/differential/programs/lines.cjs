// Steps that take the elements along some axes together: reductions, scans, sorts and norms.

const { range } = require('../dice.cjs');
const { DTYPES, isFloat } = require('../dtypes.cjs');
const program = require('./program.cjs');

const { cannotOverflow, FLOATS, forEachIndex, INTEGERS, near, nearSum, total } = program;

/** A reference in which `transform` gives the results for each line along `axes`, or one for all. */
const byLines = (axes, transform) => (x) => {
  const lines = new Map();
  const keyOf = (index) =>
    index.reduce((key, i, axis) => (axes.includes(axis) ? key : key * x.shape[axis] + i), 0);
  forEachIndex(x.shape, (index, position) => {
    const key = keyOf(index);
    (lines.get(key) ?? lines.set(key, []).get(key)).push(x.elements[position]);
  });
  for (const [key, line] of lines) lines.set(key, transform(line));
  return (index) => {
    const result = lines.get(keyOf(index)) ?? transform([]);
    return Array.isArray(result) ? result[index[axes[0]]] : result;
  };
};

const same = (dtype) => dtype;
const widened = (dtype) => (isFloat(dtype) ? dtype : dtype[0] === 'u' ? 'uint64' : 'int64');
const isFiniteAndModerate = (x) => x.elements.every((it) => Math.abs(it) < 1e15);
/** Ascending, with NaN as the largest. */
const compare = (a, b) => (a < b ? -1 : a > b ? 1 : Number.isNaN(a) - Number.isNaN(b));
const largest = (line) => line.reduce((a, b) => Math.max(a, b), -Infinity);
const meanOf = (line) => total(line) / line.length;

/** The position of the first NaN, or else of the first element that is furthest to one side. */
const extreme = (side) => (line) =>
  line.some(Number.isNaN)
    ? line.findIndex(Number.isNaN)
    : line.reduce((best, x, i) => (side * compare(x, line[best]) > 0 ? i : best), 0);

/** The mean and variance. Rounding the mean shifts each distance by a share of `size`. */
function moments(line) {
  const mean = meanOf(line);
  const variance = meanOf(line.map((x) => (x - mean) ** 2));
  return { mean, variance, size: largest(line.map(Math.abs)) };
}

function variance(line) {
  const { variance: value, size } = moments(line);
  return near(value, value + size * Math.sqrt(value) + 1e-6 * size * size);
}

function logSumExp(line) {
  const most = largest(line);
  return most + Math.log(total(line.map((x) => Math.exp(x - most))));
}

const product = (a, b) => BigInt.asIntN(64, a * b);

const REDUCTIONS = [
  ['sum', FLOATS, same, nearSum, cannotOverflow],
  ['sum', ['bool', ...INTEGERS], widened, (line) => line.reduce((a, b) => a + b, 0n)],
  ['prod', INTEGERS, widened, (line) => line.reduce(product, 1n)],
  ['mean', FLOATS, same, (line) => nearSum(line, line.length), cannotOverflow],
  ['mean', INTEGERS, () => 'float64', (line) => nearSum(line.map(Number), line.length)],
  ['any', DTYPES, () => 'bool', (line) => line.some((x) => Number(x) !== 0)],
  ['all', DTYPES, () => 'bool', (line) => line.every((x) => Number(x) !== 0)],
  ['var', FLOATS, same, variance, isFiniteAndModerate],
  ['max', DTYPES, same, (line) => line[extreme(1)(line)]],
  ['min', DTYPES, same, (line) => line[extreme(-1)(line)]],
  ['argmax', DTYPES, () => 'int64', extreme(1)],
  ['argmin', DTYPES, () => 'int64', extreme(-1)],
];

function reduction(p) {
  const [name, dtypes, rule, reduce, accepts] = p.dice.pick(...REDUCTIONS);
  const x = p.operand({ dtypes, rank: 1, mayBeEmpty: !/max|min/.test(name) });
  const count = name.startsWith('arg') ? 1 : p.dice.int(1, x.shape.length);
  const axes = p.dice.shuffled(range(x.shape.length)).slice(0, count);
  p.add({
    name: `${name} along ${axes}`,
    dtype: rule(x.dtype),
    shape: x.shape.map((size, axis) => (axes.includes(axis) ? 1 : size)),
    operands: [x],
    call: (a) => a[name](count === 1 ? axes[0] : axes, { keepdims: true }),
    reference: byLines(axes, reduce),
    accepts,
  });
}

function running(step, start) {
  return (line) => {
    let state = start;
    return line.map((x, i) => (state = step(state, x, i)));
  };
}

/** A running sum rounds at every step. */
function runningSum(line) {
  let sum = 0;
  return running(({ scale }, x) => near((sum += x), scale + Math.abs(sum) / 8), near(0))(line);
}

/** Gives `element(x - logSumExp(line), size)`, where `size` covers the sum and the numbers subtracted. */
const shifted = (element) => (line) => {
  const [offset, most] = [logSumExp(line), largest(line)];
  return line.map((x) => element(x - offset, 4 + most - x + 1e-2 * Math.abs(most)));
};

const order = (side) => (line) =>
  range(line.length).sort((i, j) => side * compare(line[i], line[j]));
const sorted = (side) => (line) => order(side)(line).map((i) => line[i]);
const DOWN = { descending: true };

const TRANSFORMS = [
  ['cumsum', [], FLOATS, same, runningSum, cannotOverflow],
  ['cumsum', [], INTEGERS, widened, running((a, b) => a + b, 0n)],
  ['cumprod', [], INTEGERS, widened, running(product, 1n)],
  ['sort', [], DTYPES, same, sorted(1)],
  ['sort', [DOWN], DTYPES, same, sorted(-1)],
  ['argsort', [], DTYPES, () => 'int64', order(1)],
  ['argsort', [DOWN], DTYPES, () => 'int64', order(-1)],
  ['logSoftmax', [], FLOATS, same, shifted((y, size) => near(y, size - y)), cannotOverflow],
  [
    'softmax',
    [],
    FLOATS,
    same,
    shifted((y, size) => near(Math.exp(y), Math.exp(y) * size)),
    cannotOverflow,
  ],
];

function transform(p) {
  const [name, args, dtypes, rule, line, accepts] = p.dice.pick(...TRANSFORMS);
  const x = p.operand({ dtypes, rank: 1 });
  const axis = p.axisOf(x);
  p.add({
    name: `${name} along ${axis} ${JSON.stringify(args)}`,
    dtype: rule(x.dtype),
    shape: x.shape,
    operands: [x],
    call: (a) => a[name](axis, ...args),
    reference: byLines([axis], line),
    accepts,
  });
}

function topK(p) {
  const x = p.operand({ rank: 1, mayBeEmpty: false });
  const axis = p.axisOf(x);
  const [k, side] = [p.size(x.shape[axis]), p.dice.pick(1, -1)];
  p.add({
    name: `topK of ${side * -k} along ${axis}`,
    dtype: 'int64',
    shape: x.shape.with(axis, k),
    operands: [x],
    call: (a) => a.topK(k, { axis, largest: side < 0 }).indices,
    reference: byLines([axis], order(side)),
  });
}

function norm(p) {
  const name = p.dice.pick('layerNorm', 'rmsNorm');
  const x = p.operand({ dtypes: FLOATS, rank: 1, mayBeEmpty: false });
  const epsilon = 1 / 1024;
  const normalized = byLines([x.shape.length - 1], (line) => {
    const { mean, variance: spread, size } = moments(line);
    const center = name === 'layerNorm' ? mean : 0;
    const deviation = Math.sqrt(spread + (mean - center) ** 2 + epsilon);
    return line.map((it) => near((it - center) / deviation, size / deviation));
  });
  p.add({
    name,
    dtype: x.dtype,
    shape: x.shape,
    operands: [x, ...range(2).map(() => p.weights(x.shape.slice(-1), x.dtype))],
    call: (a, weight, bias) => a[name]({ weight, bias, epsilon }),
    reference(a, weight, bias) {
      const element = normalized(a);
      return (index) => {
        const { value, scale } = element(index);
        return near(value * weight.at(index) + bias.at(index), 2 * scale + 1);
      };
    },
    accepts: isFiniteAndModerate,
  });
}

module.exports = [reduction, reduction, reduction, transform, transform, topK, norm];
