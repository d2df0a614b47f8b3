// Eager ops and training steps, beside TF.js's wasm backend and jax-js, on one thread.

import { EAGER_CASES, OPS } from './eager-cases.cjs';
import { recordSuite } from './op-summary.mjs';
import {
  BRIEF,
  figure,
  geometricMean,
  printHeader,
  printRow,
  race,
  ratio,
  THOROUGH,
  withContestants,
} from './race.mjs';
import { recordGain } from './report.mjs';

const FLOOR = 0.9;

const speedUp = ([ours, ...peers]) => Math.min(...peers.map(({ time }) => time)) / ours.time;
const columnOf = ({ size, strided }) => (strided ? `${size} str.` : size);

/** A brief race is easily disturbed, so a longer one decides on a loss. */
async function gainOf(contestants, index) {
  const gainIn = async (schedule) =>
    speedUp(await race(contestants, ['prepareEager', index], schedule));
  const gain = await gainIn(BRIEF);
  return gain < FLOOR ? gainIn({ ...BRIEF, warmUp: 100, rounds: 11 }) : gain;
}

async function raceOps(host, contestants, isWanted) {
  const columns = [...new Set(EAGER_CASES.map(columnOf))];
  const results = [];
  // The first run warms up the JavaScript that all share.
  await race(contestants, ['prepareEager', 0], { ...BRIEF, warmUp: 300 });
  printHeader('Speed-up over the faster peer', ...columns);
  for (const op of Object.keys(OPS).filter(isWanted)) {
    const row = [];
    for (const [index, item] of EAGER_CASES.entries()) {
      if (item.op === op) row.push({ ...item, gain: await gainOf(contestants, index) });
    }
    printRow(op, ...row.map(({ gain }) => ratio(gain)));
    results.push(...row);
  }
  if (results.length === 0) return;
  const meanOf = (list) => ratio(geometricMean(list.map(({ gain }) => gain)));
  printRow(
    'Geometric mean',
    ...columns.map((column) => meanOf(results.filter((item) => columnOf(item) === column))),
  );
  const worst = results.reduce((a, b) => (a.gain < b.gain ? a : b));
  if (results.length === EAGER_CASES.length) {
    const sized = results.map((item) => ({
      ...item,
      size: item.strided ? `${item.size}, strided` : item.size,
    }));
    recordSuite('eager', host, sized, FLOOR);
  }
  console.log(
    `\nOver all: ${meanOf(results)}. The worst is ${worst.op}, ${columnOf(worst)}: ${ratio(worst.gain)}.`,
  );
}

export function benchmarkEager(host, isWanted) {
  return withContestants(host, ['fourlane', 'tfjs', 'jax'], 1, async (contestants, { build }) => {
    console.log(`\n${host.name}, ${build}, one thread.`);
    await raceOps(host, contestants, isWanted);
    printHeader('Times in µs', 'Fourlane', 'TF.js', 'jax-js', 'Speed-up');
    for (const [name, ...prepare] of [
      ['add of 4 elements, freed', 'prepareTiny'],
      ['MLP training step', 'prepareTraining', 'MLP'],
      ['CNN training step', 'prepareTraining', 'CNN'],
    ]) {
      if (!isWanted(name)) continue;
      const results = await race(contestants, prepare, THOROUGH, 1e-3);
      recordGain('tensors', name, host, 1, speedUp(results));
      printRow(
        name,
        ...results.map(({ time }) => (time < Infinity ? figure(time * 1e3) : '')),
        ratio(speedUp(results)),
      );
    }
  });
}
