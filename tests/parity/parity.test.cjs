// Every case on all four wasm builds and on the native runners named in FOURLANE_PARITY_RUNNERS:
// commands, separated by semicolons.

const { execFileSync } = require('node:child_process');
const { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const { runElsewhere } = require('../support/elsewhere.cjs');
const { expectSameOutputs } = require('../support/expectations.cjs');
const { TRANSFORMERS } = require('../support/transformers.cjs');
const { ARRAYS } = require('../support/values.cjs');
const { CASES } = require('./cases.cjs');

const DTYPES =
  'bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64'.split(
    ' ',
  );
const ALL = [...CASES, ...TRANSFORMERS].map(({ name, bytes, inputs }) => ({ name, bytes, inputs }));
const reference = runElsewhere({ build: 'simd128', threads: 1 }, ALL);

function encode({ dtype, shape, data }) {
  const header = Int32Array.of(DTYPES.indexOf(dtype), shape.length, ...shape);
  return Buffer.concat([header, data].map(({ buffer }) => new Uint8Array(buffer)));
}

function decode(bytes) {
  const [code, rank] = [bytes.readInt32LE(0), bytes.readInt32LE(4)];
  const shape = Array.from({ length: rank }, (_, axis) => bytes.readInt32LE(8 + 4 * axis));
  return {
    dtype: DTYPES[code],
    shape,
    data: new ARRAYS[DTYPES[code]](Uint8Array.from(bytes.subarray(8 + 4 * rank)).buffer),
  };
}

function runNatively(command, threads) {
  const root = mkdtempSync(join(tmpdir(), 'fourlane-'));
  try {
    const folders = ALL.map(({ bytes, inputs }, index) => {
      const folder = join(root, String(index));
      mkdirSync(folder);
      writeFileSync(join(folder, 'model.onnx'), bytes);
      Object.values(inputs).forEach((input, i) =>
        writeFileSync(join(folder, `input${i}`), encode(input)),
      );
      return folder;
    });
    const [program, ...args] = command.split(' ');
    execFileSync(program, [...args, String(threads), ...folders]);
    return folders.map((folder, index) =>
      Object.fromEntries(
        Object.keys(reference[index]).map((name, i) => [
          name,
          decode(readFileSync(join(folder, `output${i}`))),
        ]),
      ),
    );
  } finally {
    rmSync(root, { recursive: true });
  }
}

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
