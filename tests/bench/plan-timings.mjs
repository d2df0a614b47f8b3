// Times the plans of the matrix product on one host. It runs in Node and on a page.

import { seeded } from '../support/values.cjs';

const BLOCKS = [384, 96, 24].map((kibibytes) => kibibytes * 1024);
const SAMPLE_NS = 1.5e6;
/** Sizes spread evenly in their logarithm, for products of 3 µs to 3 ms. */
function shapes(seed, count) {
  const next = seeded(seed);
  const between = (low, high) => Math.round(low * (high / low) ** next());
  const list = [];
  while (list.length < count) {
    const [rows, depth, columns] = [between(5, 1500), between(24, 1600), between(16, 3000)];
    const work = rows * depth * columns;
    if (work > 1.5e5 && work < 6e7) list.push([rows, depth, columns, list.length % 2 === 0]);
  }
  return list;
}

/** Each is [strip rows, panels, block bytes, threads]. With 0 panels, the model gives the width. */
function plansFor(maxRows, next) {
  const tiles = [];
  for (let rows = 2; rows <= maxRows; rows++) tiles.push([rows, 1], [rows, 2]);
  const all = tiles.flatMap((tile) =>
    BLOCKS.flatMap((block) => [1, 2].map((threads) => [...tile, block, threads])),
  );
  return next ? all.filter(() => next() < 0.3) : all;
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Times the plans in turns. After two rounds, those far behind the best drop out. */
function timePlans(host, shape, plans, rounds = 5) {
  const time = (plan, repeats) =>
    host.takeJson(host.native.timeProduct(...shape, ...plan, repeats));
  const repeats = Math.ceil(SAMPLE_NS / Math.max(time([4, 1, BLOCKS[0], 1], 8)[0], 2000));
  const results = plans.map((plan) => ({ plan, time: Infinity, times: [] }));
  for (let round = 0; round < rounds; round++) {
    const best = Math.min(...results.map((result) => result.time));
    for (const result of results) {
      if (round > 1 && result.plan[0] !== 0 && result.time > 1.6 * best) continue;
      const [nanoseconds, rows, block, threads, ...counts] = time(result.plan, repeats);
      result.times.push(nanoseconds);
      Object.assign(result, {
        time: Math.min(result.time, nanoseconds),
        counts,
        taken: [rows, block, threads],
      });
    }
  }
  return results;
}

/**
 * The least of dozens of noisy times flatters whichever plan was lucky, so the three best plans
 * race the model's pick afresh, and the median of their ratios counts.
 */
function lossOfPick(host, shape, timed, threads) {
  const finalists = timed
    .filter(({ plan }) => plan[3] <= threads)
    .sort((a, b) => a.time - b.time)
    .slice(0, 3)
    .map(({ plan }) => plan);
  const [pick, ...others] = timePlans(host, shape, [[0, 0, 0, threads], ...finalists], 21);
  const [{ loss, plan }] = others
    .map(({ plan, times }) => ({
      plan,
      loss: median(times.map((time, i) => pick.times[i] / time)) - 1,
    }))
    .sort((a, b) => b.loss - a.loss);
  return { shape, threads, time: pick.time, pick: pick.taken, best: plan, loss };
}

/** Without a seed, times a sample of the plans for the fit. With one, checks the model on its shapes. */
export async function planTimings(fl, seed) {
  const { build } = await fl.init({ threads: 2 });
  const host = await fl.internals.startEngine();
  const maxRows = build === 'relaxed' ? 6 : 5;
  // A host optimises a function only after it has run for a while.
  for (let round = 0; round < 3; round++) {
    timePlans(
      host,
      [61, 200, 204, false],
      plansFor(maxRows).filter(([, , block]) => block === BLOCKS[0]),
    );
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
  if (seed === undefined) {
    const next = seeded(3);
    return shapes(1, 96).flatMap((shape) => timePlans(host, shape, plansFor(maxRows, next)));
  }
  return shapes(seed, 20).flatMap((shape) => {
    const timed = timePlans(host, shape, plansFor(maxRows));
    return [1, 2].map((threads) => lossOfPick(host, shape, timed, threads));
  });
}
