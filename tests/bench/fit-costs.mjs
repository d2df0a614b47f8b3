// Fits the weights of the matrix product's cost model to timings on each class of host, and writes
// them to cpp/kernels/gemm_costs.h. With --check, it compares the built model's picks with the best
// plans, on shapes that the fit never sees. Both cores must be idle.
// Usage: npm run bench:costs -- [--check] [--host v8,older_v8,...]

import { execFileSync } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { build } from 'esbuild';

import { ROOT } from '../../js/scripts/shell.mjs';
import { nodeWithRelaxedSimd } from '../../js/scripts/toolchain.mjs';
import { ISOLATION, serve } from '../support/browser.cjs';
import { inFirefox, inWebKit } from '../support/other-browsers.cjs';
import { printHeader, printRow } from './race.mjs';

const WEIGHTS_FILE = join(ROOT, 'cpp/kernels/gemm_costs.h');
const TIMINGS = join(ROOT, 'tests/bench/plan-timings.mjs');

function inNode(task, node, ...flags) {
  const script = `import(${JSON.stringify(TIMINGS)})
    .then(({ planTimings }) => planTimings(require('fourlane'), '${task}'))
    .then((result) => console.log(JSON.stringify(result)))`;
  return JSON.parse(execFileSync(node, [...flags, '-e', script], { cwd: ROOT, maxBuffer: 1e8 }));
}

async function onPage(task, open) {
  const folder = await mkdtemp(join(tmpdir(), 'fourlane-bench-'));
  const server = await serve([folder, join(ROOT, 'dist')], { headers: ISOLATION });
  try {
    await build({ entryPoints: [TIMINGS], outdir: folder, bundle: true, format: 'esm' });
    await writeFile(
      join(folder, 'index.html'),
      `<!doctype html><script type="module">
        import * as fl from '/web.mjs';
        import { planTimings } from '/plan-timings.js';
        globalThis.outcome = planTimings(fl, '${task}');
      </script>`,
    );
    return await open(server.url);
  } finally {
    await Promise.all([server.close(), rm(folder, { recursive: true })]);
  }
}

const HOSTS = {
  v8: async (task) => inNode(task, await nodeWithRelaxedSimd()),
  older_v8(task) {
    if (parseInt(process.versions.node) >= 24) throw new Error('older_v8 needs Node 20 or 22');
    return inNode(task, process.execPath);
  },
  widening_v8: async (task) =>
    inNode(task, await nodeWithRelaxedSimd(), '--experimental-wasm-revectorize'),
  javascript_core: (task) => onPage(task, inWebKit),
  spider_monkey: (task) => onPage(task, inFirefox),
};

/**
 * Nanoseconds that each `CostTerm` costs at the least. One processor may hide a cost that another
 * does not, so no work is taken to be free.
 */
const LEAST = [
  0.05, 0.005, 0.005, 0.01, 0.005, 0, 0.02, 0, 0.5, 0.02, 2, 0.05, 0.5, 0.02, 0.01, 0.05, 20, 100,
  0.1, 0,
];

/** The weights with the least squared relative error, by coordinate descent. */
function fit(timings) {
  const dot = (a, b) => a.reduce((sum, x, i) => sum + x * b[i], 0);
  const terms = timings[0].counts.map((_, term) =>
    timings.map(({ counts, time }) => counts[term] / time),
  );
  const products = terms.map((a) => terms.map((b) => dot(a, b)));
  const totals = terms.map((values) => values.reduce((sum, x) => sum + x));
  const weights = [...LEAST];
  for (let pass = 0; pass < 50_000; pass++) {
    for (const [term, row] of products.entries()) {
      if (row[term] > 0)
        weights[term] = Math.max(
          weights[term] + (totals[term] - dot(row, weights)) / row[term],
          LEAST[term],
        );
    }
  }
  const errors = timings.map(({ counts, time }) => Math.abs(dot(counts, weights) / time - 1));
  return { weights, error: mean(errors) };
}

const mean = (values) => values.reduce((sum, x) => sum + x) / values.length;
const percent = (share) => `${(100 * share).toFixed(1)}%`;

const { values: options } = parseArgs({
  options: {
    check: { type: 'boolean' },
    verbose: { type: 'boolean' },
    host: { type: 'string', default: Object.keys(HOSTS).join() },
  },
});

if (options.check) printHeader('Loss to the best plan', 'Mean', 'Worst');
for (const host of options.host.split(',')) {
  if (options.check) {
    const shapes = await HOSTS[host]('check');
    if (options.verbose) for (const shape of shapes) console.log(JSON.stringify(shape));
    // A pick that beat every other timing of the same plans has lost nothing.
    const losses = shapes.flatMap((shape) => shape.losses).map((loss) => Math.max(loss, 0));
    printRow(host, percent(mean(losses)), percent(Math.max(...losses)));
    continue;
  }
  const { weights, error } = fit(await HOSTS[host]('fit'));
  const row = weights
    .map((weight) => (weight === 0 ? '0' : `${weight.toExponential(2)}F`))
    .join(', ');
  const header = await readFile(WEIGHTS_FILE, 'utf8');
  await writeFile(WEIGHTS_FILE, header.replace(new RegExp(`(// ${host}\\s+\\{)[^}]*`), `$1${row}`));
  console.log(`${host}: the fit is off by ${percent(error)} on average`);
}
if (!options.check) console.log('Now run `npm run lint -- --fix`, and build again.');
