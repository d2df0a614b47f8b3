import { type Remote, wrap } from 'comlink';

import type { ModelService } from '../entry/worker-service.js';
import { FourlaneError, messageOf } from '../errors.js';
import { type ModelWorker, platform } from '../platform/platform.js';
import { onShutdown, planForWorker, setWorkerInfo } from '../runtime/init.js';
import { Cancellation } from './cancellation.js';
import type { Channel, Hosted } from './channel.js';
import { carrying, type ClassName, fromReply, moving, type Reply } from './transport.js';

/** Keeps the copying of a large chunk from holding up the page. */
const MESSAGE_BYTES = 1 << 20;

let nextId = 1;
let shared: Connection | undefined;

/** The one worker that models share. It ends with the last of them. */
class Connection {
  readonly service: Remote<ModelService>;
  /** The buffer of the last push, which the worker sends back: new ones would pile up as garbage. */
  spare: ArrayBuffer | undefined;
  private userCount = 0;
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
    onShutdown.add(this.dispose);
    // If the engine cannot start, every call says so.
    this.start().catch((error: unknown) => {
      this.end(error);
    });
  }

  /** Keeps the worker until the function that this gives is called, which says if others remain. */
  hold(): () => boolean {
    this.userCount++;
    return () => {
      if (--this.userCount === 0) this.dispose();
      return this.userCount > 0;
    };
  }

  takeBuffer(): ArrayBuffer {
    const buffer = this.spare ?? new ArrayBuffer(MESSAGE_BYTES);
    this.spare = undefined;
    return buffer;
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

  private async start(): Promise<void> {
    const { name, info, module } = await this.life.race(planForWorker());
    setWorkerInfo(info);
    const [running] = await Promise.all([
      this.receive(this.service.start({ name, info })),
      module.then((compiled) => void this.service.supply(compiled)),
    ]);
    setWorkerInfo(running);
  }

  private readonly dispose = (): void => {
    this.end(new FourlaneError('disposed', 'the model was disposed of'));
  };

  private end(reason: unknown): void {
    if (shared === this) shared = undefined;
    onShutdown.delete(this.dispose);
    this.life.cancel(reason);
    this.worker.terminate();
  }
}

/** Has the worker start while `work`, such as a request, is under way. */
export async function whileWorkerStarts<T>(work: () => Promise<T>): Promise<T> {
  const release = (shared ??= new Connection()).hold();
  try {
    return await work();
  } finally {
    release();
  }
}

/** Makes a model in the shared worker. If that fails, its calls do. */
export function openWorkerChannel<T extends Hosted>(kind: ClassName, options: unknown): Channel<T> {
  const id = nextId++;
  const connection = (shared ??= new Connection());
  const { service } = connection;
  const release = connection.hold();
  void service.open(id, kind, options);
  // Each look-up makes a proxy, which is registered for finalization.
  const { call: send } = service;

  function call<R>(name: string, message: unknown, cancellation: Cancellation): Promise<R> {
    const number = nextId++;
    const reply = send(carrying({ id, number, name, message }, message));
    return cancellation.race(
      connection.receive(reply as Promise<Reply<R>>),
      () => void service.cancel(number),
    );
  }

  return {
    call,
    async push({ file, bytes }, cancellation) {
      for (let start = 0; start < bytes.length; start += MESSAGE_BYTES) {
        const part = bytes.subarray(start, start + MESSAGE_BYTES);
        const copy = new Uint8Array(connection.takeBuffer(), 0, part.length);
        copy.set(part);
        const message = moving({ file, bytes: copy }, [copy]);
        connection.spare = await call<ArrayBuffer>('push', message, cancellation);
      }
    },
    dispose() {
      if (release()) connection.receive(service.close(id)).catch(() => undefined);
    },
  };
}
