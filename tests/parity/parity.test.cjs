// Every case on all four wasm builds and on the native runners named in FOURLANE_PARITY_RUNNERS:
// commands, separated by semicolons.

const { runElsewhere } = require('../support/elsewhere.cjs');
const { expectSameOutputs } = require('../support/expectations.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');
const { CASES } = require('./cases.cjs');
const { runModelsNatively } = require('./native.cjs');

const ALL = [...CASES, ...TRANSFORMERS].map(({ name, bytes, inputs }) => ({ name, bytes, inputs }));
const reference = runElsewhere({ build: 'simd128', threads: 1 }, ALL);

const runNatively = (command, threads) =>
  runModelsNatively(command, threads, ALL).map((outputs, index) =>
    Object.fromEntries(Object.keys(reference[index]).map((name, i) => [name, outputs[i]])),
  );

const BUILDS = [
  ...['simd128', 'relaxed'].map((build) => [
    build,
    (threads) => runElsewhere({ build, threads }, ALL),
  ]),
  ...process.env.FOURLANE_PARITY_RUNNERS.split(';').map((command) => [
    command,
    (threads) => runNatively(command, threads),
  ]),
];

describe.each(BUILDS)('%s', (_, run) => {
  const [alone, threaded] = [run(1), run(2)];

  test.each(ALL.map(({ name }, index) => [name, index]))(
    '%s: agrees with SIMD128, and is the same on 2 threads',
    (_, index) => {
      expectSameOutputs(alone[index], reference[index], 1e-5);
      expectSameOutputs(threaded[index], alone[index], 0);
    },
  );
});
