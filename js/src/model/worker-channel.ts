import { type Remote, wrap } from 'comlink';

import { FourlaneError, messageOf } from '../errors.js';
import { type ModelWorker, platform } from '../platform/platform.js';
import { chosenOptions, setWorkerInfo } from '../runtime/init.js';
import { Cancellation } from './cancellation.js';
import type { Channel, Hosted } from './channel.js';
import type { ModelService } from './service.js';
import { carrying, type ClassName, fromReply, moving, type Reply } from './transport.js';

/** Keeps the copying of a large chunk from holding up the page. */
const MESSAGE_BYTES = 1 << 22;

let nextId = 1;
let shared: Connection | undefined;

/** The one worker that models share. It ends with the last of them. */
class Connection {
  readonly service: Remote<ModelService>;
  userCount = 0;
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
    // If the engine cannot start, every call says so.
    this.receive(this.service.start(chosenOptions())).then(setWorkerInfo, () => undefined);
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

/** Makes a model in the shared worker. If that fails, its calls do. */
export function openWorkerChannel<T extends Hosted>(kind: ClassName, options: unknown): Channel<T> {
  const id = nextId++;
  const connection = (shared ??= new Connection());
  const { service } = connection;
  connection.userCount++;
  void service.open(id, kind, options);

  function call<R>(name: string, message: unknown, cancellation: Cancellation): Promise<R> {
    const number = nextId++;
    const reply = service.call(carrying({ id, number, name, message }, message));
    return cancellation.race(
      connection.receive(reply as Promise<Reply<R>>),
      () => void service.cancel(number),
    );
  }

  return {
    call,
    async push({ file, bytes }, cancellation) {
      for (let start = 0; start < bytes.length; start += MESSAGE_BYTES) {
        const copy = new Uint8Array(bytes.subarray(start, start + MESSAGE_BYTES));
        await call('push', moving({ file, bytes: copy }, [copy]), cancellation);
      }
    },
    dispose() {
      if (--connection.userCount === 0)
        connection.end(new FourlaneError('disposed', 'the model was disposed of'));
      else connection.receive(service.close(id)).catch(() => undefined);
    },
  };
}
