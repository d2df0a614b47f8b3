// The table of eager calls, and its gradients, on all four wasm builds and on the native runners
// named in FOURLANE_PARITY_RUNNERS.

const { difference, GRADIENTS, runnerFor, testEachOp, VALUES } = require('../support/op-table.cjs');
const { JOBS, recordJobs } = require('./jobs.cjs');
const { replayNatively } = require('./native.cjs');
const { fl } = require('./recorder.cjs');

const { call, gradients, make, read } = runnerFor(fl);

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

let archive, reference;

function runNatively(command, threads) {
  const results = replayNatively(command, threads, archive);
  return onBuild('simd128', 1, () => {
    const { tensors, metadata: errors } = fl.decodeSafetensors(results);
    expect(Object.entries(errors).map(([index, error]) => `${JOBS[index].name}: ${error}`)).toEqual(
      [],
    );
    return reference.map((list, index) => list.map((_, i) => read(tensors[`${index}.${i}`])));
  });
}

beforeAll(async () => {
  reference = await runInWasm('simd128', 1);
  archive = await onBuild('simd128', 1, () => recordJobs(JOBS, ({ index }) => index));
});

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
