// Times the plans of the matrix product on one host. It runs in Node and on a page.

import { seeded } from '../support/values.cjs';

const BLOCKS = [384, 96, 24].map((kibibytes) => kibibytes * 1024);
const SAMPLE_NS = 1.5e6;
const ROUNDS = 5;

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

/** Gives the least time of each plan, over rounds in which they take turns. */
function timePlans(host, shape, plans) {
  const time = (plan, repeats) =>
    host.takeJson(host.native.timeProduct(...shape, ...plan, repeats));
  const repeats = Math.ceil(SAMPLE_NS / Math.max(time([4, 1, BLOCKS[0], 1], 8)[0], 2000));
  const results = plans.map((plan) => ({ plan, time: Infinity }));
  for (let round = 0; round < ROUNDS; round++) {
    const best = Math.min(...results.map((result) => result.time));
    for (const result of results) {
      if (round > 1 && result.plan[0] !== 0 && result.time > 1.6 * best) continue;
      const [nanoseconds, rows, block, threads, ...counts] = time(result.plan, repeats);
      Object.assign(result, {
        time: Math.min(result.time, nanoseconds),
        counts,
        taken: [rows, block, threads],
      });
    }
  }
  return results;
}

/** `task` is 'fit', for a sample of the plans, or 'check', for all plans on other shapes. */
export async function planTimings(fl, task) {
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
  if (task === 'fit') {
    const next = seeded(3);
    return shapes(1, 96).flatMap((shape) => timePlans(host, shape, plansFor(maxRows, next)));
  }
  return shapes(2, 20).map((shape) => {
    const picks = [1, 2].map((threads) => [0, 0, 0, threads]);
    const [alone, threaded, ...others] = timePlans(host, shape, [...picks, ...plansFor(maxRows)]);
    const bestOn = (threads) =>
      Math.min(...others.filter(({ plan }) => plan[3] <= threads).map(({ time }) => time));
    return {
      shape,
      picks: [alone.taken, threaded.taken],
      losses: [alone.time / bestOn(1) - 1, threaded.time / bestOn(2) - 1],
    };
  });
}
