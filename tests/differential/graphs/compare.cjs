// Checks random graphs, as each build optimises them, against the same graphs with the passes turned
// off and against ONNX Runtime.

const fl = require('fourlane');
const ort = require('onnxruntime-web');

const { runModelsNatively } = require('../../parity/native.cjs');
const { runFourlane, runOrt } = require('../../support/runners.cjs');
const { maxDifference } = require('../../support/values.cjs');
const { isFloat } = require('../dtypes.cjs');
const { eachOrError, onBuild, onTargets, RUNNERS, typeOf } = require('../targets.cjs');
const { Builder } = require('./builder.cjs');
const fused = require('./fused.cjs');
const plain = require('./plain.cjs');
const quantized = require('./quantized.cjs');

ort.env.wasm.numThreads = 1;

const FLOATING = [...fused.PATTERNS, ...fused.PATTERNS, ...plain.PATTERNS];
/** A tolerance is a share of an output's largest value, or of 1. Each runtime rounds to float16 elsewhere. */
const KINDS = {
  float32: { patterns: [...FLOATING, ...quantized.PATTERNS], tolerance: 1e-4 },
  float16: { patterns: FLOATING, tolerance: 2e-2 },
  float64: { patterns: FLOATING, tolerance: 1e-11 },
};

function graphFor(seed) {
  const builder = new Builder(seed);
  const { patterns, tolerance } = KINDS[builder.dtype];
  const { lines, isEmptied, dtype } = builder;
  // ONNX Runtime lacks many operators in float64, and refuses empty tensors in others.
  const suitsOrt = dtype !== 'float64' && !isEmptied;
  return { ...builder.finish(patterns), lines, tolerance, isEmptied, suitsOrt };
}

/** A graph's results are the outputs of all its runs, in one list. */
async function resultsOf({ runs, outputs }, run) {
  const results = [];
  for (const inputs of runs) {
    const named = await run(inputs);
    results.push(...outputs.map((name) => named[name]));
  }
  return results;
}

async function oneByOne(graphs, run) {
  const results = [];
  for (const graph of graphs) results.push(await run(graph).catch((error) => new Error(error)));
  return results;
}

async function runOnOrt(graph) {
  if (!graph.suitsOrt) return [];
  const options = { graphOptimizationLevel: 'disabled', logSeverityLevel: 4 };
  const session = await ort.InferenceSession.create(graph.bytes, options);
  return resultsOf(graph, (inputs) => runOrt(ort, session, inputs)).finally(() =>
    session.release(),
  );
}

function runNatively(command, threads, graphs, options) {
  return eachOrError(graphs, (some) => {
    const jobs = some.flatMap(({ bytes, runs }) => runs.map((inputs) => ({ bytes, inputs })));
    const outputs = runModelsNatively(command, threads, jobs, options);
    return some.map(({ runs }) => outputs.splice(0, runs.length).flat());
  });
}

function difference({ outputs, tolerance }, actual, expected) {
  if (expected instanceof Error) return `it fails there: ${expected.message}`;
  for (const [i, wanted] of expected.entries()) {
    const name = `${outputs[i % outputs.length]} of run ${Math.floor(i / outputs.length)}`;
    if (typeOf(actual[i]) !== typeOf(wanted))
      return `${name} is ${typeOf(actual[i])}, not ${typeOf(wanted)}`;
    const allowed = isFloat(wanted.dtype)
      ? tolerance *
        wanted.data.filter(Number.isFinite).reduce((most, x) => Math.max(most, Math.abs(x)), 1)
      : 0;
    const error = maxDifference(actual[i].data, wanted.data);
    if (!(error <= allowed)) return `${name} is off by ${error}, where ${allowed} is allowed`;
  }
  return undefined;
}

/** Gives a description of the failure for each seed, or undefined. */
async function compareGraphs(seeds, counts) {
  const all = seeds.map(graphFor);
  const unoptimized = await runNatively(RUNNERS[0], 1, all, { optimize: false });
  // Some nodes have no answer for an empty operand, such as its last element.
  const isValid = (_, i) => !(all[i].isEmptied && unoptimized[i] instanceof Error);
  const graphs = all.filter(isValid);
  const oracles = Object.entries({
    'the unoptimised graph': unoptimized.filter(isValid),
    'ONNX Runtime': await oneByOne(graphs, runOnOrt),
  });
  for (const graph of all) {
    const kind = graph.suitsOrt ? 'with' : 'without';
    counts.add(graphs.includes(graph) ? `Compared ${kind} ONNX Runtime` : 'Invalid when empty');
  }

  async function runHere(graph, isCounted) {
    const model = await fl.loadModel(graph.bytes);
    if (isCounted) new Set(model.operations.flatMap((it) => it.split('+'))).forEach(counts.add);
    const running = resultsOf(graph, (inputs) => runFourlane(fl, model, inputs));
    const results = await running.finally(() => model.dispose());
    if (fl.memory().liveBytes !== 0) throw new Error('storage is leaked');
    return results;
  }
  const runInWasm = (options) =>
    onBuild(fl, options, () =>
      oneByOne(graphs, (it) => runHere(it, options.build === 'simd128' && options.threads === 1)),
    );

  const problems = await onTargets(graphs, { runInWasm, runNatively }, (index, results) => {
    const found = oracles.flatMap(([name, expected]) => {
      const problem = difference(graphs[index], results, expected[index]);
      return problem ? `against ${name}, ${problem}` : [];
    });
    return found.join('; ');
  });
  return all.map((graph) => {
    const problem = problems[graphs.indexOf(graph)];
    return problem && [problem, ...graph.lines].join('\n  ');
  });
}

module.exports = { compareGraphs };
