import type { Cancellation } from '../model/cancellation.js';
import type { Chunk } from '../model/channel.js';
import type { Engine } from '../runtime/engine.js';
import { allocating, Handle, inSlices, pushChunk, pushInSlices } from '../shared/engine-side.js';
import type { Sampling } from './generate-options.js';
import type { Metadata } from './vocabulary.js';

export interface DecoderOptions {
  /** How many tokens a prompt and its reply may have. The default is the model's own, up to 4096. */
  contextLength?: number;
  /** How keys and values are kept. The default is `'float16'`. */
  cacheDtype?: 'float16' | 'float32';
}

export interface DecoderSizes {
  readonly contextLength: number;
  readonly vocabularySize: number;
}

/** A language model in this thread's engine: tokens in, logits out. */
export class Decoder {
  /** Known once it is loaded. */
  sizes: DecoderSizes = { contextLength: 0, vocabularySize: 0 };
  readonly handle: Handle;

  constructor(
    private readonly host: Engine,
    { contextLength = 0, cacheDtype }: DecoderOptions,
  ) {
    const created = host.native.createDecoder(
      contextLength,
      cacheDtype === 'float32',
      host.memoryLimit,
    );
    this.handle = new Handle(host, created, (decoder) => {
      host.native.destroyDecoder(decoder);
    });
  }

  /** Takes at most `CHUNK_BYTES`. Once the header is whole, it gives how many of them it used. */
  pushHeader({ file, bytes }: Chunk): number | undefined {
    const { native } = this.host;
    const decoder = this.handle.live();
    let used = 0;
    pushChunk(
      this.host,
      bytes,
      (address, length) => (used = native.pushHeader(decoder, file, address, length)),
    );
    return native.hasHeader(decoder, file) ? used : undefined;
  }

  /** Fails unless the header is whole. Gives the number of shards. */
  endHeader(shard: number): number {
    return this.host.check(this.host.native.endHeader(this.handle.live(), shard));
  }

  /** Fails unless the model can run and will fit. Gives the size of all its files. */
  plan(): number {
    return this.host.check(this.host.native.planDecoder(this.handle.live()));
  }

  metadata(): Metadata {
    return this.host.takeJson(this.host.native.describeMetadata(this.handle.live())) as Metadata;
  }

  pushWeights({ file, bytes }: Chunk, cancellation: Cancellation): Promise<void> {
    const { host } = this;
    return pushInSlices(host, this.handle, bytes, cancellation, (decoder, address, length) =>
      host.native.pushWeights(decoder, file, address, length),
    );
  }

  finish(): void {
    const { host } = this;
    this.sizes = host.takeJson(host.native.finishDecoder(this.handle.live())) as DecoderSizes;
  }

  /** Asks for the logits of a sequence's last `rows` tokens. Gives how many tokens were cached. */
  begin(sequence: readonly number[], rows = 1): number {
    const { host } = this;
    const decoder = this.handle.live();
    return allocating(host, () => {
      this.passList(sequence);
      return host.native.beginSequence(decoder, rows);
    });
  }

  append(id: number): void {
    this.host.check(this.host.native.appendToken(this.handle.live(), id));
  }

  compute(cancellation: Cancellation): Promise<void> {
    const { host } = this;
    return inSlices(
      cancellation,
      (time) => host.check(host.native.stepDecoder(this.handle.live(), time)) === 1,
    );
  }

  /** A view that is valid until the next native call. */
  logits(rows = 1): Float32Array {
    const { native } = this.host;
    const address = native.logitsAddress(this.handle.live());
    return new Float32Array(native.wasmMemory.buffer, address, rows * this.sizes.vocabularySize);
  }

  sample(sampling: Sampling, draw: number): number {
    const { repetitionPenalty, temperature, topK, topP, minP, seed, repetitionWindow } = sampling;
    const decoder = this.handle.live();
    this.passList([repetitionPenalty, temperature, topK, topP, minP, seed, repetitionWindow]);
    return this.host.check(this.host.native.sampleToken(decoder, draw));
  }

  /** That of `id`, and then those of the likeliest tokens. */
  logProbabilities(id: number, count: number): { id: number; logProbability: number }[] {
    const { host } = this;
    const decoder = this.handle.live();
    const { byteOffset } = host.buffer(2 * (count + 1));
    const length = host.check(host.native.writeLogProbabilities(decoder, id, count, byteOffset));
    // The heap may have grown.
    const pairs = new Float64Array(host.native.wasmMemory.buffer, byteOffset, 2 * length);
    return Array.from({ length }, (_, i) => ({
      id: pairs[2 * i],
      logProbability: pairs[2 * i + 1],
    }));
  }

  reset(): void {
    this.host.native.resetDecoder(this.handle.live());
  }

  private passList(values: readonly number[]): void {
    const buffer = this.host.buffer(1 + values.length);
    buffer[0] = values.length;
    buffer.set(values, 1);
  }
}
