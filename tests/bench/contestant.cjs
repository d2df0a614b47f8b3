// One runtime's side of the benchmark. It runs in a Node process, or a page, of its own.

const { runFourlane, runOrt } = require('../support/runners.cjs');
const { mapValues } = require('../support/values.cjs');
const { WORKLOADS } = require('./workloads.cjs');

const TINY = [1, 2, 3, 4];
const TINY_REPEATS = 20_000;

const RUNTIMES = {
  fourlane: async (fl, threads) => ({
    info: await fl.init({ threads }),
    async prepare(workload, source) {
      const inputs = workload.inputs();
      if (workload.eager) {
        const tensors = mapValues(inputs, ({ data, shape }) => fl.tensor(data, { shape }));
        const output = () => fl.scope(() => workload.eager(tensors).data());
        const run = workload.copiesOut ? output : () => workload.eager(tensors).dispose();
        return { run, output, release: () => fl.dispose(tensors) };
      }
      const model = await fl.loadModel(source);
      return {
        run: async () => Object.values(await runFourlane(fl, model, inputs))[0].data,
        release: () => model.dispose(),
      };
    },
    tiny: () => fl.tensor(TINY),
    add: (a, b) => a.add(b),
  }),

  ort: (ort, threads) => {
    ort.env.wasm.numThreads = threads;
    ort.env.logLevel = 'error';
    return {
      async prepare(workload, source) {
        const inputs = workload.inputs();
        const session = await ort.InferenceSession.create(source);
        return {
          run: async () => Object.values(await runOrt(ort, session, inputs))[0].data,
          release: () => session.release(),
        };
      },
    };
  },

  tfjs: async (tf) => {
    tf.enableProdMode();
    tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);
    if (!(await tf.setBackend('wasm'))) throw new Error('TF.js could not start its wasm backend');
    return { tiny: () => tf.tensor(TINY), add: (a, b) => tf.add(a, b) };
  },
};

/** The commands that the referee sends. `load` gives a runtime's module, and `locate` a file's source. */
function contestant({ load, locate }) {
  let runtime;
  let job;
  return {
    async start(name, threads) {
      runtime = await RUNTIMES[name](await load(name), threads);
      return runtime.info;
    },

    /** Gives a sample of the output, and the time of the first call. */
    async prepare(index) {
      await job?.release();
      job = await runtime.prepare(WORKLOADS[index], locate(WORKLOADS[index].file));
      const start = performance.now();
      const output = await (job.output ?? job.run)();
      const first = performance.now() - start;
      const step = Math.ceil(output.length / 5000) | 1;
      return { first, sample: Array.from(output.filter((_, i) => i % step === 0)) };
    },

    async prepareTiny() {
      await job?.release();
      const [a, b] = [runtime.tiny(), runtime.tiny()];
      const run = () => {
        for (let i = 0; i < TINY_REPEATS; i++) runtime.add(a, b).dispose();
      };
      job = { run, release: () => {}, repeats: TINY_REPEATS };
      return { sample: Array.from(await runtime.add(a, b).data()) };
    },

    /** Gives the times of the calls that fit in `duration`, in groups long enough for a coarse clock. */
    async measure(duration) {
      const times = [];
      for (const end = performance.now() + duration; performance.now() < end;) {
        const start = performance.now();
        let calls = 0;
        do {
          await job.run();
          calls += job.repeats ?? 1;
        } while (performance.now() - start < 2);
        times.push((performance.now() - start) / calls);
      }
      return times;
    },

    /** The best GFLOP/s of the register-tile loops in limit.cpp. */
    async limit(bytes) {
      const { exports } = (await WebAssembly.instantiate(Uint8Array.from(bytes))).instance;
      let best = 0;
      for (let round = 0; round < 60; round++) {
        const tile = [exports.tile4, exports.tile5, exports.tile6][round % 3];
        const start = performance.now();
        let flop = 0;
        for (let i = 0; i < 300; i++) flop += tile();
        best = Math.max(best, flop / (performance.now() - start) / 1e6);
      }
      return best;
    },
  };
}

module.exports = { contestant };
