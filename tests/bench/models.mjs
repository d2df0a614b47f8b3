// Whole ONNX models beside onnxruntime-web, and how their time and memory grow with their inputs.

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';

import { run } from '../../js/scripts/shell.mjs';
import { emscripten } from '../../js/scripts/toolchain.mjs';
import {
  figure,
  MODERATE,
  printHeader,
  printRow,
  race,
  ratio,
  withContestants,
  withEntrants,
} from './race.mjs';
import { record, recordGain } from './report.mjs';
import { firstCallLimit } from './summary.mjs';

/** Gives the GFLOP/s of one thread. */
async function measureLimit({ send }, folder, build) {
  const { path, env } = await emscripten();
  const output = join(folder, `limit-${build}.wasm`);
  const flags = ['-O2', '-std=c++20', '-msimd128', '--no-entry'];
  if (build === 'relaxed') flags.push('-mrelaxed-simd');
  await run(path, [...flags, 'tests/bench/limit.cpp', '-o', output], { env });
  return send('limit', [...(await readFile(output))]);
}

/**
 * All thread counts are in one race, so that their times compare. Fourlane starts afresh for each
 * model, or its first call would run code that an earlier model had got optimised.
 */
export async function benchmarkModels(host, workloads, { threadCounts, folder }) {
  let limit;
  await withContestants(host, ['fourlane'], 1, async ([contestant], { build }) => {
    limit = await measureLimit(contestant, folder, build);
    console.log(`\n${host.name}, ${build}. Limit: ${figure(limit)} GFLOP/s a thread. Times in ms.`);
  });
  const titles = ['Threads', 'Fourlane', 'ORT web', 'Speed-up', 'Of threads', 'At limit'];
  printHeader('Work', ...titles, 'First call', 'Allowed');
  const entrants = (name) => threadCounts.map((threads) => ({ host, name, threads }));
  await withEntrants(entrants('ort'), async (peers) => {
    for (const { name, flop, tolerance } of workloads) {
      const results = await withEntrants(entrants('fourlane'), (ours) =>
        race([...ours, ...peers], ['prepare', name], MODERATE, tolerance),
      );
      for (const [index, threads] of threadCounts.entries()) {
        const { time, first } = results[index];
        const theirs = results[threadCounts.length + index].time;
        recordGain('models', name, host, threads, theirs / time);
        record('times', name, `${host.label}, ${threads}`, `${figure(time)} (${figure(first)})`);
        printRow(
          name,
          String(threads),
          figure(time),
          figure(theirs),
          ratio(theirs / time),
          index > 0 ? ratio(results[0].time / time) : '',
          flop ? figure(flop / limit / threads / 1e6) : '',
          figure(first) + (first > firstCallLimit(time) ? ' !' : ''),
          figure(firstCallLimit(time)),
        );
      }
    }
  });
}

function measureSize(host, peer, { name, tolerance }) {
  return withEntrants([{ host, name: 'fourlane', threads: 1, way: 'run' }], async ([ours]) => {
    const [{ time }, theirs] = await race([ours, peer], ['prepare', name], MODERATE, tolerance);
    return { time, gain: theirs.time / time, ...(await ours.send('footprint')) };
  });
}

/** Each workload has a `larger` one. */
export function benchmarkGrowth(host, workloads) {
  return withContestants(host, ['ort'], 1, async ([peer]) => {
    const titles = ['Work', 'Time', 'Memory', 'MB', 'Speed-up'];
    printHeader(`Growth in ${host.name}`, ...titles);
    for (const workload of workloads) {
      const usual = await measureSize(host, peer, workload);
      const larger = await measureSize(host, peer, workload.larger);
      const cells = [
        ...['flop', 'time', 'bytes'].map((key) => `${(larger[key] / usual[key]).toFixed(1)}x`),
        `${figure(usual.bytes / 1e6)} to ${figure(larger.bytes / 1e6)}`,
        `${usual.gain.toFixed(2)} to ${larger.gain.toFixed(2)}`,
      ];
      printRow(workload.name, ...cells);
      for (const [index, title] of titles.entries())
        record('growth', `${workload.name} (${host.label})`, title, cells[index]);
    }
  });
}
