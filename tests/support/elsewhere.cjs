// Runs models in another process: on ONNX Runtime, which Jest cannot load, or on a chosen build.

const { execFileSync } = require('node:child_process');
const { mkdtempSync, readFileSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { deserialize, serialize } = require('node:v8');

const { runFourlane, runOrt } = require('./runners.cjs');

/**
 * Gives each job's outputs. A job is { bytes or path, inputs }, and `runtime` is 'ort' or the
 * options for `init`.
 */
function runElsewhere(runtime, jobs, node = process.execPath) {
  const folder = mkdtempSync(join(tmpdir(), 'fourlane-'));
  const file = join(folder, 'exchange');
  try {
    writeFileSync(file, serialize({ runtime, jobs }));
    execFileSync(node, [__filename, file]);
    return deserialize(readFileSync(file));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function openRuntime(runtime) {
  if (runtime === 'ort') {
    const ort = require('onnxruntime-web');
    // Unoptimised, it computes each node as written.
    const options = { graphOptimizationLevel: 'disabled', logSeverityLevel: 3 };
    return {
      load: (source) => ort.InferenceSession.create(source, options),
      run: runOrt.bind(null, ort),
    };
  }
  const fl = require('fourlane');
  const { threads, threadsReason } = await fl.init(runtime);
  if (threads !== runtime.threads) throw new Error(threadsReason);
  return { load: fl.loadModel, run: runFourlane.bind(null, fl) };
}

async function serve(file) {
  const { runtime, jobs } = deserialize(readFileSync(file));
  const { load, run } = await openRuntime(runtime);
  const models = new Map();
  const results = [];
  for (const { name, bytes, path, inputs } of jobs) {
    const source = path ?? bytes;
    try {
      if (!models.has(source)) models.set(source, await load(source));
      results.push(await run(models.get(source), inputs));
    } catch (cause) {
      throw new Error(`case "${name}" failed`, { cause });
    }
  }
  writeFileSync(file, serialize(results));
}

if (require.main === module) serve(process.argv[2]);

module.exports = { runElsewhere };
