import { Tokenizer } from '@huggingface/tokenizers';

import { FourlaneError, invalid, messageOf } from '../shared/engine-side.js';
import { parseJson } from './translator-settings.js';

/** How OPUS-MT names the target language. It is one token, which SentencePiece never sees. */
export const LANGUAGE_CODE = /^\s*(>>\w+<<)\s*/;

interface Description {
  model: { type: string; unk_id: number; vocab: [string, number][] };
}

function createTokenizer(description: Description): Tokenizer {
  const { model } = description;
  // The files made for OPUS-MT give 2, whatever the vocabulary says.
  const unknown =
    model.type === 'Unigram' ? model.vocab.findIndex(([piece]) => piece === '<unk>') : -1;
  if (unknown >= 0) model.unk_id = unknown;
  // Cleaning up is for English: it would take the space from before a French question mark.
  return new Tokenizer(description, { clean_up_tokenization_spaces: false });
}

export class TranslatorTokenizer {
  readonly languageCodes: string[];
  private readonly tokenizer: Tokenizer;
  private readonly controlTokens: string[];

  constructor(json: string) {
    const description = parseJson(json, 'tokenizer.json') as Description;
    try {
      this.tokenizer = createTokenizer(description);
    } catch (cause) {
      throw new FourlaneError('invalid_model', `tokenizer.json: ${messageOf(cause)}`, { cause });
    }
    this.languageCodes = [...this.tokenizer.get_vocab().keys()].filter((piece) =>
      LANGUAGE_CODE.test(piece),
    );
    this.controlTokens = [...this.tokenizer.get_added_tokens_decoder().values()]
      .filter(({ special }) => special)
      .map(({ content }) => content);
  }

  /** The tokens of a sentence, as the encoder takes them. */
  encode(prefix: string, sentence: string): number[] {
    // A text that spells out an end token must not end there.
    const text = this.controlTokens.reduce(
      (rest, token) => rest.replaceAll(token, () => `${token[0]} ${token.slice(1)}`),
      sentence,
    );
    const code = LANGUAGE_CODE.exec(prefix)?.[1];
    const words = prefix.replace(LANGUAGE_CODE, '').trim();
    const { ids } = this.tokenizer.encode(words === '' ? text : `${words} ${text}`);
    return code === undefined ? ids : [this.languageToken(code), ...ids];
  }

  decode(tokens: number[]): string {
    return this.tokenizer.decode(tokens, { skip_special_tokens: true }).trim();
  }

  private languageToken(code: string): number {
    const token = this.tokenizer.token_to_id(code);
    if (token !== undefined) return token;
    throw invalid(
      'translate',
      `the model has no language code ${code}; it has ${this.languageCodes.join(' ') || 'none'}`,
    );
  }
}
