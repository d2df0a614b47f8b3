import { FourlaneError } from '../errors.js';
import { isTransforming } from '../runtime/active.js';
import type { Engine } from '../runtime/engine.js';
import { Watch } from '../runtime/native.js';
import { callWith, takeResults } from '../tensor/dispatch.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Cancellation } from './cancellation.js';
import { Handle } from './handle.js';
import type { ProfileEvent } from './profile.js';
import type {
  Description,
  ExternalFile,
  Outline,
  RunSettings,
  Session,
  SessionOptions,
  StreamStep,
  Timings,
} from './session.js';
import { inSlices, pushInSlices } from './slices.js';
import { Turns } from '../turns.js';

/** How long the hardware limit is measured for, after each run of a profile. */
const LIMIT_MS = 15;

interface OpenStream {
  handle: number;
  /** The step whose state the engine has set aside. */
  finishedStep?: number;
}

/** A model in this thread's engine. */
export class LocalSession implements Session {
  readonly handle: Handle;
  private readonly streams = new Map<number, OpenStream>();

  /** Runs take turns, so that only one holds its intermediate results at a time. */
  private readonly turns = new Turns();

  constructor(
    private readonly host: Engine,
    { fileSize, outputs, sizes }: SessionOptions,
  ) {
    this.handle = new Handle(host, host.native.createSession(fileSize ?? -1), (session) => {
      for (const id of this.streams.keys()) this.closeStream(id);
      host.native.destroySession(session);
    });
    try {
      const session = this.handle.live();
      for (const name of outputs) host.check(host.native.requestOutput(session, host.text(name)));
      for (const [name, size] of Object.entries(sizes))
        host.check(host.native.fixSize(session, host.text(name), size));
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  push(file: number, chunk: Uint8Array, cancellation: Cancellation): Promise<void> {
    const { host } = this;
    return pushInSlices(host, this.handle, chunk, cancellation, (session, address, length) =>
      host.native.pushChunk(session, file, address, length),
    );
  }

  externalFiles(): Promise<ExternalFile[]> {
    const files = this.host.takeJson(this.host.native.describeExternalFiles(this.handle.live()));
    return Promise.resolve(files as ExternalFile[]);
  }

  /** For use between `externalFiles` and `finish`. */
  outline(): Outline {
    return this.host.takeJson(this.host.native.describeOutline(this.handle.live())) as Outline;
  }

  async finish(cancellation: Cancellation): Promise<Description> {
    const { host } = this;
    await inSlices(
      cancellation,
      (time) => host.check(host.native.stepLoad(this.handle.live(), time)) === 1,
    );
    return this.host.takeJson(host.native.describeModel(this.handle.live())) as Description;
  }

  async run(
    inputs: Tensor[],
    { checkNaN, streamStep }: RunSettings,
    cancellation: Cancellation,
  ): Promise<Tensor[]> {
    const run = this.startRun(inputs, checkNaN ? Watch.nan : Watch.nothing, streamStep);
    try {
      await this.complete(run, cancellation);
      cancellation.throwIfCancelled();
      return this.takeOutputs(run, streamStep);
    } finally {
      this.host.native.destroyRun(run);
    }
  }

  runSync(inputs: Tensor[], { checkNaN, streamStep }: RunSettings): Tensor[] {
    if (isTransforming())
      throw new FourlaneError('unsupported', 'runSync: a model cannot run inside grad or compile');
    const { host } = this;
    const run = this.startRun(inputs, checkNaN ? Watch.nan : Watch.nothing, streamStep);
    try {
      host.check(host.native.stepRun(run, Infinity));
      return this.takeOutputs(run, streamStep);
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
      for (let run = started.at(-1); run !== undefined; run = started.at(-1)) {
        await this.complete(run, cancellation);
        this.handle.live();
        timings.runs.push(this.host.takeJson(host.native.describeProfile(run)) as ProfileEvent[]);
        host.native.destroyRun(run);
        started.pop();
        const limit = host.check(host.native.measureLimit(LIMIT_MS)) / 1e9;
        timings.limitGflops = Math.max(timings.limitGflops, limit);
      }
      return timings;
    } finally {
      for (const run of started) host.native.destroyRun(run);
    }
  }

  openStream(id: number, tensors: Tensor[]): void {
    const { host } = this;
    const session = this.handle.live();
    const handle = callWith(host, 'stream', tensors, () =>
      host.native.createStream(session, tensors.length),
    );
    this.streams.set(id, { handle });
  }

  resetStream(id: number): void {
    const stream = this.streams.get(id);
    if (stream !== undefined) this.host.check(this.host.native.resetStream(stream.handle));
  }

  closeStream(id: number): void {
    const stream = this.streams.get(id);
    if (stream !== undefined) this.host.native.destroyStream(stream.handle);
    this.streams.delete(id);
  }

  dispose(): void {
    this.handle.dispose();
  }

  private startRun(inputs: Tensor[], watch: number, step?: StreamStep): number {
    const { host } = this;
    const session = this.handle.live();
    const stream = step && this.liveStream(step);
    if (stream && stream.finishedStep === step.follows) host.native.advanceStream(stream.handle);
    return callWith(host, 'run', inputs, () =>
      host.native.startRun(session, stream?.handle ?? 0, inputs.length, watch),
    );
  }

  private complete(run: number, cancellation: Cancellation): Promise<void> {
    const { host } = this;
    return this.turns.take(() =>
      inSlices(cancellation, (time) => {
        this.handle.live();
        return host.check(host.native.stepRun(run, time)) === 1;
      }),
    );
  }

  private takeOutputs(run: number, step: StreamStep | undefined): Tensor[] {
    const { host } = this;
    const session = this.handle.live();
    const stream = step && this.liveStream(step);
    if (stream) stream.finishedStep = step.step;
    return takeResults(host, host.native.takeOutputs(session, stream?.handle ?? 0, run));
  }

  private liveStream(step: StreamStep): OpenStream {
    const stream = this.streams.get(step.stream);
    if (stream === undefined) throw new FourlaneError('disposed', 'the stream was disposed of');
    return stream;
  }
}
