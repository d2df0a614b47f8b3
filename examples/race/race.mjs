import { wrap } from 'comlink';

import { difference, makeInputs } from './values.mjs';

/** @import { Remote } from 'comlink' */
/** @import { Contestant, Values } from './contestant.mjs' */

/** Outputs within this share of each other agree, and from the second on they are unrelated. */
const [AGREEING, UNRELATED] = [1e-3, 0.5];
const ROUNDS = 6;
const WARM_UP_MS = 1000;
const TURN_MS = 300;
/** Long enough for the other engine's threads to stop spinning. */
const REST_MS = 100;

const ENGINES = {
  Fourlane: () => new Worker(new URL('./fourlane-worker.mjs', import.meta.url), { type: 'module' }),
  'onnxruntime-web': () =>
    new Worker(new URL('./ort-worker.mjs', import.meta.url), { type: 'module' }),
};

/**
 * Starts an engine in a worker that lives until `signal` aborts.
 * @param {keyof typeof ENGINES} name
 * @param {AbortSignal} signal
 */
function enter(name, signal) {
  signal.throwIfAborted();
  const worker = ENGINES[name]();
  /** @type {Remote<Contestant>} */
  const contestant = wrap(worker);
  /** @type {Promise<never>} A worker that has ended answers no call. */
  const ended = new Promise((_, reject) => {
    worker.addEventListener('error', () => {
      reject(new Error('its worker failed'));
    });
    signal.addEventListener('abort', () => {
      worker.terminate();
      reject(new Error('it was stopped'));
    });
  });
  ended.catch(() => undefined);
  /**
   * @template T
   * @param {(contestant: Remote<Contestant>) => Promise<T>} call
   */
  return async (call) => {
    try {
      await new Promise((resolve) => setTimeout(resolve, REST_MS));
      return await Promise.race([call(contestant), ended]);
    } catch (cause) {
      signal.throwIfAborted();
      throw new Error(`${name}: ${cause instanceof Error ? cause.message : String(cause)}`, {
        cause,
      });
    }
  };
}

/**
 * Times both engines on one model. Their workers live until `signal` aborts.
 * @param {Uint8Array} model
 * @param {{ threads: number, signal: AbortSignal, onStage: (text: string) => void }} options
 */
export async function race(model, { threads, signal, onStage }) {
  const lanes = [];
  /** @type {Values | undefined} */
  let inputs;
  for (const name of /** @type {const} */ (['Fourlane', 'onnxruntime-web'])) {
    onStage(`Starting ${name}…`);
    const ask = enter(name, signal);
    const loaded = await ask((engine) => engine.load(model, threads));
    if (loaded.threads !== threads)
      throw new Error(
        `${name} started ${loaded.threads} of ${threads} threads, so there is no race.`,
      );
    const shared = (inputs ??= makeInputs(loaded.inputs));
    /** @param {number} duration */
    const run = (duration) => ask((engine) => engine.run(shared, duration));
    lanes.push({ name, loaded, run, first: await run(0), times: /** @type {number[]} */ ([]) });
  }

  const gap = difference(lanes[0].first.outputs, lanes[1].first.outputs);
  if (!(gap < UNRELATED))
    throw new Error(
      `The outputs disagree (relative difference ${gap.toPrecision(2)}), so there is no race.`,
    );

  onStage('Warming up…');
  for (const { run } of lanes) await run(WARM_UP_MS);
  for (let round = 1; round <= ROUNDS; round++) {
    onStage(`Round ${round} of ${ROUNDS}…`);
    for (const { run, times } of round % 2 ? lanes : lanes.toReversed())
      for (const time of (await run(TURN_MS)).times) times.push(time);
  }

  const results = lanes.map(({ name, loaded, first, times }) => {
    const sorted = Float64Array.from(times).sort();
    const last = sorted.length - 1;
    return {
      name,
      edition: loaded.edition,
      runs: sorted.length,
      load: loaded.time,
      first: first.times[0],
      fastest: sorted[0],
      median: (sorted[Math.floor(last / 2)] + sorted[Math.ceil(last / 2)]) / 2,
      slowest: sorted[last],
    };
  });
  return { inputs: inputs ?? {}, difference: gap, results };
}

/**
 * Names the winner, whichever it is.
 * @param {{ name: string, median: number }[]} results
 */
export function verdict(results) {
  const [winner, loser] = results.toSorted((a, b) => a.median - b.median);
  // A browser's clock ticks in steps of up to 0.1 ms.
  if (winner.median < 0.2) return 'This model runs too quickly for the browser’s clock to judge.';
  const ratio = loser.median / winner.median;
  return ratio < 1.05
    ? 'It is a tie, within 5%.'
    : `${winner.name} is ${ratio.toFixed(2)} times as fast as ${loser.name} here.`;
}

/** @param {number} gap What `race` gave as the difference. */
export function describeAgreement(gap) {
  return gap <= AGREEING
    ? `The outputs agree, to ${gap.toExponential(1)} of their size.`
    : `The outputs differ by ${(100 * gap).toPrecision(2)}%. That is usual for an 8-bit model, in which one rounding changes the next. For a float model, do not trust this race.`;
}
