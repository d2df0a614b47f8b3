import * as fl from 'fourlane';

import { type Arguments, type Command, UsageError } from './command.js';
import {
  CONTEXT_OPTION,
  isGguf,
  loadGguf,
  loadOnnx,
  MODEL_OPTIONS,
  SIZE_OPTION,
} from './loading.js';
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

async function benchGguf(args: Arguments, count: number | undefined): Promise<void> {
  if (args.operands.length > 1) throw new UsageError('a language model takes no INPUT');
  const [promptTokens = 128, tokens = 64] = [args.whole('prompt-tokens'), args.whole('tokens', 2)];
  const model = await loadGguf(args);
  const { contextLength, vocabularySize } = model.info;
  if (promptTokens + tokens > contextLength)
    throw new UsageError(
      `--prompt-tokens and --tokens add up to more than the context of ${contextLength}`,
    );
  const ids = Array.from({ length: promptTokens }, (_, i) => (i * 7919) % vocabularySize);
  const generate = async (maxTokens: number): Promise<void> => {
    const stream = model.generate(ids, { maxTokens, temperature: 0, ignoreEos: true });
    while (!(await stream.next()).done);
  };
  // The second call finds the prompt in the cache, so each of its tokens costs one step.
  const once = async (): Promise<[number, number]> => {
    model.reset();
    return [await timed(() => generate(1)), await timed(() => generate(tokens))];
  };
  await once();
  const times = await repeat(once, count, MEASURE_MS);

  const [prompt, generation] = [promptTokens, tokens].map(
    (amount, at) =>
      (1000 * amount) /
      quantile(
        times.map((pair) => pair[at]),
        0.5,
      ),
  );
  const { build, threads } = fl.info();
  const tokensPerSecond = { prompt, generation };
  report(args, { build, threads, promptTokens, tokens, runs: times.length, tokensPerSecond }, () =>
    table([
      ['build', build],
      ['threads', String(threads)],
      ['runs', String(times.length)],
      ['prompt', `${prompt.toFixed(1)} tokens/s over ${promptTokens}`],
      ['generation', `${generation.toFixed(1)} tokens/s over ${tokens}`],
    ]),
  );
}

export const bench: Command = {
  summary: 'Time an ONNX or GGUF model',
  operands: 'MODEL [INPUT...]',
  operandCount: [1, Infinity],
  details: `Inputs that are not given are made up, with 1 for any open size.\n${INPUT_DETAILS}`,
  options: {
    runs: { value: 'N', help: 'How many runs to time (default: as many as fit in 2 s)' },
    ...SIZE_OPTION,
    'prompt-tokens': { value: 'N', help: "The length of a language model's prompt (default: 128)" },
    tokens: { value: 'N', help: 'How many tokens it generates (default: 64)' },
    ...CONTEXT_OPTION,
    ...MODEL_OPTIONS,
  },

  run: async (args) => ((await isGguf(args)) ? benchGguf : benchOnnx)(args, args.whole('runs')),
};
