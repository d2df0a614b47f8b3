// One interface over both runtimes: `load(path)` gives a model with `run(inputs)` and
// `stream(links, state)`. `links` pairs outputs with the inputs that they become.

const { runFourlane, runOrt } = require('../support/runners.cjs');
const { mapValues } = require('../support/values.cjs');

async function fourlane() {
  const fl = require('fourlane');
  await fl.init({ threads: Number(process.env.FOURLANE_TEST_THREADS ?? 2) });
  return async (path) => {
    const model = await fl.loadModel(path);
    return {
      run: (inputs) => runFourlane(fl, model, inputs),
      stream(links, state) {
        const stream = model.stream({
          feedback: Object.fromEntries(links.map(([output, input]) => [input, output])),
          initial: mapValues(state, ({ dtype, shape, data }) => fl.tensor(data, { dtype, shape })),
        });
        return (inputs) => runFourlane(fl, stream, inputs);
      },
    };
  };
}

function streamByHand(run, links, initial) {
  let state = initial;
  return async (inputs) => {
    const outputs = await run({ ...inputs, ...state });
    state = Object.fromEntries(links.map(([output, input]) => [input, outputs[output]]));
    return outputs;
  };
}

function onnxRuntime() {
  const ort = require('onnxruntime-web');
  ort.env.wasm.numThreads = 1;
  return async (path) => {
    const session = await ort.InferenceSession.create(path, { logSeverityLevel: 3 });
    const run = (inputs) => runOrt(ort, session, inputs);
    return { run, stream: (links, state) => streamByHand(run, links, state) };
  };
}

module.exports = { fourlane, ort: onnxRuntime };
