import { type Remote, transfer, wrap } from 'comlink';

import { FourlaneError, messageOf } from '../errors.js';
import { type ModelWorker, platform } from '../platform/platform.js';
import { chosenOptions, setWorkerInfo } from '../runtime/init.js';
import type { Tensor } from '../tensor/tensor.js';
import { Cancellation } from './cancellation.js';
import type { ModelService } from './service.js';
import type {
  Description,
  ExternalFile,
  RunSettings,
  Session,
  SessionOptions,
  Timings,
} from './session.js';
import { fromReply, moving, pack, type Reply, unpack } from './transport.js';

/** Keeps the copying of a large chunk from holding up the page. */
const MESSAGE_BYTES = 1 << 22;

let nextId = 1;
let shared: Connection | undefined;

/** The one worker that models share. It ends with the last of them. */
class Connection {
  readonly service: Remote<ModelService>;
  readonly started: Promise<void>;
  sessionCount = 0;
  private readonly worker: ModelWorker;
  private readonly life = new Cancellation();
  private pendingCount = 0;

  constructor() {
    this.worker = platform().startModelWorker((cause) => {
      this.end(
        new FourlaneError('worker_failed', `the worker failed: ${messageOf(cause)}`, { cause }),
      );
    });
    this.service = wrap(this.worker.endpoint);
    this.started = this.receive(this.service.start(chosenOptions())).then(setWorkerInfo);
  }

  /** Waits for a reply, or for the worker to end. */
  async receive<T>(reply: Promise<Reply<T>>): Promise<T> {
    if (this.pendingCount++ === 0) this.worker.setBusy(true);
    try {
      return fromReply(await this.life.race(reply));
    } finally {
      if (--this.pendingCount === 0) this.worker.setBusy(false);
    }
  }

  end(reason: FourlaneError): void {
    if (shared === this) shared = undefined;
    this.life.cancel(reason);
    this.worker.terminate();
  }
}

/** A model in the shared worker. */
export class WorkerSession implements Session {
  private readonly id = nextId++;
  private readonly connection = (shared ??= new Connection());
  private readonly opened: Promise<void>;
  private readonly streamFailures = new Map<number, FourlaneError>();
  private isDisposed = false;

  constructor(options: SessionOptions) {
    const { connection } = this;
    connection.sessionCount++;
    this.opened = connection.started.then(() =>
      connection.receive(connection.service.open(this.id, options)),
    );
    // The first push reports a failure, but the load may end before there is one.
    this.opened.catch(() => undefined);
  }

  async push(file: number, chunk: Uint8Array, cancellation: Cancellation): Promise<void> {
    await cancellation.race(this.opened);
    for (let start = 0; start < chunk.length; start += MESSAGE_BYTES) {
      const copy = new Uint8Array(chunk.subarray(start, start + MESSAGE_BYTES));
      await this.call(cancellation, (service, call) =>
        service.push(this.id, call, file, transfer(copy, [copy.buffer])),
      );
    }
  }

  async externalFiles(cancellation: Cancellation): Promise<ExternalFile[]> {
    await cancellation.race(this.opened);
    return this.call(cancellation, (service, call) => service.externalFiles(this.id, call));
  }

  async finish(cancellation: Cancellation): Promise<Description> {
    await cancellation.race(this.opened);
    return this.call(cancellation, (service, call) => service.finish(this.id, call));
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
      await this.call(cancellation, (service, call) =>
        service.run(this.id, call, moving(packed, packed), settings),
      ),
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
    return this.call(cancellation, (service, call) =>
      service.profile(this.id, call, moving(packed, packed), runs),
    );
  }

  openStream(stream: number, tensors: Tensor[]): void {
    const packed = pack(tensors);
    this.tell(stream, (service) => service.openStream(this.id, stream, moving(packed, packed)));
  }

  resetStream(stream: number): void {
    this.tell(stream, (service) => service.resetStream(this.id, stream));
  }

  closeStream(stream: number): void {
    this.streamFailures.delete(stream);
    this.tell(stream, (service) => service.closeStream(this.id, stream));
  }

  dispose(): void {
    const { connection } = this;
    this.isDisposed = true;
    if (--connection.sessionCount === 0) {
      connection.end(new FourlaneError('disposed', 'the model was disposed of'));
    } else {
      this.opened
        .then(() => connection.receive(connection.service.close(this.id)))
        .catch(() => undefined);
    }
  }

  /** Sends a message that nobody waits for. If it fails, so do the stream's later runs. */
  private tell(
    stream: number,
    send: (service: Remote<ModelService>) => Promise<Reply<void>>,
  ): void {
    const { connection } = this;
    if (this.isDisposed) return;
    connection.receive(send(connection.service)).catch((error: unknown) => {
      this.streamFailures.set(stream, error as FourlaneError);
    });
  }

  private call<T>(
    cancellation: Cancellation,
    send: (service: Remote<ModelService>, call: number) => Promise<Reply<T>>,
  ): Promise<T> {
    const { connection } = this;
    const call = nextId++;
    return cancellation.race(
      connection.receive(send(connection.service, call)),
      () => void connection.service.cancel(call),
    );
  }
}
