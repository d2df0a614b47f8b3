import type { Cancellation } from '../model/cancellation.js';
import type { Chunk, Hosted } from '../model/channel.js';
import type { Engine } from '../runtime/engine.js';
import { FourlaneError, invalid, moving, Turns } from '../shared/engine-side.js';
import { ChatTemplate, type Conversation } from './chat-template.js';
import { Continuation } from './continuation.js';
import { Decoder, type DecoderOptions, type DecoderSizes } from './decoder.js';
import { type Settings } from './generate-options.js';
import { type Batch, Generation } from './generation.js';
import { type DetokenizeOptions, type TokenizeOptions, Tokenizer } from './tokenizer.js';

/** `logits` computes so many rows at a time, so that the heap need not hold them all. */
const LOGIT_ROWS = 128;

/** What a language model says of itself. */
export interface LanguageModelInfo extends DecoderSizes {
  readonly architecture: string;
  /** Empty if the file gives none. */
  readonly name: string;
  readonly hasChatTemplate: boolean;
}

export type Prompt = string | number[] | Conversation;

interface Request {
  /** Names the generation in later calls. */
  id: number;
  user: string;
  prompt: Prompt;
  settings: Settings;
}

/** A language model with its tokenizer, beside the engine. The methods come in the order of use. */
export class LanguageSession implements Hosted {
  private readonly decoder: Decoder;
  private readonly turns = new Turns();
  private readonly generations = new Map<number, Generation>();
  // `plan` sets these.
  private tokenizer!: Tokenizer;
  private template!: ChatTemplate;
  private description!: Omit<LanguageModelInfo, keyof DecoderSizes>;

  constructor(host: Engine, options: DecoderOptions) {
    this.decoder = new Decoder(host, options);
  }

  pushHeader(chunk: Chunk): number | undefined {
    return this.decoder.pushHeader(chunk);
  }

  endHeader(shard: number): number {
    return this.decoder.endHeader(shard);
  }

  /** Refuses a model that will not work, before its weights come. Gives the size of its files. */
  plan(): number {
    const size = this.decoder.plan();
    const metadata = this.decoder.metadata();
    const textOf = (key: string): string | undefined =>
      typeof metadata[key] === 'string' ? metadata[key] : undefined;
    const template = textOf('tokenizer.chat_template');
    this.tokenizer = new Tokenizer(metadata);
    this.template = new ChatTemplate(this.tokenizer, template);
    this.description = {
      architecture: textOf('general.architecture') ?? '',
      name: textOf('general.name') ?? '',
      hasChatTemplate: template !== undefined,
    };
    return size;
  }

  push(chunk: Chunk, cancellation: Cancellation): Promise<void> {
    return this.decoder.pushWeights(chunk, cancellation);
  }

  finish(): LanguageModelInfo {
    this.decoder.finish();
    return { ...this.description, ...this.decoder.sizes };
  }

  tokenize({ text, ...options }: { text: string } & TokenizeOptions): number[] {
    return this.tokenizer.tokenize(text, options);
  }

  detokenize({ ids, ...options }: { ids: number[] } & DetokenizeOptions): string {
    return this.tokenizer.detokenize(ids, options);
  }

  encodePrompt(prompt: Prompt): number[] {
    const { tokenizer } = this;
    if (typeof prompt === 'string') return tokenizer.encodePrompt(tokenizer.controls.split(prompt));
    return Array.isArray(prompt) ? prompt : this.template.encode(prompt);
  }

  logits(ids: number[], cancellation: Cancellation): Promise<Float32Array> {
    const { decoder } = this;
    this.checkLength('logits', ids, 0);
    return this.turns.take(async () => {
      const all = allocateLogits(ids.length, decoder.sizes.vocabularySize);
      for (let done = 0; done < ids.length; done += LOGIT_ROWS) {
        const rows = Math.min(LOGIT_ROWS, ids.length - done);
        cancellation.throwIfCancelled();
        decoder.begin(ids.slice(0, done + rows), rows);
        await decoder.compute(cancellation);
        all.set(decoder.logits(rows), done * decoder.sizes.vocabularySize);
      }
      return moving(all, [all]);
    });
  }

  start({ id, user, prompt, settings }: Request): void {
    const { decoder, tokenizer } = this;
    const ids = this.encodePrompt(prompt);
    this.checkLength(user, ids, 1);
    const startsText = user === 'chat' || ids.every((token) => tokenizer.isControl(token));
    const continuation = new Continuation(decoder, tokenizer, ids, settings, startsText);
    const generation = new Generation(decoder, continuation, settings.editsLogits);
    this.generations.set(id, generation);
    void generation.run(this.turns);
  }

  take({ id, logits }: { id: number; logits: Float32Array | undefined }): Promise<Batch> {
    const generation = this.generations.get(id);
    if (generation === undefined) throw new FourlaneError('disposed', 'the generation was stopped');
    return generation.take(logits);
  }

  stop(id: number): void {
    this.generations.get(id)?.stop();
    this.generations.delete(id);
  }

  reset(): Promise<void> {
    return this.turns.take(() => {
      this.decoder.reset();
    });
  }

  dispose(): void {
    for (const id of this.generations.keys()) this.stop(id);
    this.decoder.handle.dispose();
  }

  private checkLength(user: string, { length }: number[], room: number): void {
    const { contextLength } = this.decoder.sizes;
    if (length === 0) throw invalid(user, 'the prompt is empty');
    if (length + room <= contextLength) return;
    throw invalid(
      user,
      `the prompt has ${length} tokens, and a context of ${contextLength} takes at most ${contextLength - room}; shorten it, or load the model with a larger contextLength`,
    );
  }
}

function allocateLogits(rows: number, columns: number): Float32Array {
  try {
    return new Float32Array(rows * columns);
  } catch {
    throw new FourlaneError('out_of_memory', `logits: there is no room for [${rows},${columns}]`);
  }
}
