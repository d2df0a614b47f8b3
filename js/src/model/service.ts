import { FourlaneError } from '../errors.js';
import { dispose } from '../memory/scope.js';
import { requireEngine } from '../runtime/engine.js';
import type { InitOptions, RuntimeInfo } from '../runtime/info.js';
import { init } from '../runtime/init.js';
import { Cancellation } from './cancellation.js';
import { LocalSession } from './local-session.js';
import type { Description, RunSettings, SessionOptions, Timings } from './session.js';
import { beginSlice } from './slices.js';
import { moving, pack, type PackedTensor, type Reply, toReply, unpack } from './transport.js';

/** What the worker offers. The other side numbers the sessions and the calls. */
export class ModelService {
  private readonly sessions = new Map<number, LocalSession>();
  private readonly calls = new Map<number, Cancellation>();

  start(options: InitOptions): Promise<Reply<RuntimeInfo>> {
    return toReply(() => init(options));
  }

  open(id: number, options: SessionOptions): Promise<Reply<void>> {
    return toReply(() => {
      this.sessions.set(id, new LocalSession(requireEngine(), options));
      return Promise.resolve();
    });
  }

  push(id: number, call: number, chunk: Uint8Array): Promise<Reply<void>> {
    return this.serve(id, call, (session, cancellation) => session.push(chunk, cancellation));
  }

  finish(id: number, call: number): Promise<Reply<Description>> {
    return this.serve(id, call, (session, cancellation) => session.finish(cancellation));
  }

  async run(
    id: number,
    call: number,
    packedInputs: PackedTensor[],
    settings: RunSettings,
  ): Promise<Reply<PackedTensor[]>> {
    const reply = await this.serve(id, call, async (session, cancellation) => {
      const inputs = unpack(packedInputs);
      const running = session.run(inputs, settings, cancellation);
      dispose(inputs);
      const outputs = await running;
      const packed = pack(outputs);
      dispose(outputs);
      return packed;
    });
    return 'value' in reply ? moving(reply, reply.value) : reply;
  }

  profile(
    id: number,
    call: number,
    packedInputs: PackedTensor[],
    runs: number,
  ): Promise<Reply<Timings>> {
    return this.serve(id, call, (session, cancellation) => {
      const inputs = unpack(packedInputs);
      const running = session.profile(inputs, runs, cancellation);
      dispose(inputs);
      return running;
    });
  }

  cancel(call: number): void {
    this.calls.get(call)?.cancel(new Error('cancelled'));
  }

  close(id: number): Reply<undefined> {
    this.sessions.get(id)?.dispose();
    this.sessions.delete(id);
    return { value: undefined };
  }

  private serve<T>(
    id: number,
    call: number,
    work: (session: LocalSession, cancellation: Cancellation) => Promise<T>,
  ): Promise<Reply<T>> {
    beginSlice();
    const cancellation = new Cancellation();
    this.calls.set(call, cancellation);
    return toReply(() => {
      const session = this.sessions.get(id);
      if (session === undefined) throw new FourlaneError('disposed', 'the model was disposed of');
      return work(session, cancellation);
    }).finally(() => this.calls.delete(call));
  }
}
