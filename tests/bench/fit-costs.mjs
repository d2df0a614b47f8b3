// Fits the weights of the matrix product's cost model to timings on each class of host, and writes
// them to cpp/kernels/gemm_costs.h. With --check, it compares the built model's picks with the best
// plans, on the shapes of a seed above 1, which the fit never sees. Both cores must be idle.
// Usage: npm run bench:costs -- [--check SEED [--write] [--verbose]] [--host v8,older_v8,...]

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
import { record, writeReport } from './report.mjs';

const WEIGHTS_FILE = join(ROOT, 'cpp/kernels/gemm_costs.h');
const TIMINGS = join(ROOT, 'tests/bench/plan-timings.mjs');

function inNode(seed, node, ...flags) {
  const script = `import(${JSON.stringify(TIMINGS)})
    .then(({ planTimings }) => planTimings(require('fourlane'), ${seed}))
    .then((result) => console.log(JSON.stringify(result)))`;
  return JSON.parse(execFileSync(node, [...flags, '-e', script], { cwd: ROOT, maxBuffer: 1e8 }));
}

async function onPage(seed, open) {
  const folder = await mkdtemp(join(tmpdir(), 'fourlane-bench-'));
  const server = await serve([folder, join(ROOT, 'dist')], { headers: ISOLATION });
  try {
    await build({ entryPoints: [TIMINGS], outdir: folder, bundle: true, format: 'esm' });
    await writeFile(
      join(folder, 'index.html'),
      `<!doctype html><script type="module">
        import * as fl from '/web.mjs';
        import { planTimings } from '/plan-timings.js';
        globalThis.outcome = planTimings(fl, ${seed});
      </script>`,
    );
    return await open(server.url);
  } finally {
    await Promise.all([server.close(), rm(folder, { recursive: true })]);
  }
}

const HOSTS = {
  v8: async (seed) => inNode(seed, await nodeWithRelaxedSimd()),
  older_v8(seed) {
    if (parseInt(process.versions.node) >= 24) throw new Error('older_v8 needs Node 20 or 22');
    return inNode(seed, process.execPath);
  },
  widening_v8: async (seed) =>
    inNode(seed, await nodeWithRelaxedSimd(), '--experimental-wasm-revectorize'),
  javascript_core: (seed) => onPage(seed, inWebKit),
  spider_monkey: (seed) => onPage(seed, inFirefox),
};

const LABELS = {
  v8: 'Node 24',
  older_v8: 'Node 20',
  widening_v8: 'Widened',
  javascript_core: 'WebKitGTK',
  spider_monkey: 'Firefox',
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
    check: { type: 'string' },
    write: { type: 'boolean' },
    verbose: { type: 'boolean' },
    host: { type: 'string', default: Object.keys(HOSTS).join() },
  },
});

if (options.check) printHeader('Loss to the best plan', 'Mean', 'Worst');
for (const host of options.host.split(',')) {
  if (options.check) {
    const picks = await HOSTS[host](Number(options.check));
    if (options.verbose) for (const pick of picks) console.log(JSON.stringify(pick));
    for (const threads of [1, 2]) {
      // A pick that beat every other timing of the same plans has lost nothing.
      const losses = picks
        .filter((pick) => pick.threads === threads)
        .map(({ loss }) => Math.max(loss, 0));
      const [average, worst] = [mean(losses), Math.max(...losses)].map(percent);
      printRow(`${host}, ${threads}`, average, worst);
      record('costs', LABELS[host], `Mean, ${threads}`, average);
      record('costs', LABELS[host], `Worst, ${threads}`, worst);
    }
    continue;
  }
  const { weights, error } = fit(await HOSTS[host]());
  const row = weights
    .map((weight) => (weight === 0 ? '0' : `${weight.toExponential(2)}F`))
    .join(', ');
  const header = await readFile(WEIGHTS_FILE, 'utf8');
  await writeFile(WEIGHTS_FILE, header.replace(new RegExp(`(// ${host}\\s+\\{)[^}]*`), `$1${row}`));
  console.log(`${host}: the fit is off by ${percent(error)} on average`);
}
if (options.write) await writeReport();
if (!options.check) console.log('Now run `npm run lint -- --fix`, and build again.');
