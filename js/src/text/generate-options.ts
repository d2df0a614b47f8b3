import { classOf, invalid, isArray } from '../shared/engine-side.js';

/** The steps apply in this order: repetition penalty, temperature, top-k, top-p, min-p. */
export interface Sampling {
  /** Above 1, it makes recent tokens less likely. The default is 1. */
  repetitionPenalty: number;
  /** How many tokens count as recent, those of the prompt included. The default is 64. */
  repetitionWindow: number;
  /** Zero always takes the likeliest token. The default is 0.7. */
  temperature: number;
  /** Keeps so many of the likeliest tokens. The default, 0, keeps all. */
  topK: number;
  /** Keeps the fewest tokens whose probabilities add up to this. The default is 1. */
  topP: number;
  /** Keeps the tokens that are at least this fraction as likely as the likeliest. The default is 0. */
  minP: number;
  /** A whole number that makes the draws repeat. The default is a random one. */
  seed: number;
}

/** Options of a language model's `generate`. */
export interface GenerateOptions extends Partial<Sampling> {
  /** By default, it goes on until the model ends its text or the context is full. */
  maxTokens?: number;
  /** Goes on past the tokens that end a text. */
  ignoreEos?: boolean;
  /** Ends at the first of these to appear, which is left out of the text. */
  stop?: string | readonly string[];
  /** Gives each token its `logProbability`. A number also asks for so many `alternatives`. */
  logProbabilities?: boolean | number;
  /**
   * Changes the logits in place before each token is chosen; -Infinity rules a token out. `ids` are
   * the tokens generated so far. The logits may not be used once it has finished.
   */
  editLogits?: (logits: Float32Array, ids: readonly number[]) => unknown;
  /** Stops the generation. The iterator rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** `GenerateOptions`, checked, and in a form that can go to the worker. */
export interface Settings extends Sampling {
  maxTokens: number;
  ignoreEos: boolean;
  stops: string[];
  /** Absent unless log-probabilities are wanted. */
  alternativeCount: number | undefined;
  editsLogits: boolean;
}

/** More than any context or vocabulary, and within the engine's integers. */
const MANY = 2 ** 24;

export function settingsOf(user: string, options: GenerateOptions): Settings {
  function number(
    name: keyof GenerateOptions,
    fallback: number,
    rule: string,
    obeys: (value: number) => boolean,
  ): number {
    const value = options[name] ?? fallback;
    if (typeof value === 'number' && obeys(value)) return value;
    const found = typeof value === 'number' ? value : classOf(value);
    throw invalid(user, `${name} must be ${rule}, not ${found}`);
  }
  const count = (name: keyof GenerateOptions, fallback: number, least = 0): number =>
    Math.min(
      number(
        name,
        fallback,
        `a whole number from ${least} on`,
        (x) => x >= least && x === Math.floor(x),
      ),
      MANY,
    );
  const fraction = (name: keyof GenerateOptions, fallback: number): number =>
    number(name, fallback, 'from 0 to 1', (x) => x >= 0 && x <= 1);

  const { stop = [], logProbabilities = false, editLogits } = options;
  const stops = typeof stop === 'string' ? [stop] : stop;
  if (!isArray(stops) || !stops.every((text) => typeof text === 'string' && text !== ''))
    throw invalid(user, 'stop must be a string or an array of strings, and none may be empty');
  if (editLogits !== undefined && typeof editLogits !== 'function')
    throw invalid(user, `editLogits must be a function, not ${classOf(editLogits)}`);
  const wanted = logProbabilities === true ? 0 : undefined;
  return {
    repetitionPenalty: number('repetitionPenalty', 1, 'above 0', (x) => x > 0 && x < Infinity),
    repetitionWindow: count('repetitionWindow', 64),
    temperature: number('temperature', 0.7, '0 or more', (x) => x >= 0 && x < Infinity),
    topK: count('topK', 0),
    topP: fraction('topP', 1),
    minP: fraction('minP', 0),
    seed: number(
      'seed',
      Math.floor(Math.random() * 2 ** 53),
      'a whole number',
      Number.isSafeInteger,
    ),
    maxTokens: count('maxTokens', Infinity, 1),
    ignoreEos: Boolean(options.ignoreEos),
    stops: [...stops],
    alternativeCount: typeof logProbabilities === 'boolean' ? wanted : count('logProbabilities', 0),
    editsLogits: editLogits !== undefined,
  };
}
