import { FourlaneError } from '../errors.js';
import type { Tensor } from '../tensor/tensor.js';
import { Cancellation } from './cancellation.js';
import type { Channel } from './channel.js';
import type { PackedSession } from './packed-session.js';
import type {
  Description,
  ExternalFile,
  RunSettings,
  Session,
  SessionOptions,
  Timings,
} from './session.js';
import { moving, pack, unpack } from './transport.js';
import { openWorkerChannel } from './worker-channel.js';

/** An ONNX model in the shared worker. */
export class WorkerSession implements Session {
  private readonly channel: Channel<PackedSession>;
  private readonly streamFailures = new Map<number, FourlaneError>();
  private isDisposed = false;

  constructor(options: SessionOptions) {
    this.channel = openWorkerChannel('onnx', options);
  }

  push(file: number, bytes: Uint8Array, cancellation: Cancellation): Promise<void> {
    return this.channel.push({ file, bytes }, cancellation);
  }

  externalFiles(cancellation: Cancellation): Promise<ExternalFile[]> {
    return this.channel.call('externalFiles', undefined, cancellation);
  }

  finish(cancellation: Cancellation): Promise<Description> {
    return this.channel.call('finish', undefined, cancellation);
  }

  async run(
    inputs: Tensor[],
    settings: RunSettings,
    cancellation: Cancellation,
  ): Promise<Tensor[]> {
    const failure = settings.streamStep && this.streamFailures.get(settings.streamStep.stream);
    if (failure !== undefined) throw failure;
    const packed = pack(inputs);
    return unpack(
      await this.channel.call('run', moving({ packed, settings }, packed), cancellation),
    );
  }

  runSync(): never {
    throw new FourlaneError(
      'unsupported',
      'runSync: the model is in the worker; load it with worker: false',
    );
  }

  profile(inputs: Tensor[], runs: number, cancellation: Cancellation): Promise<Timings> {
    const packed = pack(inputs);
    return this.channel.call('profile', moving({ packed, runs }, packed), cancellation);
  }

  openStream(stream: number, tensors: Tensor[]): void {
    const packed = pack(tensors);
    this.tell(stream, 'openStream', moving({ stream, packed }, packed));
  }

  resetStream(stream: number): void {
    this.tell(stream, 'resetStream', stream);
  }

  closeStream(stream: number): void {
    this.streamFailures.delete(stream);
    this.tell(stream, 'closeStream', stream);
  }

  dispose(): void {
    this.isDisposed = true;
    this.channel.dispose();
  }

  /** Sends a message that nobody waits for. If it fails, so do the stream's later runs. */
  private tell(
    stream: number,
    name: `${'open' | 'reset' | 'close'}Stream`,
    message: Parameters<PackedSession[typeof name]>[0],
  ): void {
    if (this.isDisposed) return;
    this.channel.call(name, message, new Cancellation()).catch((error: unknown) => {
      this.streamFailures.set(stream, error as FourlaneError);
    });
  }
}
