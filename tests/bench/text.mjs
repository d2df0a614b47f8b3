// Language models, beside two releases of wllama in a browser, and beside native llama.cpp.

import { setTimeout as sleep } from 'node:timers/promises';

import { WEIGHT_FORMATS } from '../support/weight-formats.cjs';
import {
  figure,
  median,
  MODERATE,
  printHeader,
  printRow,
  ratio,
  withContestants,
} from './race.mjs';
import { record } from './report.mjs';
import { billion, installPeers, smolLm } from './text-files.mjs';

const ROWS = [
  ...Object.entries(WEIGHT_FORMATS).map(([type, { length }]) => ({
    name: `${length === 256 ? '135M widened' : '135M'} ${type.toUpperCase()}`,
    file: () => smolLm(type),
  })),
  { name: '1.1B Q4_K', file: billion },
  { name: '135M Q4_0, 2,000 tokens', file: () => smolLm('q4_0'), promptLength: 2000 },
];
const WLLAMAS = { wllama2: '2.4', wllama3: '3.13' };
const PROMPT = 128;
const GENERATED = 17;
/** In milliseconds. A contestant that has used this much of a row takes no more turns. */
const ALLOWANCE = 3000;

/** Text of so many tokens, in each model's vocabulary. */
const promptOf = (length) =>
  Array.from({ length }, (_, i) => ['Hello', ' the', ' a', ' t'][i && 1 + (i % 3)]).join('');

/**
 * Our likeliest token must be about as likely to one of the peers. Their rounding of activations
 * can make them differ twofold among themselves; tests/js and tests/models have the strict checks.
 */
async function compare(name, entries) {
  const predictions = [];
  for (const { send } of entries)
    predictions.push(await send('predict', 'The capital of France is'));
  const [[[id, ours]], ...others] = predictions;
  const theirs = others.map((prediction) => new Map(prediction).get(id) ?? 0);
  if (theirs.length > 0 && !theirs.some((p) => Math.abs(Math.log(p / ours)) < 0.5))
    throw new Error(
      `${name}: token ${id} has probability ${ours}, but ${theirs.join(' and ')} in the peers`,
    );
}

/** A row takes wllama up to minutes, so a release that loses a short trial clearly is left out. */
async function withoutSlowerWllama(entries) {
  const trials = new Map();
  for (const entry of entries.filter(({ peer }) => peer in WLLAMAS))
    trials.set(entry, await entry.send('complete', promptOf(6), 3));
  const loses = (trial, other) =>
    trial.prompt > 1.2 * other.prompt && trial.token > 1.2 * other.token;
  return entries.filter(
    (entry) =>
      !trials.has(entry) || ![...trials.values()].some((other) => loses(trials.get(entry), other)),
  );
}

/** Gives each contestant's median rates, in tokens a second. */
async function rates(entries, promptLength) {
  const runs = entries.map(() => []);
  const spent = (list) => list.reduce((sum, run) => sum + run.prompt + GENERATED * run.token, 0);
  for (let round = 0; round < 5; round++) {
    for (const [index, { send }] of entries.entries()) {
      if (spent(runs[index]) > ALLOWANCE) continue;
      await sleep(MODERATE.pause);
      runs[index].push(await send('complete', promptOf(promptLength), GENERATED));
    }
  }
  return entries.map(({ peer }, index) => ({
    peer,
    generation: 1e3 / median(runs[index].map(({ token }) => token)),
    prompt: (1e3 * promptLength) / median(runs[index].map(({ prompt }) => prompt)),
  }));
}

function cells([ours, ...peers], work) {
  const [wllama] = peers.filter(({ peer }) => peer in WLLAMAS).sort((a, b) => b[work] - a[work]);
  const native = peers.find(({ peer }) => peer === 'native');
  return [
    figure(ours[work]),
    wllama ? `${figure(wllama[work])} (${WLLAMAS[wllama.peer]})` : '',
    wllama ? ratio(ours[work] / wllama[work]) : '',
    native ? figure(native[work]) : '',
  ];
}

async function raceRows(entries, rows, host, threads) {
  const others = ['wllama', 'Speed-up', 'Native'];
  printHeader('Tokens a second', 'Generation', ...others, 'Prompt', ...others);
  for (const { name, file, promptLength = PROMPT } of rows) {
    const path = await file();
    for (const { send } of entries) await send('loadLanguageModel', path, promptLength + 48);
    await compare(name, entries);
    // A short trial says nothing of attention over a long prompt.
    const racing = promptLength > PROMPT ? entries : await withoutSlowerWllama(entries);
    const results = await rates(racing, promptLength);
    const [generation, prompt] = [cells(results, 'generation'), cells(results, 'prompt')];
    printRow(name, ...generation, ...prompt);
    for (const [table, [rate, , gain, native]] of Object.entries({ generation, prompt })) {
      if (gain === '') continue;
      record(table, name, `Tokens/s, ${threads}`, rate);
      record(table, name, `${host.label}, ${threads}`, gain.slice(0, -1));
      if (native !== '') record(table, name, `Native, ${threads}`, native);
    }
  }
}

/** wllama runs only in a browser, and native llama.cpp only in `nativeHost`. */
export async function benchmarkText(host, nativeHost, { isWanted, peers, threadCounts }) {
  const rows = ROWS.filter(({ name }) => isWanted(name));
  if (rows.length === 0) return;
  await installPeers();
  const names = [
    'fourlane',
    ...peers.filter((peer) => peer === 'native' || (host.isBrowser && peer in WLLAMAS)),
  ];
  const hosts = { spawn: (name) => (name === 'native' ? nativeHost : host).spawn() };
  for (const threads of threadCounts) {
    await withContestants(hosts, names, threads, (contestants, { build }) => {
      console.log(
        `\n${host.name}, ${build}, threads: ${threads}. Generation follows a prompt of ${PROMPT} tokens.`,
      );
      return raceRows(
        contestants.map(({ send }, index) => ({ send, peer: names[index] })),
        rows,
        host,
        threads,
      );
    });
  }
}
