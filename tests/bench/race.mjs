// Times contestants against each other: outputs compared first, then a warm-up, then turn about.

import { setTimeout as sleep } from 'node:timers/promises';

import { relativeError } from '../support/values.cjs';

/** In milliseconds. The pause lets the last contestant's threads stop spinning. */
export const THOROUGH = { warmUp: 700, turn: 250, rounds: 7, pause: 60 };
export const MODERATE = { warmUp: 400, turn: 100, rounds: 3, pause: 40 };
/** For a race with the fastest of several peers. */
export const BRIEF = { warmUp: 30, turn: 6, rounds: 3, pause: 0, outrunAt: 2 };
/** For hundreds of short jobs, where the least time is steadier than the median. */
export const GLANCE = { warmUp: 12, turn: 2, groups: 2, rounds: 3, pause: 0, isLeast: true };

export const median = (times) => times.toSorted((a, b) => a - b)[times.length >> 1];

export const geometricMean = (numbers) =>
  Math.exp(numbers.reduce((sum, x) => sum + Math.log(x), 0) / numbers.length);

export const figure = (number) => (number >= 100 ? number.toFixed(0) : number.toPrecision(3));
export const ratio = (number) => `${number.toFixed(2)}x`;

export function printRow(name, ...cells) {
  console.log(`| ${[name.padEnd(34), ...cells.map((cell) => cell.padStart(10))].join(' | ')} |`);
}

export function printHeader(...titles) {
  console.log();
  printRow(...titles);
  printRow('-'.repeat(34), ...titles.slice(1).map(() => `${'-'.repeat(9)}:`));
}

/**
 * Gives each contestant's median time and the time of its first call. One that cannot do the work,
 * or is slow and `outrunAt` times slower than another, has an infinite time.
 */
export async function race(
  contestants,
  prepare,
  { warmUp, turn, rounds, pause, groups = 1, isLeast, outrunAt = 100 },
  tolerance = 1e-4,
) {
  const entries = [];
  for (const { send } of contestants) {
    const prepared = await send(...prepare);
    const error = prepared && relativeError(entries[0]?.sample ?? prepared.sample, prepared.sample);
    if (prepared && !(error <= tolerance))
      throw new Error(`${prepare.join(' ')}: the outputs differ by ${error} of the largest value`);
    entries.push({
      ...prepared,
      send,
      warm: prepared ? median(await send('measure', warmUp)) : Infinity,
      times: [],
    });
  }
  const fastestPeer = Math.min(...entries.slice(1).map(({ warm }) => warm));
  const racing = entries.filter(
    ({ warm }, index) => index === 0 || warm < Math.max(turn, outrunAt * fastestPeer),
  );
  for (let round = 0; round < rounds; round++) {
    for (const { send, times } of racing) {
      if (pause > 0) await sleep(pause);
      times.push(...(await send('measure', turn, groups)));
    }
  }
  return entries.map(({ first, times }) => ({
    first,
    time: isLeast ? Math.min(...times) : (median(times) ?? Infinity),
  }));
}

/** Each entrant is { host, name, threads }, and may name one of model-runtimes.cjs's ways. */
export async function withEntrants(entrants, body) {
  const contestants = await Promise.all(entrants.map(({ host, name }) => host.spawn(name)));
  const start = async ({ name, threads, way }, index) => {
    const info = await contestants[index].send('start', name, threads, way);
    if (info && info.threads !== threads)
      throw new Error(`running on ${info.threads} threads: ${info.threadsReason}`);
    return info;
  };
  try {
    const [info] = await Promise.all(entrants.map(start));
    return await body(contestants, info);
  } finally {
    await Promise.all(contestants.map(({ close }) => close()));
  }
}

export function withContestants(host, names, threads, body) {
  return withEntrants(
    names.map((name) => ({ host, name, threads })),
    body,
  );
}
