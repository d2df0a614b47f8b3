// Single ONNX operators, beside onnxruntime-web, on one thread. Times include copying the inputs in
// and the outputs out.

import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import { model } from '../support/onnx.cjs';
import { recordSuite } from './op-summary.mjs';
import { inputsOf, OPERATOR_CASES } from './operator-cases.cjs';
import {
  figure,
  geometricMean,
  GLANCE,
  printHeader,
  printRow,
  race,
  ratio,
  withContestants,
} from './race.mjs';
import { record } from './report.mjs';

const FLOOR = 1.3;
const LONGER = { ...GLANCE, warmUp: 50, rounds: 8 };
const COMPARED = ['tiny', 'odd', 'large'];
/**
 * Ten times the work leaves the cache and touches fresh pages, which can slow a plain copy fifty
 * times. Quadratic work would take a hundred times as long.
 */
const MOST_GROWTH = 70;

function modelOf({ op, attributes, gives, opset, operandsAt }, size) {
  const operands = operandsAt(size);
  const inputs = inputsOf(operands, (type) => type);
  const names = operands.map((operand, i) => (`x${i}` in inputs ? `x${i}` : operand));
  const build = (g) => [[[g[op](...names, attributes)].flat()[0], { dtype: gives }]];
  return model(inputs, build, opset);
}

async function raceOperator(contestants, folder, index, schedule = GLANCE) {
  const item = OPERATOR_CASES[index];
  const timesAt = async (size, entrants, pace = schedule) => {
    const file = `${item.op}-${index}-${size}.onnx`;
    await writeFile(join(folder, file), modelOf(item, size));
    const results = await race(
      entrants,
      ['prepareOperator', index, size, file],
      pace,
      item.tolerance,
    );
    await rm(join(folder, file));
    return results.map(({ time }) => time);
  };
  const times = [];
  for (const size of COMPARED) {
    const least = await timesAt(size, contestants);
    // A loser may only have been disturbed, so both sides get more time.
    const again = least[0] > least[1] ? await timesAt(size, contestants, LONGER) : least;
    times.push(least.map((time, i) => Math.min(time, again[i])));
  }
  const [time] = times.at(-1);
  const growthOver = async (rounds) =>
    (await timesAt('tenfold', contestants.slice(0, 1), { ...schedule, rounds }))[0] / time;
  // A few calls may all be disturbed, so a suspect gets more.
  let growth = await growthOver(2);
  if (growth > MOST_GROWTH) growth = await growthOver(20);
  const gains = times.map(([ours, theirs]) => theirs / ours);
  return { name: item.name, op: item.op, gains, worst: Math.min(...gains), time, growth };
}

function recordRows(host, rows) {
  const results = rows
    .filter(({ worst }) => worst < Infinity)
    .flatMap(({ op, gains }) => gains.map((gain, i) => ({ op, size: COMPARED[i], gain })));
  recordSuite('operators', host, results, FLOOR);
  const { op, growth } = rows.reduce((a, b) => (a.growth > b.growth ? a : b));
  const text = `${growth.toFixed(0)}x (${op})`;
  record('operators', 'Ten times the size takes, at worst', `${host.label}, 1`, text);
}

export function benchmarkOperators(host, folder, isWanted) {
  return withContestants(host, ['fourlane', 'ort'], 1, async (contestants, { build }) => {
    console.log(`\n${host.name}, ${build}, one thread. Ratios of least times, the worst first.`);
    // The first run warms up the JavaScript that all share.
    await raceOperator(contestants, folder, 0, { ...GLANCE, warmUp: 300 });
    const rows = [];
    for (const [index, { name }] of OPERATOR_CASES.entries()) {
      if (isWanted(name)) rows.push(await raceOperator(contestants, folder, index));
    }
    const printGains = (name, gains, ...rest) =>
      printRow(name, ...gains.map((gain) => (gain < Infinity ? ratio(gain) : '')), ...rest);
    printHeader('Speed-up over ORT web', ...COMPARED, 'large, µs', '10x work');
    for (const { name, gains, time, growth } of rows.toSorted((a, b) => a.worst - b.worst))
      printGains(name, gains, figure(time * 1e3), ratio(growth));
    const compared = rows.filter(({ worst }) => worst < Infinity);
    const means = COMPARED.map((_, i) => geometricMean(compared.map(({ gains }) => gains[i])));
    printGains('Geometric mean', means, '', ratio(geometricMean(rows.map(({ growth }) => growth))));
    if (rows.length === OPERATOR_CASES.length) recordRows(host, rows);
    for (const { name } of rows.filter(({ growth }) => growth > MOST_GROWTH)) {
      console.error(`${name}: ten times the work takes over ${MOST_GROWTH} times as long.`);
      process.exitCode = 1;
    }
  });
}
