// Fails each allocation in turn, in the native program named in FOURLANE_ALLOCATION_RUNNER.
// The time is quadratic in a case's allocations, so only FOURLANE_ALL_CASES=1 takes every case.

const { spawnSync } = require('node:child_process');
const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { SEEDS } = require('../fuzz/seeds.cjs');
const { CASES } = require('../parity/cases.cjs');
const { JOBS, recordJobs } = require('../parity/jobs.cjs');
const { fl } = require('../parity/recorder.cjs');
const { scratchFolder } = require('../support/folders.cjs');
const { gguf } = require('../support/gguf.cjs');
const { toTensor } = require('../support/runners.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { mapValues } = require('../support/values.cjs');

const folder = scratchFolder();
beforeAll(() => fl.init({ threads: 1 }));

const some = (items, isChosen) => (process.env.FOURLANE_ALL_CASES ? items : items.filter(isChosen));

function write(name, bytes) {
  const file = join(folder, name.replace(/[^\w.]+/g, '-'));
  writeFileSync(file, bytes);
  return file;
}

function expectSurvival(files) {
  const { status, stdout, stderr } = spawnSync(process.env.FOURLANE_ALLOCATION_RUNNER, files, {
    encoding: 'utf8',
    // glibc then overwrites what is freed.
    env: { MALLOC_PERTURB_: '165' },
  });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(Number(stdout)).toBeGreaterThan(10 * files.length);
  process.stdout.write(`${expect.getState().currentTestName}: ${Number(stdout)} calls failed\n`);
}

test('ONNX models', () => {
  const cases = some(
    CASES,
    ({ name }, index) =>
      /\b(If|Loop|Scan)\b/.test(name) || name.endsWith('with lengths') || index % 32 === 0,
  );
  expectSurvival(
    cases.map(({ name, bytes, inputs }) => {
      const tensors = mapValues(inputs, (input) => toTensor(fl, input));
      write(`${name}.onnx.inputs`, fl.encodeSafetensors(tensors));
      return write(`${name}.onnx`, bytes);
    }),
  );
});

test('language models', () => {
  const files = [gguf(tinyModel('llama', { type: 'q8_0', layers: 1 })), ...SEEDS.gguf()];
  const chosen = some(files, (_, index) => index % 8 === 0);
  expectSurvival(chosen.map((bytes, index) => write(`${index}.gguf`, bytes)));
});

test('a translator', () => {
  expectSurvival([join(__dirname, '../fixtures/marian/merged/onnx')]);
});

test.each(['safetensors', 'npy'])('%s files', (format) => {
  expectSurvival(SEEDS[format]().map((bytes, index) => write(`${index}.${format}`, bytes)));
});

test('eager ops, their gradients, and a compiled function', () => {
  // Where an op has a case that is large enough for threads, that is its last.
  const last = new Map(JOBS.map((job) => [`${job.op} ${job.isGradient}`, job]));
  const jobs = some(JOBS, (job) => last.get(`${job.op} ${job.isGradient}`) === job);
  expectSurvival([
    write(
      'eager.programs',
      recordJobs(jobs, ({ name }) => name),
    ),
  ]);
});
