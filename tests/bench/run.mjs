// Times Fourlane beside its peers: each in its own process, turn about, outputs compared first.
// Usage: npm run bench -- [--host node,relaxed-node,chromium] [--threads 1,2] [--only pattern]

import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';

import { downloadModel } from '../../examples/search/download.mjs';
import { run } from '../../js/scripts/shell.mjs';
import { emscripten, nodeWithRelaxedSimd } from '../../js/scripts/toolchain.mjs';
import { model } from '../support/onnx.cjs';
import { relativeError } from '../support/values.cjs';
import { chromiumHost, nodeHost } from './hosts.mjs';
import { WORKLOADS } from './workloads.cjs';

const WARM_UP_MS = 700;
const TURN_MS = 250;
const ROUNDS = 7;
/** Lets the last contestant's threads stop spinning. */
const PAUSE_MS = 60;

const { values: options } = parseArgs({
  options: {
    host: { type: 'string', default: 'node,relaxed-node,chromium' },
    threads: { type: 'string', default: '1,2' },
    only: { type: 'string', default: '' },
  },
});
const isWanted = (name) => new RegExp(options.only, 'i').test(name);

const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];
const figure = (number) => (number >= 100 ? number.toFixed(0) : number.toPrecision(3));
const printRow = (name, ...cells) =>
  console.log(`| ${[name.padEnd(34), ...cells.map((cell) => cell.padStart(10))].join(' | ')} |`);

function printHeader(...titles) {
  console.log();
  printRow(...titles);
  printRow('-'.repeat(34), ...titles.slice(1).map(() => `${'-'.repeat(9)}:`));
}

/** Gives each contestant's median time and the time of its first call. */
async function race(contestants, ...prepare) {
  const prepared = [];
  for (const { send } of contestants) {
    prepared.push(await send(...prepare));
    await send('measure', WARM_UP_MS);
  }
  const error = relativeError(prepared[0].sample, prepared[1].sample);
  if (!(error < 1e-4)) throw new Error(`the outputs differ by ${error} of the largest value`);
  const times = contestants.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { send }] of contestants.entries()) {
      await sleep(PAUSE_MS);
      times[index].push(...(await send('measure', TURN_MS)));
    }
  }
  return prepared.map(({ first }, index) => ({ first, time: median(times[index]) }));
}

async function withContestants(host, names, threads, body) {
  const contestants = await Promise.all(names.map(() => host.spawn()));
  try {
    const [info] = await Promise.all(
      names.map((name, index) => contestants[index].send('start', name, threads)),
    );
    if (info.threads !== threads)
      throw new Error(`running on ${info.threads} threads: ${info.threadsReason}`);
    await body(contestants, info);
  } finally {
    await Promise.all(contestants.map(({ close }) => close()));
  }
}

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

async function benchmark(host, folder) {
  for (const threads of options.threads.split(',').map(Number)) {
    await withContestants(host, ['fourlane', 'ort'], threads, async (contestants, { build }) => {
      const limit = await contestants[0].send('limit', await compileLimit(folder, build));
      console.log(
        `\n${host.name}, ${build}, threads: ${threads}. Limit: ${figure(limit)} GFLOP/s a thread. Times in ms.`,
      );
      printHeader('Work', 'Fourlane', 'ORT web', 'Speed-up', 'At limit', 'First call');
      for (const [index, { name, flop }] of WORKLOADS.entries()) {
        if (!isWanted(name)) continue;
        const [ours, theirs] = await race(contestants, 'prepare', index);
        printRow(
          name,
          figure(ours.time),
          figure(theirs.time),
          `${(theirs.time / ours.time).toFixed(2)}x`,
          figure(flop / limit / threads / 1e6),
          figure(ours.first),
        );
      }
    });
    const name = 'add of 4 elements, freed';
    if (!isWanted(name)) continue;
    await withContestants(host, ['fourlane', 'tfjs'], threads, async (contestants) => {
      const [ours, theirs] = await race(contestants, 'prepareTiny');
      printHeader('Times in µs', 'Fourlane', 'TF.js', 'Speed-up');
      printRow(
        name,
        figure(ours.time * 1e3),
        figure(theirs.time * 1e3),
        `${(theirs.time / ours.time).toFixed(2)}x`,
      );
    });
  }
}

const folder = await mkdtemp(join(tmpdir(), 'fourlane-bench-'));
try {
  const folders = [folder, await downloadModel()];
  for (const { name, file, graph, inputs } of WORKLOADS) {
    if (graph && isWanted(name)) await writeFile(join(folder, file), model(inputs(), graph));
  }
  const HOSTS = {
    node: () => nodeHost(process.execPath, folders),
    'relaxed-node': async () => nodeHost(await nodeWithRelaxedSimd(), folders),
    chromium: () => chromiumHost(folders),
  };
  console.log(`${cpus()[0].model}, ${cpus().length} cores`);
  const done = new Set();
  for (const key of options.host.split(',')) {
    const host = await HOSTS[key]();
    try {
      if (!done.has(host.name)) await benchmark(host, folder);
      done.add(host.name);
    } finally {
      await host.close();
    }
  }
} finally {
  await rm(folder, { recursive: true });
}
