// Turns a model's generation settings, and a call's options, into those of the engine's search.

import { FourlaneError, invalid } from '../shared/engine-side.js';

export interface SearchOptions {
  /** How many translations of a sentence are followed at once. The default is the model's own, or 1. */
  beams?: number;
  /** A translation scores its log-probability, divided by its length to this power. */
  lengthPenalty?: number;
  /** The most tokens in the translation of one sentence. The default is several times its own. */
  maxTokens?: number;
  /** Goes before each sentence: `'translate English to German: '` for T5, `'>>fra<<'` for OPUS-MT. */
  prefix?: string;
}

/** What is used of config.json and generation_config.json. Transformers writes null for "not set". */
export interface ModelSettings {
  model_type?: string;
  prefix?: string;
  task_specific_params?: Record<string, { prefix?: string }>;
  max_position_embeddings?: number;
  decoder_start_token_id?: number;
  bos_token_id?: number;
  eos_token_id?: number | number[];
  forced_bos_token_id?: number;
  forced_eos_token_id?: number | number[];
  bad_words_ids?: number[][];
  suppress_tokens?: number[];
  num_beams?: number;
  length_penalty?: number;
  early_stopping?: boolean | 'never';
  min_length?: number;
  min_new_tokens?: number;
  no_repeat_ngram_size?: number;
  repetition_penalty?: number;
  renormalize_logits?: boolean;
}

const MAX_BEAMS = 64;
/** For models with relative positions, which have no limit but are trained on no more. */
const USUAL_POSITIONS = 512;

export function parseJson(text: string, file: string): object {
  try {
    const value: unknown = JSON.parse(text);
    if (typeof value === 'object' && value !== null) return value;
  } catch (cause) {
    throw new FourlaneError('invalid_model', `${file} is not JSON: ${String(cause)}`, { cause });
  }
  throw new FourlaneError('invalid_model', `${file} does not hold an object`);
}

export function readSettings(config: string, generationConfig: string): ModelSettings {
  const entries = [
    ...Object.entries(parseJson(config, 'config.json')),
    ...Object.entries(parseJson(generationConfig, 'generation_config.json')),
  ];
  const settings: ModelSettings = Object.fromEntries(entries.filter(([, value]) => value !== null));
  settings.decoder_start_token_id ??= settings.bos_token_id;
  for (const key of ['decoder_start_token_id', 'eos_token_id'] as const) {
    if (settings[key] === undefined)
      throw new FourlaneError(
        'invalid_model',
        `not a translation model: its settings have no ${key}`,
      );
  }
  return settings;
}

export function positionsOf(settings: ModelSettings): number {
  return settings.max_position_embeddings ?? USUAL_POSITIONS;
}

export function checkOptions(user: string, options: SearchOptions & { count?: number }): void {
  const require = (name: keyof typeof options, holds: boolean, rule: string): void => {
    const value = options[name];
    if (value === undefined || holds) return;
    throw invalid(user, `${name} must be ${rule}, not ${value}`);
  };
  const { beams = 0, count = 0, maxTokens = 0, lengthPenalty = NaN, prefix } = options;
  const isUpTo = (value: number, most: number): boolean =>
    Number.isInteger(value) && value >= 1 && value <= most;
  require('beams', isUpTo(beams, MAX_BEAMS), `a whole number from 1 to ${MAX_BEAMS}`);
  require('count', isUpTo(
    count,
    beams || MAX_BEAMS,
  ), `a whole number from 1 to ${beams || MAX_BEAMS}`);
  require('maxTokens', isUpTo(maxTokens, Infinity), 'a whole number above 0');
  require('lengthPenalty', Number.isFinite(lengthPenalty), 'a finite number');
  require('prefix', typeof prefix === 'string', 'a string');
}

/** The arguments of the engine's `startTranslation`. */
export function searchRequest(
  settings: ModelSettings,
  options: SearchOptions,
  sources: number[][],
): [request: string, lengthPenalty: number, repetitionPenalty: number] {
  const endTokens = [settings.eos_token_id ?? []].flat();
  const isEnd = (run: number[]): boolean => run.length === 1 && endTokens.includes(run[0]);
  const request = {
    sentences: sources.map((source) => ({
      source,
      // Only a model that is stuck in a loop writes this much.
      maxTokens: Math.min(
        options.maxTokens ?? 4 * source.length + 32,
        settings.max_position_embeddings ?? 2 ** 31 - 1,
      ),
    })),
    beams: options.beams ?? settings.num_beams ?? 1,
    stopping: [false, true, 'never'].indexOf(settings.early_stopping ?? false),
    startToken: settings.decoder_start_token_id,
    endTokens,
    forcedFirst: settings.forced_bos_token_id,
    forcedLast: [settings.forced_eos_token_id].flat()[0],
    banned: [
      ...(settings.bad_words_ids ?? []).filter((run) => !isEnd(run)),
      ...(settings.suppress_tokens ?? []).map((token) => [token]),
    ],
    // `min_length` counts the start token.
    minTokens: settings.min_new_tokens ?? Math.max((settings.min_length ?? 0) - 1, 0),
    uniqueRun: settings.no_repeat_ngram_size,
    renormalizes: Number(settings.renormalize_logits === true),
  };
  return [
    JSON.stringify(request),
    options.lengthPenalty ?? settings.length_penalty ?? 1,
    settings.repetition_penalty ?? 1,
  ];
}
