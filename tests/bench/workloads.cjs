// What is timed. `flop` counts the floating-point operations of the matrix products, for the limit.

const { FILES } = require('../models/files.cjs');
const { random } = require('../support/values.cjs');
const { miniLmInputs, REAL_MODELS } = require('./real-models.cjs');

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

module.exports = { WORKLOADS };
