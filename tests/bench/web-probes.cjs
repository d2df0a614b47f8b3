// A contestant's commands for the web suite. Times are in milliseconds.

const { FILES } = require('../models/files.cjs');
const { runFourlane, runOrt } = require('../support/runners.cjs');
const { random } = require('../support/values.cjs');
const { miniLmInputs } = require('./real-models.cjs');

const TINY = { file: 'tiny.onnx', inputs: { x: random([1, 16]) } };

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The longest time for which `work` keeps a timer from running. */
async function longestStall(work) {
  let [longest, last] = [0, performance.now()];
  const tick = () => {
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  };
  const timer = setInterval(tick, 1);
  await work().finally(() => clearInterval(timer));
  tick();
  return longest;
}

function webProbes({ load, locate }) {
  let fl, tiny, model;
  const embed = (shape) => runFourlane(fl, model, miniLmInputs(shape));

  return {
    /** From before the import to the first result. */
    async firstResult(name, options) {
      const source = locate(TINY.file);
      const start = performance.now();
      const runtime = await load(name);
      const { y } = await (name === 'ort'
        ? runOrt(runtime, await runtime.InferenceSession.create(source), TINY.inputs)
        : runFourlane(runtime, await runtime.loadModel(source, options), TINY.inputs));
      return { time: performance.now() - start, sample: [...y.data] };
    },

    /** Starts the worker and its threads, so that they do not count as the next model's. */
    async warmUp() {
      fl = await load('fourlane');
      tiny = await fl.loadModel(locate(TINY.file), { worker: true });
      await sleep(500);
    },

    async fillCache(url) {
      const { loadModel } = await load('fourlane');
      (await loadModel(url, { worker: true, cache: true })).dispose();
      await sleep(5000); // For its worker to end.
    },

    loadMiniLm: (url, cache) =>
      longestStall(async () => {
        model = await fl.loadModel(url ?? locate(FILES.miniLm), { worker: true, cache });
      }),

    runMiniLm: () => longestStall(() => embed([8, 128])),

    /** From the abort of a long run until the model has answered a very short one. */
    async cancel() {
      await embed([1, 1]);
      const controller = new AbortController();
      const inputs = Object.entries(miniLmInputs([16, 128])).map(([name, { data, shape }]) => [
        name,
        fl.tensor(data, { shape }),
      ]);
      const running = model.run(Object.fromEntries(inputs), { signal: controller.signal });
      await sleep(100);
      const start = performance.now();
      controller.abort();
      if (await running.catch(() => false)) throw new Error('the run ended before its abort');
      await embed([1, 1]);
      return performance.now() - start;
    },

    dispose() {
      model.dispose();
      tiny.dispose();
    },
  };
}

module.exports = { TINY, webProbes };
