import { FourlaneError } from '../errors.js';
import type { Tensor } from '../tensor/tensor.js';
import { Cancellation } from './cancellation.js';
import type { Channel } from './channel.js';
import type { PackedSession } from './packed-session.js';
import { keyOf, OutputBuffers, packInputs } from './parcel.js';
import type {
  Description,
  ExternalFile,
  RunSettings,
  Session,
  SessionOptions,
  Timings,
} from './session.js';
import { moving } from './transport.js';
import { openWorkerChannel } from './worker-channel.js';

/** An ONNX model in the shared worker. */
export class WorkerSession implements Session {
  private readonly channel: Channel<PackedSession>;
  private readonly streamFailures = new Map<number, FourlaneError>();
  private isDisposed = false;
  /** The keys of the tensors that the worker has kept from the latest run, in its order. */
  private latest: (string | undefined)[] = [];
  private spare: ArrayBuffer | undefined;
  private outputBuffers = new OutputBuffers();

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
    { checkNaN, streamStep }: RunSettings,
    cancellation: Cancellation,
  ): Promise<Tensor[]> {
    const failure = streamStep && this.streamFailures.get(streamStep.stream);
    if (failure !== undefined) throw failure;
    const kept = new Map(this.latest.map((key, position) => [key, position]));
    kept.delete(undefined);
    const positions = inputs.map((input) => kept.get(keyOf(input)));
    const parcel = packInputs(inputs, positions, this.spare);
    const keys = (this.latest = inputs.map(keyOf));
    this.spare = undefined;
    // A message that could not be cloned would leave the two sides out of step.
    const settings = { checkNaN: Boolean(checkNaN), streamStep };
    const spares = this.outputBuffers.takeSpares();
    const holders = [parcel, ...spares.map((buffer) => ({ buffer }))];
    const reply = await this.channel
      .call('run', moving({ parcel, settings, spares }, holders), cancellation)
      .catch((error: unknown) => {
        if (this.latest === keys) this.latest = [];
        throw error;
      });
    const outputs = this.outputBuffers.unpack(reply.outputs);
    // If a later run has been sent, these keys are no longer the latest, and go unused.
    keys.push(...outputs.map(keyOf));
    this.spare = reply.buffer;
    return outputs;
  }

  runSync(): never {
    throw new FourlaneError(
      'unsupported',
      'runSync: the model is in the worker; load it with worker: false',
    );
  }

  profile(inputs: Tensor[], runs: number, cancellation: Cancellation): Promise<Timings> {
    const parcel = packInputs(inputs);
    return this.channel.call('profile', moving({ parcel, runs }, [parcel]), cancellation);
  }

  openStream(stream: number, tensors: Tensor[]): void {
    const parcel = packInputs(tensors);
    this.tell(stream, 'openStream', moving({ stream, parcel }, [parcel]));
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
    this.spare = undefined;
    this.outputBuffers = new OutputBuffers();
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
