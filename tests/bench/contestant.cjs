// One runtime's side of the benchmark. It runs in a Node process, or a page, of its own.

const { EAGER_CASES } = require('./eager-cases.cjs');
const { EAGER_RUNTIMES } = require('./eager-runtimes.cjs');
const { ortRuntime, WAYS } = require('./model-runtimes.cjs');
const { inputsOf, OPERATOR_CASES } = require('./operator-cases.cjs');
const { TEXT_RUNTIMES } = require('./text-runtimes.cjs');
const { TRANSLATION_RUNTIMES } = require('./translation-runtimes.cjs');
const { webProbes } = require('./web-probes.cjs');
const { openWorkload } = require('./workloads.cjs');

const TINY = [1, 2, 3, 4];

const RUNTIMES = {
  fourlane: async (fl, threads, load, way) => ({
    ...EAGER_RUNTIMES.fourlane(fl, await load('optim')),
    info: await fl.init({ threads }),
    prepare: async (workload, source) => WAYS[way ?? 'default'](fl, workload, source),
    languageModel: async (...args) => TEXT_RUNTIMES.fourlane(await load('text'))(...args),
    translator: async (...args) => TRANSLATION_RUNTIMES.fourlane(await load('text'))(...args),
    tiny: () => fl.tensor(TINY),
    add: (a, b) => a.add(b),
  }),

  ort: ortRuntime,
  ortNode: ortRuntime,
  'fourlane/ort': ortRuntime,

  // Transformers.js is given the ONNX Runtime above, which in Node it would not choose.
  transformers: (ort, threads, load) => {
    RUNTIMES.ort(ort, threads);
    globalThis[Symbol.for('onnxruntime')] = ort;
    // Unless this is set, it fetches the runtime from a CDN.
    ort.env.wasm.wasmPaths = {};
    return {
      translator: async (...args) =>
        TRANSLATION_RUNTIMES.transformers(await load('pipelines'))(...args),
    };
  },

  tfjs: async (tf) => {
    tf.enableProdMode();
    tf.env().set('WASM_HAS_MULTITHREAD_SUPPORT', false);
    if (!(await tf.setBackend('wasm'))) throw new Error('TF.js could not start its wasm backend');
    return { ...EAGER_RUNTIMES.tfjs(tf), tiny: () => tf.tensor(TINY), add: (a, b) => tf.add(a, b) };
  },
  jax: async (j) => {
    await j.init('wasm');
    j.defaultDevice('wasm');
    return EAGER_RUNTIMES.jax(j);
  },

  wllama2: (...args) => ({ languageModel: TEXT_RUNTIMES.wllama2(...args) }),
  wllama3: (...args) => ({ languageModel: TEXT_RUNTIMES.wllama3(...args) }),
  native: (...args) => ({ languageModel: TEXT_RUNTIMES.native(...args) }),
};

/** As much of an output as is worth sending to be compared. */
function sampleOf(result, summarise = (output) => output) {
  const output = summarise(result);
  const step = Math.ceil(output.length / 5000) | 1;
  return Array.from({ length: Math.ceil(output.length / step) }, (_, i) =>
    Number(output[i * step]),
  );
}

/**
 * The commands that the referee sends. `load` gives a runtime's module, `locate` a file's source,
 * and `read` a source's bytes.
 */
function contestant({ load, locate, read }) {
  let runtime;
  let job;

  /** Gives a sample of the output and the time of the first call, or null if there is no such job. */
  async function begin(makeJob, summarise) {
    await job?.release();
    job = await makeJob();
    if (job === undefined) return null;
    const start = performance.now();
    const result = await (job.output ?? job.run)();
    const first = performance.now() - start;
    return { first, sample: sampleOf(result, summarise) };
  }

  return {
    ...webProbes({ load, locate }),

    async start(name, threads, way) {
      runtime = await RUNTIMES[name](await load(name), threads, load, way);
      return runtime.info;
    },

    async prepare(name) {
      const workload = await openWorkload(name, (file) => read(locate(file)));
      return begin(() => runtime.prepare(workload, locate(workload.file)), workload.summarise);
    },
    footprint: () => job.footprint(),
    prepareOperator(index, size, file) {
      const { operandsAt, gives } = OPERATOR_CASES[index];
      const workload = { inputs: () => inputsOf(operandsAt(size)) };
      const skipMissingKernel = (error) => {
        if (!error.message.includes('Could not find an implementation')) throw error;
      };
      // Half floats come as bits or as numbers. They are positive, so their bits are in order.
      const bits = ({ buffer, byteOffset, length }) => new Uint16Array(buffer, byteOffset, length);
      return begin(
        () => runtime.prepare(workload, locate(file)).catch(skipMissingKernel),
        gives === 'float16' ? bits : undefined,
      );
    },
    prepareEager: (index) => begin(() => runtime.eager(EAGER_CASES[index])),
    prepareTraining: (network) => begin(() => runtime.training(network)),
    prepareTiny: () =>
      begin(() => {
        if (runtime.tiny === undefined) return undefined;
        const [a, b] = [runtime.tiny(), runtime.tiny()];
        return {
          run: () => runtime.add(a, b).dispose(),
          output: () => runtime.add(a, b).data(),
          release() {},
        };
      }),

    async loadLanguageModel(file, contextLength) {
      await job?.release();
      job = await runtime.languageModel(locate(file), contextLength);
    },
    predict: (prompt) => job.predict(prompt),
    complete: (prompt, count) => job.complete(prompt, count),

    async prepareTranslation(folder, quantized, text) {
      await job?.release();
      job = { ...(await runtime.translator(locate(folder), quantized, text)), isAsync: true };
      return job.run();
    },

    /** Gives the times of the calls that fit in `duration`, in groups long enough for a coarse clock. */
    async measure(duration, leastGroups = 1) {
      const times = [];
      let calls = 1;
      for (
        const end = performance.now() + duration;
        times.length < leastGroups || performance.now() < end;
      ) {
        const start = performance.now();
        if (job.isAsync) for (let i = 0; i < calls; i++) await job.run();
        else for (let i = 0; i < calls; i++) job.run();
        const elapsed = performance.now() - start;
        if (elapsed >= 1) times.push(elapsed / calls);
        else calls *= 2;
      }
      return times;
    },

    /** The best GFLOP/s of the register-tile loops in limit.cpp. */
    async limit(bytes) {
      const { exports } = (await WebAssembly.instantiate(Uint8Array.from(bytes))).instance;
      let best = 0;
      for (let round = 0; round < 60; round++) {
        const tile = [exports.tile4, exports.tile5, exports.tile6, exports.tile6x4][round % 4];
        const start = performance.now();
        let flop = 0;
        for (let i = 0; i < 300; i++) flop += tile();
        best = Math.max(best, flop / (performance.now() - start) / 1e6);
      }
      return best;
    },
  };
}

module.exports = { contestant, sampleOf };
