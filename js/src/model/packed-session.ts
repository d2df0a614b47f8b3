import type { Engine } from '../runtime/engine.js';
import type { Cancellation } from './cancellation.js';
import type { Chunk, Hosted } from './channel.js';
import { LocalSession } from './local-session.js';
import type { Description, ExternalFile, RunSettings, SessionOptions, Timings } from './session.js';
import { moving, pack, type PackedTensor, unpack } from './transport.js';
import { lend } from './values.js';

/** The worker's half of a `WorkerSession`. */
export class PackedSession implements Hosted {
  private readonly session: LocalSession;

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

  async run(
    { packed, settings }: { packed: PackedTensor[]; settings: RunSettings },
    cancellation: Cancellation,
  ): Promise<PackedTensor[]> {
    const outputs = await lend(unpack(packed), (inputs) =>
      this.session.run(inputs, settings, cancellation),
    );
    const results = lend(outputs, pack);
    return moving(results, results);
  }

  profile(
    { packed, runs }: { packed: PackedTensor[]; runs: number },
    cancellation: Cancellation,
  ): Promise<Timings> {
    return lend(unpack(packed), (inputs) => this.session.profile(inputs, runs, cancellation));
  }

  openStream({ stream, packed }: { stream: number; packed: PackedTensor[] }): void {
    lend(unpack(packed), (tensors) => {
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
    this.session.dispose();
  }
}
