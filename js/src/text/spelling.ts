// How each kind of vocabulary spells plain text.

import { BPE, ByteLevelDecoder, ByteLevelPreTokenizer } from '@huggingface/tokenizers';

import { FourlaneError } from '../shared/engine-side.js';
import { findPreTokenizer, splitWords } from './pre-tokenizers.js';
import { invalidTokenizer, TokenType, type Vocabulary } from './vocabulary.js';

export interface Spelling {
  encode(text: string): number[];
  /** For a token that is neither a control token nor an added one. */
  bytesOf(id: number): Uint8Array;
  /** Whether a space is put before each run of text. */
  addsSpace?: boolean;
  /** What holds where the file does not say. */
  defaults: { addsBos?: boolean; bos?: number; eos?: number };
}

const SPACE_MARK = '▁';

export function utf8(text: string): Uint8Array {
  return new TextEncoder().encode(text);
}

/** No text can merge into a control token, since the model is not told of them. */
function makeModel(
  vocabulary: Vocabulary,
  settings: Partial<BPE['config']>,
  rankOf: (pair: string[], ids: ReadonlyMap<string, number>) => number | undefined,
): BPE {
  const model = new BPE({ type: 'BPE', vocab: {}, merges: [], ignore_merges: false, ...settings });
  model.tokens_to_ids = vocabulary.index((type) => type !== TokenType.control);
  // The library's own table of ranks cannot hold ties, and is slow to build for a large vocabulary.
  model.bpe_ranks.get = (pair) => rankOf(JSON.parse(pair) as string[], model.tokens_to_ids);
  return model;
}

function byteLevel(vocabulary: Vocabulary): Spelling {
  const rules = findPreTokenizer(vocabulary.setting('pre', 'string') ?? 'default');
  const merges = vocabulary.list('merges', 'string');
  if (merges === undefined) throw invalidTokenizer('tokenizer.ggml.merges is missing');
  const ranks = new Map<string, number>();
  for (let rank = merges.length; rank-- > 0;) ranks.set(merges[rank], rank);
  const settings = { ignore_merges: rules.takesWholeWords };
  const model = makeModel(vocabulary, settings, (pair) => ranks.get(pair.join(' ')));
  const escaper = new ByteLevelPreTokenizer({ type: 'ByteLevel', use_regex: false });
  const bytes = new ByteLevelDecoder({ type: 'ByteLevel' }).byte_decoder;
  return {
    encode: (text) =>
      model
        .encode(splitWords(rules, text).flatMap((word) => escaper.pre_tokenize_text(word)))
        .flatMap((token) => model.tokens_to_ids.get(token) ?? []),
    bytesOf: (id) => Uint8Array.from(vocabulary.tokens[id], (character) => bytes[character]),
    defaults: { addsBos: rules.addsBos },
  };
}

function sentencePiece(vocabulary: Vocabulary): Spelling {
  const { tokens, types } = vocabulary;
  const unknown = vocabulary.special('unknown', 0) ?? 0;
  const scores = vocabulary.perToken('scores') ?? tokens.map(() => 0);
  const ranks = new Map([...new Set(scores)].sort((a, b) => b - a).map((score, i) => [score, i]));
  // Any two pieces that make a token may merge: the best score first, and on a tie the leftmost.
  const settings = { byte_fallback: true, unk_token: tokens[unknown] };
  const model = makeModel(vocabulary, settings, (pair, ids) => {
    const id = ids.get(pair.join(''));
    return id === undefined || types[id] === TokenType.byte ? undefined : ranks.get(scores[id]);
  });
  const addsSpace = vocabulary.setting('add_space_prefix', 'boolean') ?? true;
  return {
    encode: (text) =>
      model
        .encode([(addsSpace ? ` ${text}` : text).replaceAll(' ', SPACE_MARK)])
        .map((token) => model.tokens_to_ids.get(token) ?? unknown),
    bytesOf: (id) =>
      types[id] === TokenType.byte
        ? Uint8Array.of(Number(tokens[id].slice(1, -1)))
        : utf8(tokens[id].replaceAll(SPACE_MARK, ' ')),
    addsSpace,
    defaults: { addsBos: true, bos: 1, eos: 2 },
  };
}

const IDS_ONLY: Spelling = {
  encode() {
    throw new FourlaneError('unsupported', 'the model has no tokenizer; give it token ids');
  },
  bytesOf: () => new Uint8Array(),
  defaults: {},
};

export function findSpelling(vocabulary: Vocabulary): Spelling {
  const kind = vocabulary.setting('model', 'string') ?? 'none';
  if (kind === 'none' || kind === 'no_vocab') return IDS_ONLY;
  if (kind !== 'gpt2' && kind !== 'llama') {
    throw new FourlaneError(
      'unsupported',
      `tokenizer: the kind "${kind}" is not supported; these are: gpt2, llama`,
    );
  }
  if (vocabulary.tokens.length === 0) throw invalidTokenizer('tokenizer.ggml.tokens is missing');
  return kind === 'gpt2' ? byteLevel(vocabulary) : sentencePiece(vocabulary);
}
