import type { Channel } from '../model/channel.js';
import {
  allowUsing,
  Cancellation,
  classOf,
  fromBytes,
  invalid,
  isArray,
  moving,
  Owner,
} from '../shared/caller-side.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Conversation } from './chat-template.js';
import { type GenerateOptions, type Settings, settingsOf } from './generate-options.js';
import type { LanguageModelInfo, LanguageSession, Prompt } from './language-session.js';
import type { GeneratedToken } from './token.js';
import type { DetokenizeOptions, TokenizeOptions } from './tokenizer.js';

/** An array, or a typed array of 32 bits or fewer. */
export type TokenIds = ArrayLike<number>;

/** One turn of a conversation. */
export interface Message {
  /** Usually `'system'`, `'user'` or `'assistant'`. */
  role: string;
  content: string;
  /** For templates that know of tools. Any other field reaches the template too. */
  tool_calls?: readonly unknown[];
}

/** How messages become a prompt. */
export interface TemplateOptions {
  /** A Jinja template to use in place of the file's. */
  template?: string;
  /** Further variables for the template, such as `tools` or `enable_thinking`. */
  variables?: Readonly<Record<string, unknown>>;
}

/** Options of a language model's `chat`. */
export interface ChatOptions extends GenerateOptions, TemplateOptions {}

type Link = Channel<LanguageSession>;

let nextGeneration = 1;

function conversationOf(
  user: string,
  messages: readonly Message[],
  { template, variables }: TemplateOptions,
): Conversation {
  const isMessage = (message: unknown): boolean => {
    const { role, content, tool_calls } = Object(message) as Record<string, unknown>;
    return typeof role === 'string' && (typeof content === 'string' || isArray(tool_calls));
  };
  if (!isArray(messages) || messages.length === 0 || !messages.every(isMessage))
    throw invalid(user, 'messages must be an array of one or more { role, content }, both strings');
  if (template !== undefined && typeof template !== 'string')
    throw invalid(user, `template must be a string, not ${classOf(template)}`);
  return { variables: JSON.stringify({ ...variables, messages }), template };
}

/** Made here so that it refers to no owner. */
function stopper(link: Link, id: number): () => void {
  return () => void link.call('stop', id, new Cancellation()).catch(() => undefined);
}

export interface LanguageModel extends Disposable {}

/** A loaded language model. Make one with `loadLanguageModel`. Calls that overlap take turns. */
export class LanguageModel {
  readonly info: LanguageModelInfo;
  private readonly owner: Owner<Link>;

  /** @internal */
  constructor(link: Link, info: LanguageModelInfo) {
    this.info = Object.freeze(info);
    this.owner = new Owner('model', link, link.dispose.bind(link));
  }

  /** Continues a text, in which control tokens count as such, or a list of tokens. */
  generate(
    prompt: string | TokenIds,
    options: GenerateOptions = {},
  ): AsyncGenerator<GeneratedToken, void> {
    return this.stream('generate', options, () =>
      typeof prompt === 'string' ? prompt : this.checkIds('generate', prompt),
    );
  }

  /** Replies to a whole conversation. What it shares with the last one is not computed again. */
  chat(
    messages: readonly Message[],
    options: ChatOptions = {},
  ): AsyncGenerator<GeneratedToken, void> {
    return this.stream('chat', options, () => conversationOf('chat', messages, options));
  }

  /** The logits that follow each token, as a float32 tensor of `[ids.length, vocabularySize]`. */
  logits(ids: TokenIds, { signal }: { signal?: AbortSignal } = {}): Promise<Tensor> {
    return this.owner.call('logits', signal, async (link, cancellation) => {
      const list = this.checkIds('logits', ids);
      const { buffer } = await link.call('logits', list, cancellation);
      const shape = [list.length, this.info.vocabularySize];
      return fromBytes('float32', shape, new Uint8Array(buffer), true);
    });
  }

  /** The ids of a text. */
  tokenize(text: string, { addSpecial, controlTokens }: TokenizeOptions = {}): Promise<number[]> {
    return this.owner.call('tokenize', undefined, (link, cancellation) => {
      if (typeof text !== 'string')
        throw invalid('tokenize', `expected a string, not ${classOf(text)}`);
      return link.call('tokenize', { text, addSpecial, controlTokens }, cancellation);
    });
  }

  /** The prompt that `chat` would use: for seeing whether a conversation fits. */
  tokenizeChat(messages: readonly Message[], options: TemplateOptions = {}): Promise<number[]> {
    return this.owner.call('tokenizeChat', undefined, (link, cancellation) =>
      link.call('encodePrompt', conversationOf('tokenizeChat', messages, options), cancellation),
    );
  }

  /** The text of ids. */
  detokenize(ids: TokenIds, { controlTokens }: DetokenizeOptions = {}): Promise<string> {
    return this.owner.call('detokenize', undefined, (link, cancellation) =>
      link.call(
        'detokenize',
        { ids: this.checkIds('detokenize', ids), controlTokens },
        cancellation,
      ),
    );
  }

  /** Forgets the cached prefix, so that the next prompt is computed in full. */
  reset(): void {
    // If the worker has failed, the next call says so.
    const link = this.owner.liveSession('reset');
    link.call('reset', undefined, new Cancellation()).catch(() => undefined);
  }

  /** Frees the model. Calls that have not finished reject. A second call does nothing. */
  dispose(): void {
    this.owner.dispose();
  }

  private checkIds(user: string, ids: TokenIds): number[] {
    if (!isArray(ids) && !ArrayBuffer.isView(ids))
      throw invalid(user, `expected an array of token ids, not ${classOf(ids)}`);
    const { vocabularySize } = this.info;
    return Array.from(ids, (id) => {
      if (Number.isInteger(id) && id >= 0 && id < vocabularySize) return id;
      const found = typeof id === 'number' ? id : classOf(id);
      throw invalid(user, `token ids must be from 0 to ${vocabularySize - 1}, not ${found}`);
    });
  }

  /** Copies the arguments now, since the caller may change them before reading. Errors wait. */
  private stream(
    user: string,
    options: GenerateOptions,
    promptOf: () => Prompt,
  ): AsyncGenerator<GeneratedToken, void> {
    try {
      return this.tokens(user, promptOf(), settingsOf(user, options), { ...options });
    } catch (error) {
      // eslint-disable-next-line require-yield, @typescript-eslint/require-await -- it only fails.
      return (async function* () {
        throw error;
      })();
    }
  }

  private async *tokens(
    user: string,
    prompt: Prompt,
    settings: Settings,
    { signal, editLogits }: GenerateOptions,
  ): AsyncGenerator<GeneratedToken, void> {
    const id = nextGeneration++;
    const link = this.owner.liveSession(user);
    const stop = stopper(link, id);
    const owner = new Owner('generation', link, stop, this.owner);
    const ids: number[] = [];
    let logits: Float32Array | undefined;
    let unlisten = (): void => undefined;
    try {
      await owner.call(user, signal, (_, cancellation) => {
        // It must stop even while nobody reads.
        signal?.addEventListener('abort', stop);
        unlisten = () => signal?.removeEventListener('abort', stop);
        return link.call('start', { id, user, prompt, settings }, cancellation);
      });
      for (;;) {
        const message = moving({ id, logits }, logits ? [logits] : []);
        const batch = await owner.call(user, signal, (_, cancellation) =>
          link.call('take', message, cancellation),
        );
        for (const token of batch.tokens) {
          if (signal?.aborted) throw signal.reason;
          owner.liveSession(user);
          ids.push(token.id);
          const isLast = token.stopReason !== undefined;
          yield token;
          if (isLast) return;
        }
        const offered = (logits = batch.logits);
        if (offered && editLogits)
          await owner.call(user, signal, () => Promise.resolve(editLogits(offered, [...ids])));
      }
    } finally {
      unlisten();
      owner.dispose();
    }
  }
}

allowUsing(LanguageModel.prototype);
