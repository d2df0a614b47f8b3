// The builds that are compared: wasm, and the native runners named in FOURLANE_PARITY_RUNNERS.

const { decode } = require('./dtypes.cjs');

const RUNNERS = process.env.FOURLANE_PARITY_RUNNERS.split(';');

const bytesOf = ({ data }) => Buffer.from(data.buffer, data.byteOffset, data.byteLength);

const typeOf = ({ dtype, shape }) => `${dtype}[${shape}]`;

/** WebAssembly leaves the bits of a NaN open, and V8 changes them when it optimises a function. */
function isIdentical(a, b) {
  if (typeOf(a) !== typeOf(b)) return false;
  if (bytesOf(a).equals(bytesOf(b))) return true;
  const others = decode(b);
  return decode(a).every((x, i) => Object.is(x, others[i]));
}

async function onBuild(fl, options, use) {
  const { threads, threadsReason } = await fl.init(options);
  try {
    if (threads !== options.threads) throw new Error(threadsReason);
    return await use();
  } finally {
    await fl.shutdown();
  }
}

/** Gives `run(cases)`, with an error in the place of each case that makes it fail. */
async function eachOrError(cases, run) {
  try {
    return await run(cases);
  } catch (error) {
    if (cases.length === 1) return [error];
    const half = cases.length >> 1;
    const first = await eachOrError(cases.slice(0, half), run);
    return [...first, ...(await eachOrError(cases.slice(half), run))];
  }
}

/**
 * Runs the cases on every build, and gives each one's first problem. A case's results are a list of
 * plain values. They must have the same bits on one thread and two, and pass
 * `check(index, results, those of SIMD128 on a later build)`.
 */
async function onTargets(cases, { runInWasm, runNatively }, check) {
  const targets = [
    ...['simd128', 'relaxed'].map((build) => [
      build,
      (threads) => runInWasm({ build, threads }, cases),
    ]),
    ...RUNNERS.map((command) => [command, (threads) => runNatively(command, threads, cases)]),
  ];
  const problems = cases.map(() => undefined);
  let first;
  for (const [target, run] of targets) {
    const [alone, threaded] = [await run(1), await run(2)];
    const problemOf = (results, index) => {
      const error = [results, threaded[index]].find((it) => it instanceof Error);
      if (error) return error.message;
      const changed = results.findIndex((it, i) => !isIdentical(it, threaded[index][i]));
      if (changed >= 0) return `result ${changed} changes with the number of threads`;
      return check(index, results, first?.[index]);
    };
    alone.forEach((results, index) => {
      const problem = !problems[index] && problemOf(results, index);
      if (problem) problems[index] = `on ${target}, ${problem}`;
    });
    first ??= alone;
  }
  return problems;
}

module.exports = { eachOrError, isIdentical, onBuild, onTargets, RUNNERS, typeOf };
