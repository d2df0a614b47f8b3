import { FourlaneError } from '../errors.js';
import { allocating } from '../memory/heap.js';
import { takeResult, writeArguments } from '../ops/dispatch.js';
import type { Engine } from '../runtime/engine.js';
import { STORAGE_HEADER_BYTES } from '../runtime/native.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Cancellation } from './cancellation.js';
import type { Description, Session, SessionOptions } from './session.js';
import { inSlices } from './slices.js';

const STAGING_BYTES = 1 << 18;

/** A model in this thread's engine. */
export class LocalSession implements Session {
  private handle: number;
  private outputCount = 0;
  /** Runs take turns, so that only one holds its intermediate results at a time. */
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly host: Engine,
    { fileSize, outputs }: SessionOptions,
  ) {
    this.handle = host.check(host.native.createSession(fileSize ?? -1));
    host.onShutdown.add(this.dispose);
    for (const name of outputs) host.check(host.native.requestOutput(this.handle, name));
  }

  async push(chunk: Uint8Array, cancellation: Cancellation): Promise<void> {
    const { host } = this;
    let done = 0;
    await inSlices(cancellation, () => {
      const session = this.liveHandle();
      const piece = chunk.subarray(done, (done += STAGING_BYTES));
      const staging = allocating(host, () => host.native.allocate(STAGING_BYTES));
      try {
        host.bytes(staging, 0, piece.length).set(piece);
        host.check(host.native.pushChunk(session, staging + STORAGE_HEADER_BYTES, piece.length));
      } finally {
        host.native.release(staging);
      }
      return done >= chunk.length;
    });
  }

  async finish(cancellation: Cancellation): Promise<Description> {
    const { host } = this;
    await inSlices(
      cancellation,
      (time) => host.check(host.native.stepLoad(this.liveHandle(), time)) === 1,
    );
    const json = host.native.describeModel(this.liveHandle());
    if (json === '') throw host.lastError();
    const description = JSON.parse(json) as Description;
    this.outputCount = description.outputs.length;
    return description;
  }

  async run(inputs: Tensor[], cancellation: Cancellation): Promise<Tensor[]> {
    const { host } = this;
    const session = this.liveHandle();
    const run = allocating(host, () =>
      writeArguments(host, 'run', inputs) ? host.native.startRun(session, inputs.length) : -1,
    );
    const turn = this.queue.then(() =>
      inSlices(cancellation, (time) => {
        this.liveHandle();
        return host.check(host.native.stepRun(run, time)) === 1;
      }),
    );
    this.queue = turn.catch(() => undefined);
    try {
      await turn;
      cancellation.throwIfCancelled();
      this.liveHandle();
      return Array.from({ length: this.outputCount }, (_, index) => {
        host.native.takeOutput(run, index);
        return takeResult(host);
      });
    } finally {
      host.native.destroyRun(run);
    }
  }

  readonly dispose = (): void => {
    if (this.handle === 0) return;
    this.host.native.destroySession(this.handle);
    this.host.onShutdown.delete(this.dispose);
    this.handle = 0;
  };

  private liveHandle(): number {
    if (this.handle === 0) throw new FourlaneError('disposed', 'the model was disposed of');
    return this.handle;
  }
}
