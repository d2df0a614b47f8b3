// How each runtime prepares a workload of workloads.cjs. Each gives { run, release }.

const { runFourlane, runOrt, toTensor } = require('../support/runners.cjs');
const { mapValues } = require('../support/values.cjs');

/** Eager calls on tensors that exist already. */
function onTensors(fl, { inputs, eager, copiesOut }) {
  const tensors = mapValues(inputs(), (value) => toTensor(fl, value));
  const output = () => fl.scope(() => eager(tensors).data());
  const run = copiesOut ? output : () => eager(tensors).dispose();
  return { run, output, release: () => fl.dispose(tensors) };
}

/** From a typed array to a typed array, as a model's run is timed. */
function throughFunction(fl, { inputs }, work, held) {
  const { x } = inputs();
  return {
    run: () => fl.scope(() => work(toTensor(fl, x)).data()),
    release: () => fl.dispose(held),
  };
}

function asFunction(fl, workload, transform) {
  const weights = mapValues(workload.weights(), (value) => toTensor(fl, value));
  const work = transform((x) => workload.forward(x, weights));
  return throughFunction(fl, workload, work, weights);
}

async function asModel(fl, workload, source, worker) {
  const inputs = workload.inputs();
  const model = await fl.loadModel(source, { cache: false, worker });
  const weightBytes = fl.memory().liveBytes;
  const carried = Object.keys(inputs).filter((name) => workload.carried?.test(name));
  for (const name of carried) inputs[name] = toTensor(fl, inputs[name]);
  return {
    run: async () => Object.values(await runFourlane(fl, model, inputs))[0].data,
    /** The heap beyond the weights, and the operations of the products. */
    async footprint() {
      const bytes = fl.memory().heapBytes - weightBytes;
      const tensors = mapValues(workload.inputs(), (value) => toTensor(fl, value));
      const { rows } = await model.profile(tensors, { runs: 1 });
      const flop = rows.reduce((sum, row) => sum + 1e6 * (row.gflops ?? 0) * row.milliseconds, 0);
      return { bytes, flop };
    },
    release() {
      fl.dispose(inputs);
      model.dispose();
    },
    isAsync: true,
  };
}

/** The ways to run a workload on Fourlane's main entry point. */
const WAYS = {
  default: (fl, workload, source) =>
    workload.eager ? onTensors(fl, workload) : asModel(fl, workload, source),
  eager: (fl, workload) => asFunction(fl, workload, (work) => work),
  compile: (fl, workload) => asFunction(fl, workload, fl.compile),
  run: (...args) => asModel(...args, false),
  worker: (...args) => asModel(...args, true),
  async runSync(fl, workload, source) {
    const model = await fl.loadModel(source, { cache: false, worker: false });
    return throughFunction(fl, workload, (x) => model.runSync({ x }).y, model);
  },
};

/** For any package with ONNX Runtime's API. */
function ortRuntime(ort, threads) {
  ort.env.wasm.numThreads = threads;
  ort.env.logLevel = 'error';
  return {
    async prepare(workload, source) {
      const inputs = workload.inputs();
      const session = await ort.InferenceSession.create(source, { intraOpNumThreads: threads });
      return {
        run: async () => Object.values(await runOrt(ort, session, inputs))[0].data,
        release: () => session.release(),
        isAsync: true,
      };
    },
  };
}

module.exports = { ortRuntime, WAYS };
