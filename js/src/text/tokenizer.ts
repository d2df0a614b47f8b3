import { findSpelling, type Spelling, utf8 } from './spelling.js';
import { type Metadata, TokenType, Vocabulary } from './vocabulary.js';
import { WholeTokens } from './whole-tokens.js';

/** Options of a language model's `tokenize`. */
export interface TokenizeOptions {
  /** Whether BOS and EOS are added where the file asks for them. The default is true. */
  addSpecial?: boolean;
  /** Whether the text of a control token, such as `<|im_end|>`, becomes that token. The default is true. */
  controlTokens?: boolean;
}

/** Options of a language model's `detokenize`. */
export interface DetokenizeOptions {
  /** Whether control tokens are written out. The default is false. */
  controlTokens?: boolean;
}

/** Gives the whole characters that a token completes. Without a token, it gives what is left. */
export type TokenReader = (id?: number) => string;

/** In Phi-3, other whole tokens swallow the white space after them. Its files do not say so. */
const PHI3_KEEPS_SPACE = ['<unk>', '<s>', '<|endoftext|>'];

/** The tokenizer of a GGUF file. It gives the ids that llama.cpp does. */
export class Tokenizer {
  readonly bos: number | undefined;
  readonly eos: number | undefined;
  readonly controls: WholeTokens;
  private readonly added: WholeTokens;
  private readonly vocabulary: Vocabulary;
  private readonly spelling: Spelling;
  private readonly opening: number[];
  private readonly closing: number[];
  private readonly endings: ReadonlySet<number | undefined>;
  private readonly isPhi3: boolean;

  constructor(metadata: Metadata) {
    const vocabulary = (this.vocabulary = new Vocabulary(metadata));
    const { defaults } = (this.spelling = findSpelling(vocabulary));
    this.bos = vocabulary.special('bos', defaults.bos);
    this.eos = vocabulary.special('eos', defaults.eos);
    const addsBos = vocabulary.setting('add_bos_token', 'boolean') ?? defaults.addsBos;
    const addsEos = vocabulary.setting('add_eos_token', 'boolean');
    this.opening = addsBos && this.bos !== undefined ? [this.bos] : [];
    this.closing = addsEos && this.eos !== undefined ? [this.eos] : [];
    this.endings = new Set([this.eos, ...vocabulary.endings()]);
    this.controls = new WholeTokens(vocabulary.index((type) => type === TokenType.control));
    this.added = new WholeTokens(vocabulary.index((type) => type === TokenType.added));
    this.isPhi3 = /phi-?3/i.test(String(metadata['general.name']));
  }

  isEnding(id: number): boolean {
    return this.endings.has(id);
  }

  isControl(id: number): boolean {
    return this.vocabulary.types[id] === TokenType.control;
  }

  /** A token as the file writes it. */
  nameOf(id: number | undefined): string {
    return id === undefined ? '' : this.vocabulary.tokens[id];
  }

  tokenize(text: string, { addSpecial = true, controlTokens = true }: TokenizeOptions): number[] {
    const ids = this.encode(controlTokens ? this.controls.split(text) : [text]);
    return addSpecial ? [...this.opening, ...ids, ...this.closing] : ids;
  }

  /** For text to continue: it has one BOS if the file asks for any, and no EOS is added. */
  encodePrompt(parts: (string | number)[]): number[] {
    const ids = this.encode(parts);
    if (ids.length === 0 && this.bos !== undefined) return [this.bos];
    return ids[0] === this.bos ? ids : [...this.opening, ...ids];
  }

  detokenize(ids: readonly number[], options: DetokenizeOptions): string {
    const read = this.reader(true, options);
    return ids.map((id) => read(id)).join('') + read();
  }

  /** At the start of a text, the reader drops the space that tokenizing would have put there. */
  reader(isAtStart: boolean, { controlTokens }: DetokenizeOptions = {}): TokenReader {
    const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
    let dropsSpace = isAtStart && this.spelling.addsSpace;
    return (id) => {
      if (id === undefined) return decoder.decode();
      if (this.isControl(id)) return controlTokens ? decoder.decode() + this.nameOf(id) : '';
      const text = decoder.decode(this.bytesOf(id), { stream: true });
      if (!dropsSpace) return text;
      dropsSpace = false;
      return text.replace(/^ /, '');
    };
  }

  private bytesOf(id: number): Uint8Array {
    // A model may have more rows than its file has tokens.
    const type = this.vocabulary.types.at(id) ?? TokenType.unused;
    if (type === TokenType.unused) return new Uint8Array();
    return type === TokenType.added ? utf8(this.nameOf(id)) : this.spelling.bytesOf(id);
  }

  /** The parts are control tokens, and the text between them. */
  private encode(parts: (string | number)[]): number[] {
    return parts
      .flatMap((part) => (typeof part === 'string' ? this.added.split(part) : part))
      .flatMap((part, index, all) => {
        if (typeof part === 'number') return part;
        const text = this.swallowsSpace(all[index - 1]) ? part.replace(/^[ \t-\r]+/, '') : part;
        return text === '' ? [] : this.spelling.encode(text);
      });
  }

  private swallowsSpace(part: string | number | undefined): boolean {
    return this.isPhi3 && typeof part === 'number' && !PHI3_KEEPS_SPACE.includes(this.nameOf(part));
  }
}
