// npm run conformance -- [DIR] [--filter REGEX] [--minimum PASSES] [--verbose]
// DIR holds cases in ONNX's test layout, or .tar.xz archives of them. The default is ONNX's own.

const { execFileSync } = require('node:child_process');
const { mkdtempSync, readdirSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { basename, join } = require('node:path');
const { parseArgs } = require('node:util');

const fl = require('fourlane');

const { runFourlane } = require('../support/runners.cjs');
const { findCases, runsOf } = require('./cases.cjs');
const { describe, findDifference } = require('./compare.cjs');
const LISTED = require('./listed.cjs');

const ONNX_VERSION = '1.22.0';

/** From best to worst. A case gets the worst of its runs. */
const VERDICTS = ['pass', 'listed', 'refused', 'wrong'];

async function judgeRun(name, run) {
  let model;
  try {
    model = await fl.loadModel(run.model);
    const actual = await runFourlane(fl, model, run.inputs());
    const outputs = Object.entries(run.expected());
    for (const [output, expected] of outputs) {
      const [got, wanted] = [actual[output], expected].map(describe);
      if (got !== wanted) return ['wrong', `${run.how}: "${output}" is ${got}, not ${wanted}`];
    }
    for (const [output, expected] of outputs) {
      const difference = findDifference(actual[output], expected);
      if (!difference) continue;
      const entry = LISTED.find(({ cases }) => cases.test(name));
      return entry ? ['listed', entry.reason] : ['wrong', `${run.how}: "${output}" ${difference}`];
    }
    return ['pass'];
  } catch (error) {
    // Only a refusal at load is one by name. Its context would keep like reasons apart.
    if (model || error.code !== 'unsupported') return ['wrong', `${run.how}: ${error.message}`];
    return ['refused', error.message.replace(/^.*": /, '')];
  } finally {
    model?.dispose();
  }
}

async function judgeCase(folder) {
  const name = basename(folder);
  let worst = { name, verdict: 'pass' };
  for (const run of runsOf(folder)) {
    const [verdict, reason] = await judgeRun(name, run);
    if (VERDICTS.indexOf(verdict) > VERDICTS.indexOf(worst.verdict))
      worst = { name, verdict, reason };
  }
  return worst;
}

function report(results, verbose) {
  const having = (verdict) => results.filter((result) => result.verdict === verdict);
  for (const verdict of ['refused', 'listed']) {
    for (const reason of new Set(having(verdict).map((result) => result.reason))) {
      const names = having(verdict).flatMap((item) => (item.reason === reason ? [item.name] : []));
      console.log(`${verdict} ${String(names.length).padStart(4)}  ${reason}`);
      if (verbose) console.log(names.map((name) => `    ${name}`).join('\n'));
    }
  }
  for (const { name, reason } of having('wrong')) console.log(`WRONG ${name}, ${reason}`);
  const counts = Object.fromEntries(VERDICTS.map((verdict) => [verdict, having(verdict).length]));
  const summary = VERDICTS.map((verdict) => `${counts[verdict]} ${verdict}`).join(', ');
  console.log(`${results.length} cases: ${summary}`);
  return counts;
}

/** The operator cases that come in ONNX's Python package, by its contributors, under Apache-2.0. */
async function installOnnxCases() {
  const { run } = await import('../../js/scripts/shell.mjs');
  const { condaPackage, installOnce } = await import('../../js/scripts/toolchain.mjs');
  const folder = await installOnce(`onnx-${ONNX_VERSION}`, async (target) => {
    const python = join(await condaPackage('python', '3.12', ['pip']), 'bin', 'python');
    const options = ['--quiet', '--no-deps', '--no-compile', '--target', target];
    await run(python, ['-m', 'pip', 'install', ...options, `onnx==${ONNX_VERSION}`]);
  });
  return join(folder, 'onnx/backend/test/data/node');
}

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      filter: { type: 'string', default: '' },
      minimum: { type: 'string', default: '1' },
      verbose: { type: 'boolean' },
    },
  });
  if (positionals.length > 1)
    throw new Error('usage: [DIR] [--filter REGEX] [--minimum PASSES] [--verbose]');
  const folder = positionals[0] ?? (await installOnnxCases());
  const unpacked = mkdtempSync(join(tmpdir(), 'fourlane-conformance-'));
  try {
    await fl.init({ threads: Number(process.env.FOURLANE_TEST_THREADS ?? 1) });
    for (const archive of readdirSync(folder).filter((name) => name.endsWith('.tar.xz')))
      execFileSync('tar', ['-xf', join(folder, archive), '-C', unpacked]);
    const results = [];
    for (const item of [folder, unpacked].flatMap(findCases)) {
      if (new RegExp(values.filter).test(basename(item))) results.push(await judgeCase(item));
    }
    const { pass, wrong } = report(results, values.verbose);
    if (wrong > 0) throw new Error('some cases are wrong');
    if (!(pass >= Number(values.minimum))) throw new Error(`fewer than ${values.minimum} pass`);
    if (fl.memory().liveBytes > 0) throw new Error(`${fl.memory().liveBytes} bytes have leaked`);
  } finally {
    rmSync(unpacked, { recursive: true });
    await fl.shutdown();
  }
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
