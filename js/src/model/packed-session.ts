import type { Engine } from '../runtime/engine.js';
import { lend } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Cancellation } from './cancellation.js';
import type { Chunk, Hosted } from './channel.js';
import { LocalSession } from './local-session.js';
import { type PackedTensor, packOutput, type Parcel, unpackInputs } from './parcel.js';
import type { Description, ExternalFile, RunSettings, SessionOptions, Timings } from './session.js';
import { moving } from './transport.js';

/** The worker's half of a `WorkerSession`. */
export class PackedSession implements Hosted {
  private readonly session: LocalSession;
  /** The latest run's inputs and, once it has finished, its outputs. */
  private latest: Tensor[] = [];

  constructor(host: Engine, options: SessionOptions) {
    this.session = new LocalSession(host, options);
  }

  push({ file, bytes }: Chunk, cancellation: Cancellation): Promise<void> {
    return this.session.push(file, bytes, cancellation);
  }

  externalFiles(): Promise<ExternalFile[]> {
    return this.session.externalFiles();
  }

  finish(_: undefined, cancellation: Cancellation): Promise<Description> {
    return this.session.finish(cancellation);
  }

  /** Puts outputs in the `spares` that fit, and gives the parcel's buffer back, to be used again. */
  async run(
    { parcel, settings, spares }: { parcel: Parcel; settings: RunSettings; spares: ArrayBuffer[] },
    cancellation: Cancellation,
  ): Promise<{ outputs: PackedTensor[]; buffer: ArrayBuffer }> {
    const previous = this.latest;
    this.latest = [];
    // The rest goes first, so that the new inputs can take its room.
    const named = new Set(parcel.items.map((item) => typeof item === 'number' && previous[item]));
    for (const tensor of previous) if (!named.has(tensor)) tensor.dispose();
    const tensors = (this.latest = unpackInputs(parcel, previous));
    const results = await this.session.run(tensors, settings, cancellation);
    const isLatest = this.latest === tensors;
    if (isLatest) tensors.push(...results);
    const outputs = lend(isLatest ? [] : results, () => results.map((x) => packOutput(x, spares)));
    return moving({ outputs, buffer: parcel.buffer }, [...outputs, parcel]);
  }

  profile(
    { parcel, runs }: { parcel: Parcel; runs: number },
    cancellation: Cancellation,
  ): Promise<Timings> {
    return lend(unpackInputs(parcel), (inputs) => this.session.profile(inputs, runs, cancellation));
  }

  openStream({ stream, parcel }: { stream: number; parcel: Parcel }): void {
    lend(unpackInputs(parcel), (tensors) => {
      this.session.openStream(stream, tensors);
    });
  }

  resetStream(stream: number): void {
    this.session.resetStream(stream);
  }

  closeStream(stream: number): void {
    this.session.closeStream(stream);
  }

  dispose(): void {
    for (const tensor of this.latest) tensor.dispose();
    this.latest = [];
    this.session.dispose();
  }
}
