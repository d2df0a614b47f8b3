import { FourlaneError, loadFailure } from '../errors.js';
import { Cancellation } from '../model/cancellation.js';
import { type Chunk, type Hosted, type HostedClass, invoke } from '../model/channel.js';
import { PackedSession } from '../model/packed-session.js';
import { beginSlice } from '../model/slices.js';
import { carrying, type ClassName, moving, type Reply, toReply } from '../model/transport.js';
import type { Engine } from '../runtime/engine.js';
import type { RuntimeInfo } from '../runtime/info.js';
import { launch } from '../runtime/init.js';
import type { Plan } from '../runtime/plan.js';
import * as shared from '../shared/engine-side.js';

/** Starting threads takes the processor from a small model's load, and a large one's lasts longer. */
const THREAD_DELAY_MS = 30;

type Classes = Record<string, HostedClass>;

/** Code that the worker loads on demand. It is given the worker's runtime, and has no copy of it. */
export type Extension = (runtime: typeof shared) => Classes;

interface Call {
  id: number;
  number: number;
  name: string;
  message: unknown;
}

/** What the worker offers. The other side numbers the models and the calls. */
export class ModelService {
  private setEngine!: (engine: Promise<Engine>) => void;
  private readonly engine = new Promise<Engine>((resolve) => (this.setEngine = resolve));
  private setModule!: (module: WebAssembly.Module) => void;
  private readonly extensions = new Map<string, Classes>();
  private readonly models = new Map<number, Promise<Hosted>>();
  private readonly calls = new Map<number, Cancellation>();

  constructor(private readonly loadExtension: (location: string) => Promise<Extension>) {
    // `start` reports a failure, and there may be no model yet.
    this.engine.catch(() => undefined);
  }

  /** Replies once the threads have started, which models do not wait for. */
  start(plan: Omit<Plan, 'module'>): Promise<Reply<RuntimeInfo>> {
    const module = new Promise<WebAssembly.Module>((resolve) => (this.setModule = resolve));
    const { engine, running } = launch({}, { ...plan, module, threadDelay: THREAD_DELAY_MS });
    this.setEngine(engine);
    return toReply(() => running);
  }

  /** The other side compiles the wasm, while this one starts and loads the glue. */
  supply(module: WebAssembly.Module): void {
    this.setModule(module);
  }

  open(id: number, kind: ClassName, options: unknown): void {
    const opening = Promise.all([this.findClass(kind), this.engine]).then(
      ([Kind, engine]) => new Kind(engine, options as never),
    );
    // The first call reports a failure, but the load may end before there is one.
    opening.catch(() => undefined);
    this.models.set(id, opening);
  }

  async call({ id, number, name, message }: Call): Promise<Reply<unknown>> {
    const cancellation = new Cancellation();
    this.calls.set(number, cancellation);
    const reply = await toReply(async () => {
      const model = await this.models.get(id);
      if (model === undefined) throw new FourlaneError('disposed', 'the model was disposed of');
      beginSlice();
      const result = await invoke(model, name, message, cancellation);
      if (name !== 'push') return result;
      // The bytes were only lent.
      const { bytes } = message as Chunk;
      return moving(bytes.buffer, [bytes]);
    });
    this.calls.delete(number);
    return 'value' in reply ? carrying(reply, reply.value) : reply;
  }

  cancel(number: number): void {
    this.calls.get(number)?.cancel(new Error('cancelled'));
  }

  close(id: number): Promise<Reply<void>> {
    const opening = this.models.get(id);
    this.models.delete(id);
    return toReply(async () => (await opening)?.dispose());
  }

  private async findClass(kind: ClassName): Promise<HostedClass> {
    if (kind === 'onnx') return PackedSession;
    const { location, name } = kind;
    const extension = await this.loadExtension(location).catch((cause: unknown) => {
      throw loadFailure(location, cause);
    });
    const classes = this.extensions.get(location) ?? extension(shared);
    this.extensions.set(location, classes);
    return classes[name];
  }
}
