// Doing the same again and again leaves memory and the number of threads flat.

const { writeFileSync } = require('node:fs');
const { join } = require('node:path');

const { scratchFolder } = require('../support/folders.cjs');
const { gguf } = require('../support/gguf.cjs');
const { model } = require('../support/onnx.cjs');
const { runScript } = require('../support/script.cjs');
const { tinyModel } = require('../support/tiny-models.cjs');
const { random } = require('../support/values.cjs');
const { SUBJECTS } = require('./subjects.cjs');

const folder = scratchFolder();

/**
 * Repeats `cycle` in a new process, after `setUp`, and gives how much each figure grew after the
 * first tenth. `measure` gives the figures.
 */
function growthOver(count, { setUp, cycle, measure }) {
  const [before, after] = runScript(
    `const { freeBytes, initSmall } = await import('./tests/memory/heap.cjs');
    const { loadAndCall, MODELS, SUBJECTS } = await import('./tests/memory/subjects.cjs');
    const { readdirSync } = await import('node:fs');
    const { setTimeout } = await import('node:timers/promises');
    const threads = () => readdirSync('/proc/self/task').length;
    ${setUp};
    const figures = [];
    for (let done = 1; done <= ${count}; done++) {
      ${cycle};
      if (done !== ${count / 10} && done !== ${count}) continue;
      const extra = ${measure ?? '{}'};
      for (let round = 0; round < 3; round++) await setTimeout(20, gc());
      const { heapUsed, rss } = process.memoryUsage();
      figures.push({ script: heapUsed, resident: rss, threads: threads(), ...extra });
    }
    return figures;`,
    ['--expose-gc'],
  );
  const growth = Object.fromEntries(
    Object.keys(after).map((key) => [key, after[key] - before[key]]),
  );
  process.stdout.write(`${expect.getState().currentTestName}: ${JSON.stringify(growth)}\n`);
  return growth;
}

/** V8 keeps the code that it optimises on the way, and resident memory swings with its garbage. */
const LIMITS = { script: 2e6, resident: 250e6, threads: 0, engine: 2000 };

function expectFlat(growth) {
  expect(Object.entries(growth).filter(([key, bytes]) => bytes > LIMITS[key])).toEqual([]);
}

const IN_SMALL_HEAP = {
  setUp: 'await initSmall({ threads: 2 })',
  measure: '{ engine: -(await freeBytes()) }',
};

test.each([
  [20_000, 'a model with a loop'],
  [100_000, 'a transformer'],
  [5_000, 'a stream'],
  [2_000, 'a language model'],
])('%i calls of %s', (count, name) => {
  const setUp = `${IN_SMALL_HEAP.setUp}; const { load, call } = SUBJECTS['${name}'], subject = await load()`;
  expectFlat(growthOver(count, { ...IN_SMALL_HEAP, setUp, cycle: 'await call(subject)' }));
});

const countFor = (name) => (name === 'a translator' || name === 'files of tensors' ? 100 : 1000);

test.each(Object.keys(SUBJECTS).map((name) => [countFor(name), name]))(
  '%i times: load, call and dispose of %s',
  (count, name) => {
    expectFlat(
      growthOver(count, { ...IN_SMALL_HEAP, cycle: `await loadAndCall(SUBJECTS['${name}'])` }),
    );
  },
);

// The worker's heap shows only as resident memory, so each of these would leak about 1 MB a time.
describe('in a worker that stays', () => {
  const [onnxFile, ggufFile] = ['heavy.onnx', 'heavy.gguf'].map((name) => join(folder, name));
  writeFileSync(
    onnxFile,
    model({ x: { dtype: 'float32' } }, (g, x) => g.Add(x, random([2 ** 18]))),
  );
  writeFileSync(ggufFile, gguf(tinyModel('llama', { width: 192, hidden: 256, type: 'f16' })));
  const setUp = `const { loadLanguageModel } = await import('fourlane/text');
    const load = () => fl.loadModel(${JSON.stringify(onnxFile)}, { worker: true });
    const kept = (globalThis.kept = await load());
    const x = fl.tensor(1)`;

  test.each([
    ['run a model', 'fl.dispose(await kept.run({ x }))'],
    [
      'load, run and dispose of a model',
      'const m = await load(); fl.dispose(await m.run({ x })); m.dispose()',
    ],
    [
      'load, run and dispose of a language model',
      `const m = await loadLanguageModel(${JSON.stringify(ggufFile)}, { worker: true, contextLength: 8 });
      fl.dispose(await m.logits([1])); m.dispose()`,
    ],
  ])('1,000 times: %s', (_, cycle) => {
    expectFlat(growthOver(1000, { setUp, cycle }));
  });
});

/** Threads end in the background. */
const THREADS_END = 'while (threads() > idle) await setTimeout(1)';
const countIdle = 'const idle = threads()';

test('100 times: init with threads, compute and shut down', () => {
  const cycle = `await fl.init({ threads: 2 }); fl.ones(2 ** 20).exp().sum().dispose(); fl.shutdown(); ${THREADS_END}`;
  expectFlat(growthOver(100, { setUp: countIdle, cycle }));
});

test('30 times: a worker starts for a model, and ends with it', () => {
  const cycle = `await loadAndCall(Object.values(MODELS)[done % Object.keys(MODELS).length], { worker: true }); ${THREADS_END}`;
  expectFlat(growthOver(30, { setUp: countIdle, cycle }));
});
