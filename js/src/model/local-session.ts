import { FourlaneError } from '../errors.js';
import { CHUNK_BYTES, pushChunk } from '../io/chunks.js';
import { callWith, takeResults } from '../ops/dispatch.js';
import type { Engine } from '../runtime/engine.js';

import type { Tensor } from '../tensor/tensor.js';
import type { Cancellation } from './cancellation.js';
import type { Description, Session, SessionOptions } from './session.js';
import { inSlices } from './slices.js';

/** A model in this thread's engine. */
export class LocalSession implements Session {
  private handle: number;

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
      pushChunk(host, chunk.subarray(done, (done += CHUNK_BYTES)), (address, length) =>
        host.native.pushChunk(session, address, length),
      );
      return done >= chunk.length;
    });
  }

  async finish(cancellation: Cancellation): Promise<Description> {
    const { host } = this;
    await inSlices(
      cancellation,
      (time) => host.check(host.native.stepLoad(this.liveHandle(), time)) === 1,
    );
    host.check(host.native.describeModel(this.liveHandle()));
    return JSON.parse(host.native.takeText()) as Description;
  }

  async run(inputs: Tensor[], cancellation: Cancellation): Promise<Tensor[]> {
    const { host } = this;
    const session = this.liveHandle();
    const run = callWith(host, 'run', inputs, () => host.native.startRun(session, inputs.length));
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
      return takeResults(host, host.native.takeOutputs(run));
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
