// Hands work to runner.cpp. A command is the runner's path, perhaps after an emulator.

const { execFileSync } = require('node:child_process');
const {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const { ARRAYS } = require('../support/values.cjs');

const DTYPES = Object.keys(ARRAYS);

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

/** Calls `use(folder, run)` with a folder that lasts for the call. */
function withRunner(command, threads, use) {
  const folder = mkdtempSync(join(tmpdir(), 'fourlane-'));
  const [program, ...args] = command.split(' ');
  const run = (...cases) =>
    execFileSync(program, [...args, String(threads), ...cases], { stdio: 'pipe' });
  try {
    return use(folder, run);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Gives each job's outputs, in order. A job is { bytes, inputs }. */
function runModelsNatively(command, threads, jobs, { optimize = true } = {}) {
  return withRunner(command, threads, (root, run) => {
    const folders = jobs.map(({ bytes, inputs }, index) => {
      const folder = join(root, String(index));
      mkdirSync(folder);
      writeFileSync(join(folder, 'model.onnx'), bytes);
      if (!optimize) writeFileSync(join(folder, 'unoptimized'), '');
      Object.values(inputs).forEach((input, i) =>
        writeFileSync(join(folder, `input${i}`), encode(input)),
      );
      return folder;
    });
    run(...folders);
    return folders.map((folder) => {
      const outputs = [];
      const next = () => join(folder, `output${outputs.length}`);
      while (existsSync(next())) outputs.push(decode(readFileSync(next())));
      return outputs;
    });
  });
}

/** Takes the recorder's archive, and gives that of the results. */
function replayNatively(command, threads, archive) {
  return withRunner(command, threads, (folder, run) => {
    const file = join(folder, 'programs.safetensors');
    writeFileSync(file, archive);
    run(file);
    return readFileSync(`${file}.out`);
  });
}

module.exports = { replayNatively, runModelsNatively };
