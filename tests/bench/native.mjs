// The native library on the float32 models, beside our wasm and beside native ONNX Runtime.

import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

import * as fl from 'fourlane';

import { ROOT, run } from '../../js/scripts/shell.mjs';
import { toTensor } from '../support/runners.cjs';
import { mapValues } from '../support/values.cjs';
import { sampleOf } from './contestant.cjs';
import { figure, MODERATE, printHeader, printRow, race, withEntrants } from './race.mjs';
import { record } from './report.mjs';
import { installTransformersPeer } from './translation.mjs';
import { openWorkload } from './workloads.cjs';

/** The folder of CI's own Release build, so that neither repeats the other's work. */
const BUILD = join(ROOT, 'build/avx2');

async function buildRunner() {
  console.error(`Building the runner in ${BUILD}`);
  await run('cmake', ['-B', BUILD, '-G', 'Ninja', '-DCMAKE_BUILD_TYPE=Release']);
  const jobs = String(availableParallelism());
  await run('cmake', ['--build', BUILD, '--target', 'bench_runner', '--parallel', jobs]);
  return join(BUILD, 'tests/cpp/bench_runner');
}

/** A host whose one runtime is runner.cpp. The first folder is for scratch files. */
function runnerHost(runner, folders) {
  const locate = (file) => folders.map((folder) => join(folder, file)).find(existsSync);
  const [inputs, output] = ['inputs.safetensors', 'output.npy'].map((x) => join(folders[0], x));
  return {
    spawn() {
      let threads, child, lines;
      async function reply() {
        const { value, done } = await lines.next();
        if (done) throw new Error('the runner failed');
        return JSON.parse(value);
      }
      const commands = {
        start: (_, count) => void (threads = count),
        async prepare(name) {
          const workload = await openWorkload(name, (file) => readFile(locate(file)));
          const tensors = mapValues(workload.inputs(), (value) => toTensor(fl, value));
          await fl.saveSafetensors(inputs, tensors);
          child = spawn(runner, [locate(workload.file), inputs, output, threads], {
            stdio: ['pipe', 'pipe', 'inherit'],
          });
          lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
          const first = await reply();
          return { first, sample: sampleOf((await fl.loadNpy(output)).data(), workload.summarise) };
        },
        measure(duration) {
          child.stdin.write(`${duration}\n`);
          return reply();
        },
      };
      return { send: (name, ...args) => commands[name](...args), close: () => child?.kill() };
    },
  };
}

export async function benchmarkNative(wasmHost, workloads, { threadCounts, folders }) {
  // onnxruntime-node comes with Transformers.js.
  await installTransformersPeer();
  const host = runnerHost(await buildRunner(), folders);
  await fl.init({ threads: 1 });
  console.log(`\nNative, beside the wasm in ${wasmHost.name}. Times in ms.`);
  printHeader('Work', 'Threads', 'Native', 'Wasm', 'ORT native', 'Over wasm', 'Over ORT');
  for (const threads of threadCounts) {
    const rivals = ['fourlane', 'ortNode'].map((name) => ({ host: wasmHost, name, threads }));
    await withEntrants(rivals, async (contestants) => {
      for (const { name, tolerance } of workloads) {
        const results = await withEntrants([{ host, threads }], (ours) =>
          race([...ours, ...contestants], ['prepare', name], MODERATE, tolerance),
        );
        const times = results.map(({ time }) => time);
        const gains = times.slice(1).map((time) => (time / times[0]).toFixed(2));
        printRow(name, String(threads), ...times.map(figure), ...gains);
        record('native', name, `ms, ${threads}`, figure(times[0]));
        record('native', name, `Over wasm, ${threads}`, gains[0]);
        record('native', name, `Over ORT, ${threads}`, gains[1]);
      }
    });
  }
}
