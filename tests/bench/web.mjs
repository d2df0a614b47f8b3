// What an app feels besides speed: start-up, stalls, cancelling, idle work and memory.

import { readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

import { FILES } from '../models/files.cjs';
import { serve } from '../support/browser.cjs';
import { model } from '../support/onnx.cjs';
import { random, relativeError } from '../support/values.cjs';
import { figure, median, printHeader, printRow, ratio } from './race.mjs';
import { record } from './report.mjs';
import { TINY } from './web-probes.cjs';

const STARTS = 7;
/** MiniLM's table of embeddings. */
const LARGEST_TENSOR_BYTES = 30522 * 384 * 4;
/** Linux counts a process's time in these. */
const TICK_MS = 10;

const megabytes = (bytes) => `${Math.round(bytes / 1e6)} MB`;
const milliseconds = (time) => `${Math.round(time)} ms`;

/** Prints a row of the table of an app, and records it. */
function note(host, row, text) {
  printRow(row.padEnd(62), text);
  record('app', row, host.label, text);
}

async function residentBytes(pid, field = 'VmRSS') {
  const status = await readFile(`/proc/${pid}/status`, 'utf8');
  return 1024 * Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)[1]);
}

async function processorTime(pid) {
  const fields = (await readFile(`/proc/${pid}/stat`, 'utf8')).split(') ').at(-1).split(' ');
  return TICK_MS * (Number(fields[11]) + Number(fields[12]));
}

async function inFreshProcess(host, use) {
  const contestant = await host.spawn();
  try {
    return await use(contestant);
  } finally {
    await contestant.close();
  }
}

async function timeStarts(host) {
  const entries = [
    ['onnxruntime-web', 'ort'],
    ['without the worker', 'fourlane', { worker: false }],
    ['in the worker', 'fourlane', { worker: true }],
  ].map(([title, ...message]) => ({ title, message, times: [] }));
  let expected;
  for (let round = 0; round < STARTS; round++) {
    for (const { title, message, times } of entries) {
      const { time, sample } = await inFreshProcess(host, async ({ send }) => {
        // The process, and the one before it, must have settled.
        await sleep(400);
        return send('firstResult', ...message);
      });
      if (!(relativeError(sample, (expected ??= sample)) < 1e-5))
        throw new Error(`${title}: the outputs differ`);
      times.push(time);
    }
  }
  const [peer, ...ours] = entries.map(({ title, times }) => ({ title, time: median(times) }));
  for (const { title, time } of ours) {
    const gain = `${ratio(peer.time / time)} ${peer.title}`;
    note(host, `Import to a tiny model's first result, ${title}`, `${figure(time)} ms, ${gain}`);
  }
}

/** Gives the longest stall, and the most memory that the load added. */
async function measureLoad({ send, findPid }, url, cache) {
  if (cache === 'warm') await send('fillCache', url);
  await send('warmUp');
  const pid = await findPid();
  await writeFile(`/proc/${pid}/clear_refs`, '5'); // Resets the peak.
  const before = await residentBytes(pid);
  const stall = await send('loadMiniLm', url, cache !== 'off');
  return { stall, pid, before, peak: (await residentBytes(pid, 'VmHWM')) - before };
}

async function measureLife(host, contestant, url) {
  const { send } = contestant;
  const { pid, before } = await measureLoad(contestant, url, 'off');
  note(host, 'Longest stall in a run', milliseconds(await send('runMiniLm')));
  note(host, 'From an abort to the next result', milliseconds(await send('cancel')));
  await sleep(2000);
  const busy = await processorTime(pid);
  await sleep(2000);
  note(host, 'CPU time in 2 s of idling', milliseconds((await processorTime(pid)) - busy));
  note(
    host,
    'Memory added by the load and the runs',
    megabytes((await residentBytes(pid)) - before),
  );
  await send('dispose');
  // Chromium takes up to 2 s to end a thread that is asleep in wasm.
  await sleep(5000);
  note(host, 'Memory left after `dispose`', megabytes((await residentBytes(pid)) - before));
}

/** The first folder is for scratch files, and the second holds the models. */
export async function benchmarkWeb(host, folders) {
  const layer = (g, x) => g.Relu(g.MatMul(x, random([16, 16])), { name: 'y' });
  await writeFile(join(folders[0], TINY.file), model(TINY.inputs, layer));
  printHeader(`${host.name}, default threads`.padEnd(62), 'Measured');
  await timeStarts(host);
  if (process.platform !== 'linux') return console.log('\nThe rest needs Linux, for its /proc.');

  const server = await serve(folders, {
    headers: { 'Access-Control-Allow-Origin': '*', 'Last-Modified': new Date(0).toUTCString() },
  });
  const url = server.url + FILES.miniLm;
  const { size } = await stat(join(folders[1], FILES.miniLm));
  const loads = [
    ...(host.name.startsWith('Node') ? [['a file', null, 'off']] : []),
    ['the network', url, 'off'],
    ['the network, into the cache', url, 'cold'],
    ['the cache', url, 'warm'],
  ];
  try {
    note(host, 'Peak memory allowed for a load', megabytes(1.2 * size + LARGEST_TENSOR_BYTES));
    for (const [title, ...how] of loads) {
      const { stall, peak } = await inFreshProcess(host, (one) => measureLoad(one, ...how));
      if (peak < size / 2) throw new Error('the wrong process was measured: is the machine busy?');
      note(
        host,
        `Peak memory and longest stall, from ${title}`,
        `${megabytes(peak)}, ${milliseconds(stall)}`,
      );
    }
    return await inFreshProcess(host, (one) => measureLife(host, one, url));
  } finally {
    await server.close();
  }
}
