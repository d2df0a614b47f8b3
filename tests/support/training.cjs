// PyTorch's answers from tests/fixtures/training.py, and a check that a test leaks nothing.

const { readFileSync } = require('node:fs');
const { join } = require('node:path');

const { expectSameOutputs } = require('./expectations.cjs');
const fl = require('./fourlane.cjs');
const { mapValues } = require('./values.cjs');

const FILE = readFileSync(join(__dirname, '../fixtures/training.safetensors'));

/** The tensors that are named `folder/name`, by name. */
function fromPyTorch(folder) {
  return fl.scope(() =>
    Object.fromEntries(
      Object.entries(fl.decodeSafetensors(FILE).tensors)
        .filter(([name]) => name.slice(0, name.lastIndexOf('/')) === folder)
        .map(([name, x]) => [name.slice(folder.length + 1), x]),
    ),
  );
}

const plain = (tensors) =>
  mapValues(tensors, (x) => ({ dtype: x.dtype, shape: x.shape, data: x.data() }));

function expectClose(actual, expected, tolerance = 1e-5) {
  expectSameOutputs(plain(actual), plain(expected), tolerance);
}

/** Runs a test in a scope, after which the engine must hold just what it held before. */
const tidy =
  (body) =>
  (...args) => {
    fl.seed(0);
    const { liveBytes } = fl.memory();
    fl.scope(() => void body(...args));
    expect(fl.memory().liveBytes).toBe(liveBytes);
  };

module.exports = { expectClose, fromPyTorch, plain, tidy };
