// What is timed. `flop` counts the floating-point operations of the matrix products, for the limit.

const { FILES } = require('../models/files.cjs');
const { mapValues, random, scalar } = require('../support/values.cjs');
const { GROWING_MODELS, miniLmInputs, REAL_MODELS } = require('./real-models.cjs');

function matmul(m, k, n, { constant = false, copiesOut = false } = {}) {
  const a = () => random([m, k], { seed: 1 });
  const b = () => random([k, n], { seed: 2 });
  const size = m === k && k === n ? m : `${m}x${k}x${n}`;
  return {
    name: `matmul ${size}${constant ? ', ONNX weight' : ''}${copiesOut ? ', copied out' : ''}`,
    file: `matmul-${size}${constant ? '-weight' : ''}.onnx`,
    flop: 2 * m * k * n,
    inputs: () => (constant ? { a: a() } : { a: a(), b: b() }),
    graph: (g) => g.MatMul('a', constant ? b() : 'b'),
    eager: constant ? undefined : (tensors) => tensors.a.matmul(tensors.b),
    copiesOut,
  };
}

function miniLm(batch, length) {
  const [layers, width, hidden] = [6, 384, 1536];
  return {
    name: `MiniLM, ${batch > 1 ? `${batch} x ` : ''}${length} tokens`,
    file: FILES.miniLm,
    flop: 2 * layers * batch * length * width * (4 * width + 2 * hidden + 2 * length),
    inputs: () => miniLmInputs([batch, length]),
  };
}

const WORKLOADS = [
  matmul(1024, 1024, 1024),
  miniLm(1, 16),
  miniLm(1, 128),
  miniLm(1, 5),
  miniLm(8, 37),
  miniLm(1, 512),
  matmul(1024, 1024, 1024, { copiesOut: true }),
  matmul(1024, 1024, 1024, { constant: true }),
  matmul(333, 777, 555),
  matmul(64, 64, 64),
  matmul(1, 2048, 2048, { constant: true }),
  ...REAL_MODELS,
];

/** Work from `x` to `y` that is written both as ops and as ONNX nodes. */
function twoWays(name, shape, shapes, forward, nodes) {
  const weights = () => mapValues(shapes, (size) => random(size, { low: -0.1, high: 0.1 }));
  return {
    name,
    file: `${name.replace(/\W+/g, '-')}.onnx`,
    inputs: () => ({ x: random(shape) }),
    weights,
    forward,
    graph: (g) => nodes(g, weights()),
  };
}

const perceptron = (size, rows, [width, hidden, classes]) =>
  twoWays(
    `Two layers, ${size}`,
    [rows, width],
    { first: [width, hidden], bias: [hidden], last: [hidden, classes] },
    (x, { first, bias, last }) => x.matmul(first).add(bias).relu().matmul(last),
    (g, { first, bias, last }) =>
      g.MatMul(g.Relu(g.Add(g.MatMul('x', first), bias)), last, { name: 'y' }),
  );

const chain = (size, shape) =>
  twoWays(
    `Elementwise, ${size}`,
    shape,
    { bias: shape.slice(1) },
    (x, { bias }) => x.mul(2).add(bias).tanh().mul(x),
    (g, { bias }) => g.Mul(g.Tanh(g.Add(g.Mul('x', scalar(2)), bias)), 'x', { name: 'y' }),
  );

const INTERFACE_WORKLOADS = [
  perceptron('tiny', 1, [16, 16, 4]),
  perceptron('odd', 37, [333, 555, 77]),
  perceptron('large', 512, [1024, 1024, 1024]),
  chain('tiny', [1, 4]),
  chain('odd', [37, 333]),
  chain('large', [1024, 1024]),
];

const ALL = [
  ...WORKLOADS,
  ...INTERFACE_WORKLOADS,
  ...GROWING_MODELS.flatMap((usual) => [usual, usual.larger]),
];

/** Finds a workload, and gives its `inputs` the bytes of its `dataFile`. */
async function openWorkload(name, read) {
  const workload = ALL.find((item) => item.name === name);
  const data = workload.dataFile && new Uint8Array(await read(workload.dataFile));
  return { ...workload, inputs: () => workload.inputs(data) };
}

module.exports = { GROWING_MODELS, INTERFACE_WORKLOADS, openWorkload, WORKLOADS };
