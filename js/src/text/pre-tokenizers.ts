// How byte-level vocabularies cut text into words. A file only names its way, in `tokenizer.ggml.pre`.

import { FourlaneError } from '../shared/engine-side.js';

export interface PreTokenizer {
  /** Each cuts the pieces of the one before. Text between matches makes pieces too. */
  patterns: RegExp[];
  /** A word that is a token is taken whole, whatever the merges say. */
  takesWholeWords?: true;
  /** Whether a text begins with BOS, where the file does not say. */
  addsBos?: true;
}

/** Joins alternatives. JavaScript's `\s` is not Unicode's white space, which the models used. */
function anyOf(...alternatives: RegExp[]): RegExp {
  const source = alternatives
    .map((alternative) => alternative.source)
    .join('|')
    .replaceAll('\\s', '\\p{White_Space}')
    .replaceAll('\\S', '\\P{White_Space}');
  return new RegExp(`(${source})`, 'u');
}

const CONTRACTION = /'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])/u;
const WORD = /[^\r\n\p{L}\p{N}]?\p{L}+/u;
const DIGIT = /\p{N}/u;
const THREE_DIGITS = /\p{N}{1,3}/u;
const SYMBOLS = / ?[^\s\p{L}\p{N}]+[\r\n]*/u;
const SYMBOLS_AND_SLASHES = / ?[^\s\p{L}\p{N}]+[\r\n/]*/u;
const SPACE = /\s*[\r\n]+|\s+(?!\S)|\s+/u;
const GPT2 = anyOf(/'(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+/u);

/** A word that ends where lower case turns to upper case. */
function casedWord(ending = ''): RegExp {
  const upper = /[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]/u.source;
  const lower = /[\p{Ll}\p{Lm}\p{Lo}\p{M}]/u.source;
  const lead = /[^\r\n\p{L}\p{N}]?/u.source;
  return new RegExp(`${lead}(?:${upper}*${lower}+|${upper}+${lower}*)${ending}`, 'u');
}

const LLAMA3 = anyOf(CONTRACTION, WORD, THREE_DIGITS, SYMBOLS, SPACE);

const TABLE: Record<string, PreTokenizer> = {
  default: { patterns: [anyOf(/[\p{P}$+<=>^~|]+/u), GPT2, anyOf(/\p{N}+/u), anyOf(/\d{3}/u)] },
  'gpt-2 phi-2 mpt olmo': { patterns: [GPT2] },
  'smollm starcoder refact command-r codeshell exaone minerva-7b': {
    patterns: [anyOf(DIGIT), GPT2],
  },
  'llama3 llama-v3 llama-bpe falcon3': { patterns: [LLAMA3], takesWholeWords: true, addsBos: true },
  'dbrx smaug-bpe': { patterns: [LLAMA3] },
  'qwen2 deepseek-r1-qwen stablelm2 megrez': {
    patterns: [anyOf(CONTRACTION, WORD, DIGIT, SYMBOLS, SPACE)],
  },
  tekken: {
    patterns: [anyOf(casedWord(), DIGIT, SYMBOLS_AND_SLASHES, SPACE)],
    takesWholeWords: true,
    addsBos: true,
  },
  'gpt-4o': {
    patterns: [
      anyOf(casedWord(`(?:${CONTRACTION.source})?`), THREE_DIGITS, SYMBOLS_AND_SLASHES, SPACE),
    ],
  },
  'deepseek-coder': {
    patterns: [
      /[\r\n]/u,
      /\s?\p{L}+/u,
      /\s?\p{P}+/u,
      /(?:(?!\s)[\u0800-\u9fa5\uac00-\ud7ff])+/u,
      DIGIT,
    ].map((pattern) => anyOf(pattern)),
  },
};

export function findPreTokenizer(name: string): PreTokenizer {
  const found = Object.entries(TABLE).find(([names]) => names.split(' ').includes(name));
  if (found !== undefined) return found[1];
  const known = Object.keys(TABLE).join(' ').replaceAll(' ', ', ');
  throw new FourlaneError(
    'unsupported',
    `tokenizer: the pre-tokenizer "${name}" is not supported; these are: ${known}`,
  );
}

export function splitWords({ patterns }: PreTokenizer, text: string): string[] {
  return patterns.reduce(
    (pieces, pattern) => pieces.flatMap((piece) => piece.split(pattern).filter(Boolean)),
    [text],
  );
}
