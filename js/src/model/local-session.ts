import { FourlaneError } from '../errors.js';
import { CHUNK_BYTES, pushChunk } from '../io/chunks.js';
import { callWith, takeResults } from '../ops/dispatch.js';
import type { Engine } from '../runtime/engine.js';
import { Watch } from '../runtime/native.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Cancellation } from './cancellation.js';
import type { ProfileEvent } from './profile.js';
import type { Description, RunSettings, Session, SessionOptions, Timings } from './session.js';
import { inSlices } from './slices.js';

/** How long the hardware limit is measured for, after each run of a profile. */
const LIMIT_MS = 15;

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

  async run(
    inputs: Tensor[],
    { checkNaN }: RunSettings,
    cancellation: Cancellation,
  ): Promise<Tensor[]> {
    const { host } = this;
    const run = this.startRun(inputs, checkNaN ? Watch.nan : Watch.nothing);
    try {
      await this.complete(run, cancellation);
      return takeResults(host, host.native.takeOutputs(run));
    } finally {
      host.native.destroyRun(run);
    }
  }

  async profile(inputs: Tensor[], count: number, cancellation: Cancellation): Promise<Timings> {
    const { host } = this;
    const started: number[] = [];
    try {
      while (started.length < count) started.push(this.startRun(inputs, Watch.time));
      const timings: Timings = { runs: [], limitGflops: 0 };
      for (const run of started) {
        await this.complete(run, cancellation);
        host.check(host.native.describeProfile(run));
        timings.runs.push(JSON.parse(host.native.takeText()) as ProfileEvent[]);
        const limit = host.check(host.native.measureLimit(LIMIT_MS)) / 1e9;
        timings.limitGflops = Math.max(timings.limitGflops, limit);
      }
      return timings;
    } finally {
      for (const run of started) host.native.destroyRun(run);
    }
  }

  readonly dispose = (): void => {
    if (this.handle === 0) return;
    this.host.native.destroySession(this.handle);
    this.host.onShutdown.delete(this.dispose);
    this.handle = 0;
  };

  private startRun(inputs: Tensor[], watch: number): number {
    const { host } = this;
    const session = this.liveHandle();
    return callWith(host, 'run', inputs, () => host.native.startRun(session, inputs.length, watch));
  }

  private async complete(run: number, cancellation: Cancellation): Promise<void> {
    const { host } = this;
    const turn = this.queue.then(() =>
      inSlices(cancellation, (time) => {
        this.liveHandle();
        return host.check(host.native.stepRun(run, time)) === 1;
      }),
    );
    this.queue = turn.catch(() => undefined);
    await turn;
    cancellation.throwIfCancelled();
    this.liveHandle();
  }

  private liveHandle(): number {
    if (this.handle === 0) throw new FourlaneError('disposed', 'the model was disposed of');
    return this.handle;
  }
}
