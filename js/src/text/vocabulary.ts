// The tokens of a GGUF file, and what its other keys say about them.

import { FourlaneError } from '../shared/engine-side.js';

export type Metadata = Readonly<Record<string, unknown>>;

/** The values of `tokenizer.ggml.token_type`. */
export const TokenType = { normal: 1, unknown: 2, control: 3, added: 4, unused: 5, byte: 6 };

/** Tokens that end a reply, although many files name only one of theirs as the end. */
const ENDINGS = new Set([
  '<|endoftext|>',
  '<|end_of_text|>',
  '<|im_end|>',
  '<|eot_id|>',
  '<|eom_id|>',
  '<|end|>',
  '<end_of_turn>',
  '<EOT>',
  '<｜end▁of▁sentence｜>',
]);

/** These do too, but some vocabularies have them as ordinary words. */
const AMBIGUOUS_ENDINGS = new Set(['</s>', '<eos>']);

/** Older converters gave such tokens the type of ordinary added words. */
const LOOKS_LIKE_CONTROL = /^<([|｜].+[|｜]|start_of_turn)>$/;

interface Kinds {
  string: string;
  number: number;
  boolean: boolean;
}

export function invalidTokenizer(problem: string): FourlaneError {
  return new FourlaneError('invalid_model', `tokenizer: ${problem}`);
}

export class Vocabulary {
  readonly tokens: readonly string[];
  readonly types: readonly number[];

  constructor(private readonly metadata: Metadata) {
    this.tokens = this.list('tokens', 'string') ?? [];
    const types = this.perToken('token_type');
    this.types = this.tokens.map((token, id) => {
      const type = types?.[id] ?? TokenType.normal;
      const isMistyped = type === TokenType.added && LOOKS_LIKE_CONTROL.test(token);
      const isControl = isMistyped || type === TokenType.unknown || ENDINGS.has(token);
      return isControl ? TokenType.control : type;
    });
  }

  /** The value of `tokenizer.ggml.<name>`. */
  setting<Kind extends keyof Kinds>(name: string, kind: Kind): Kinds[Kind] | undefined {
    const value = this.metadata[`tokenizer.ggml.${name}`];
    if (value === undefined || typeof value === kind) return value as Kinds[Kind] | undefined;
    throw invalidTokenizer(`tokenizer.ggml.${name} must be a ${kind}`);
  }

  list<Kind extends keyof Kinds>(name: string, kind: Kind): Kinds[Kind][] | undefined {
    const list = this.metadata[`tokenizer.ggml.${name}`];
    if (list === undefined || (Array.isArray(list) && list.every((item) => typeof item === kind)))
      return list as Kinds[Kind][] | undefined;
    throw invalidTokenizer(`tokenizer.ggml.${name} must be a list of ${kind}s`);
  }

  perToken(name: string): number[] | undefined {
    const list = this.list(name, 'number');
    if (list === undefined || list.length >= this.tokens.length) return list;
    throw invalidTokenizer(
      `tokenizer.ggml.${name} has ${list.length} entries for ${this.tokens.length} tokens`,
    );
  }

  /** The token that the file names for a role such as `bos`, if it has such a token. */
  special(role: string, fallback?: number): number | undefined {
    const id = this.setting(`${role}_token_id`, 'number') ?? fallback;
    return id !== undefined && id in this.tokens ? id : undefined;
  }

  /** Ids by text, for the tokens that `accepts`. */
  index(accepts: (type: number, token: string) => boolean): Map<string, number> {
    const ids = new Map<string, number>();
    this.tokens.forEach((token, id) => {
      if (token !== '' && accepts(this.types[id], token)) ids.set(token, id);
    });
    return ids;
  }

  /** The tokens that end a reply, besides the file's end of sequence. */
  endings(): (number | undefined)[] {
    const byName = this.index(
      (type, token) =>
        type === TokenType.control && (ENDINGS.has(token) || AMBIGUOUS_ENDINGS.has(token)),
    );
    return [this.special('eot'), this.special('eom'), ...byName.values()];
  }
}
