// The table of eager calls, and its gradients, on all four wasm builds and on the native runners
// named in FOURLANE_PARITY_RUNNERS.

const { execFileSync } = require('node:child_process');
const { mkdtempSync, readFileSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const {
  CASES,
  difference,
  GRADIENTS,
  runnerFor,
  testEachOp,
  VALUES,
} = require('../support/op-table.cjs');
const { LARGE_CASES } = require('./large-cases.cjs');
const { fl, record } = require('./recorder.cjs');

const { call, gradients, loss, make, read, watched } = runnerFor(fl);

const ALL = [...CASES, ...LARGE_CASES];
const JOBS = [
  ...ALL.map((item) => ({ ...item, isGradient: false })),
  ...ALL.filter((item) => item.gradients).map((item) => ({
    ...item,
    name: `gradient of ${item.name}`,
    isGradient: true,
  })),
].map((job, index) => ({ ...job, index }));

async function onBuild(build, threads, use) {
  try {
    expect(await fl.init({ build, threads })).toMatchObject({ build, threads });
    return use();
  } finally {
    await fl.shutdown();
  }
}

function runInWasm(build, threads) {
  const run = (job, inputs) =>
    job.isGradient ? gradients(job, inputs) : [...call(job, inputs), ...inputs];
  return onBuild(build, threads, () =>
    JOBS.map((job) => fl.scope(() => run(job, job.inputs.map(make)).map(read))),
  );
}

/** A safetensors file with a program for each job. */
function recordAll() {
  const tensors = [];
  const positions = new Map();
  const store = (x) => {
    const [data, { dtype, shape }] = [x.data(), x];
    const key = `${dtype}[${shape}]${Buffer.from(data.buffer).toString('latin1')}`;
    if (!positions.has(key))
      positions.set(key, tensors.push(fl.keep(fl.tensor(data, { dtype, shape }))) - 1);
    return positions.get(key);
  };
  const programOf = (job, inputs) =>
    record((watch) => {
      if (!job.isGradient) return [...call(job, inputs), ...inputs];
      watched(job, inputs).forEach(watch);
      return loss(job, inputs);
    }, store);
  const programs = JOBS.map((job) => fl.scope(() => programOf(job, job.inputs.map(make))));
  return fl.encodeSafetensors({ ...tensors }, { ...programs });
}

const folder = mkdtempSync(join(tmpdir(), 'fourlane-'));
const file = join(folder, 'programs.safetensors');
let reference;

function runNatively(command, threads) {
  const [program, ...args] = command.split(' ');
  execFileSync(program, [...args, String(threads), file]);
  return onBuild('simd128', 1, () => {
    const { tensors, metadata: errors } = fl.decodeSafetensors(readFileSync(`${file}.out`));
    expect(Object.entries(errors).map(([index, error]) => `${JOBS[index].name}: ${error}`)).toEqual(
      [],
    );
    return reference.map((results, index) => results.map((_, i) => read(tensors[`${index}.${i}`])));
  });
}

beforeAll(async () => {
  reference = await runInWasm('simd128', 1);
  writeFileSync(file, await onBuild('simd128', 1, recordAll));
});
afterAll(() => rmSync(folder, { recursive: true }));

const isIdentical = (a, b) => a.elements.every((element, i) => Object.is(element, b.elements[i]));

describe.each([
  ...['simd128', 'relaxed'].map((build) => [build, runInWasm]),
  ...process.env.FOURLANE_PARITY_RUNNERS.split(';').map((command) => [command, runNatively]),
])('%s agrees with SIMD128, and is the same on 2 threads', (target, run) => {
  let alone, threaded;
  beforeAll(async () => {
    alone = await run(target, 1);
    threaded = await run(target, 2);
  });

  testEachOp(JOBS, ({ index, isGradient, tolerances = isGradient ? GRADIENTS : VALUES }) =>
    alone[index].every((result, i) => isIdentical(result, threaded[index][i]))
      ? difference(alone[index], reference[index], tolerances)
      : 'the thread count changes the result',
  );
});
