// Times Fourlane beside its peers: each in its own process, turn about, outputs compared first.
// Usage: npm run bench -- [--suite models,eager,operators,text,translation,web]
//                         [--host node,relaxed-node,widening-node,chromium,firefox] [--write]
//                         [--threads 1,2] [--only pattern] [--peers wllama2,wllama3,native]

import { existsSync } from 'node:fs';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';

import { parseArgs } from 'node:util';

import { cachePath } from '../../js/scripts/cache.mjs';
import { run } from '../../js/scripts/shell.mjs';
import { emscripten, nodeWithRelaxedSimd } from '../../js/scripts/toolchain.mjs';
import { downloadMiniLm } from '../models/download.mjs';
import { model } from '../support/onnx.cjs';
import { benchmarkEager } from './eager.mjs';
import { chromiumHost, firefoxHost, nodeHost } from './hosts.mjs';
import { benchmarkOperators } from './operators.mjs';
import {
  figure,
  MODERATE,
  printHeader,
  printRow,
  race,
  ratio,
  THOROUGH,
  withContestants,
} from './race.mjs';
import { recordGain, writeReport } from './report.mjs';
import { benchmarkText } from './text.mjs';
import { PEER_MODULES } from './text-files.mjs';
import { benchmarkTranslation, TRANSFORMERS_MODULES } from './translation.mjs';
import { benchmarkWeb } from './web.mjs';
import { WORKLOADS } from './workloads.cjs';

const { values: options } = parseArgs({
  options: {
    suite: { type: 'string', default: 'models,eager,operators,text,translation' },
    host: { type: 'string', default: 'node,relaxed-node,chromium' },
    threads: { type: 'string', default: '1,2' },
    peers: { type: 'string', default: 'wllama2,wllama3,native' },
    only: { type: 'string', default: '' },
    write: { type: 'boolean' },
  },
});
const threadCounts = options.threads.split(',').map(Number);
const isWanted = (name) => new RegExp(options.only, 'i').test(name);
const isMissing = ({ graph, file, dataFile = file }) =>
  !graph && ![file, dataFile].every((name) => existsSync(cachePath('models', name)));

async function compileLimit(folder, build) {
  const { path, env } = await emscripten();
  const output = join(folder, `limit-${build}.wasm`);
  const flags = [
    '-O2',
    '-std=c++20',
    '-msimd128',
    '--no-entry',
    ...(build === 'relaxed' ? ['-mrelaxed-simd'] : []),
  ];
  await run(path, [...flags, 'tests/bench/limit.cpp', '-o', output], { env });
  return [...(await readFile(output))];
}

async function benchmarkModels(host, folder) {
  for (const threads of threadCounts) {
    await withContestants(host, ['fourlane', 'ort'], threads, async (contestants, { build }) => {
      const limit = await contestants[0].send('limit', await compileLimit(folder, build));
      console.log(
        `\n${host.name}, ${build}, threads: ${threads}. Limit: ${figure(limit)} GFLOP/s a thread. Times in ms.`,
      );
      printHeader('Work', 'Fourlane', 'ORT web', 'Speed-up', 'At limit', 'First call');
      for (const [index, workload] of WORKLOADS.entries()) {
        const { name, flop, tolerance, isRealModel } = workload;
        if (!isWanted(name) || isMissing(workload)) continue;
        const schedule = isRealModel ? MODERATE : THOROUGH;
        const [ours, theirs] = await race(contestants, ['prepare', index], schedule, tolerance);
        recordGain('models', name, host, threads, theirs.time / ours.time);
        printRow(
          name,
          figure(ours.time),
          figure(theirs.time),
          ratio(theirs.time / ours.time),
          flop ? figure(flop / limit / threads / 1e6) : '',
          figure(ours.first),
        );
      }
    });
  }
}

const folder = await mkdtemp(join(tmpdir(), 'fourlane-bench-'));
try {
  await downloadMiniLm();
  const folders = [folder, cachePath('models'), PEER_MODULES, TRANSFORMERS_MODULES];
  for (const { name } of WORKLOADS.filter(isMissing)) {
    if (isWanted(name)) console.log(`Skipping "${name}": \`npm run models\` gets its file.`);
  }
  for (const { name, file, graph, inputs } of WORKLOADS) {
    if (graph && isWanted(name)) await writeFile(join(folder, file), model(inputs(), graph));
  }
  const HOSTS = {
    node: () => nodeHost(process.execPath, folders),
    'relaxed-node': async () => nodeHost(await nodeWithRelaxedSimd(), folders),
    'widening-node': async () => nodeHost(await nodeWithRelaxedSimd(), folders, { widens: true }),
    chromium: () => chromiumHost(folders),
    firefox: () => firefoxHost(folders),
  };
  console.log(`${cpus()[0].model}, ${cpus().length} cores`);
  const done = new Set();
  for (const key of options.host.split(',')) {
    const host = await HOSTS[key]();
    try {
      if (done.has(host.name)) continue;
      if (options.suite.includes('models')) await benchmarkModels(host, folder);
      if (options.suite.includes('eager')) await benchmarkEager(host, isWanted);
      if (options.suite.includes('text')) {
        const peers = options.peers.split(',');
        await benchmarkText(host, HOSTS.node(), { isWanted, peers, threadCounts });
      }
      if (options.suite.includes('translation'))
        await benchmarkTranslation(host, { isWanted, threadCounts });
      if (options.suite.includes('web')) await benchmarkWeb(host, folders);
      if (options.suite.includes('operators')) await benchmarkOperators(host, folder, isWanted);
      done.add(host.name);
    } finally {
      await host.close();
    }
  }
} finally {
  await rm(folder, { recursive: true });
  if (options.write) await writeReport();
}
