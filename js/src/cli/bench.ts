import * as fl from 'fourlane';

import type { Arguments, Command } from './command.js';
import { loadOnnx, MODEL_OPTIONS, SIZE_OPTION } from './loading.js';
import { INPUT_DETAILS, portsOf, readOrMakeInputs, typeOf } from './tensors.js';
import { report, table } from './terminal.js';

const WARM_UP_MS = 300;
const MEASURE_MS = 2000;
const LEAST_RUNS = 3;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Calls `measure` `count` times, or else for about `milliseconds`. */
async function repeat<T>(
  measure: () => Promise<T>,
  count: number | undefined,
  milliseconds: number,
): Promise<T[]> {
  const results: T[] = [];
  const end = performance.now() + milliseconds;
  while (results.length < (count ?? LEAST_RUNS) || (!count && performance.now() < end))
    results.push(await measure());
  return results;
}

function quantile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const at = share * (sorted.length - 1);
  return sorted[Math.floor(at)] + (at % 1) * (sorted[Math.ceil(at)] - sorted[Math.floor(at)]);
}

async function benchOnnx(args: Arguments, count: number | undefined): Promise<void> {
  const model = await loadOnnx(args);
  const values = await readOrMakeInputs(args, model.inputs);
  const once = (): Promise<number> => timed(() => model.run(values).then(fl.dispose));
  const first = await once();
  for (let spent = first; spent < WARM_UP_MS;) spent += await once();
  const times = await repeat(once, count, MEASURE_MS);

  const [min, median, p90] = [0, 0.5, 0.9].map((share) => quantile(times, share));
  const milliseconds = { first, min, median, p90 };
  const [inputs, { build, threads }] = [portsOf(values), fl.info()];
  report(args, { build, threads, inputs, runs: times.length, milliseconds }, () =>
    table([
      ['build', build],
      ['threads', String(threads)],
      ...inputs.map((port) => ['input', `${port.name}: ${typeOf(port)}`]),
      ['runs', String(times.length)],
      ...Object.entries(milliseconds).map(([name, time]) => [name, `${time.toFixed(3)} ms`]),
    ]),
  );
}

export const bench: Command = {
  summary: 'Time a model',
  operands: 'MODEL [INPUT...]',
  operandCount: [1, Infinity],
  details: `Inputs that are not given are made up, with 1 for any open size.\n${INPUT_DETAILS}`,
  options: {
    runs: { value: 'N', help: 'How many runs to time (default: as many as fit in 2 s)' },
    ...SIZE_OPTION,
    ...MODEL_OPTIONS,
  },

  run: (args) => benchOnnx(args, args.whole('runs')),
};
