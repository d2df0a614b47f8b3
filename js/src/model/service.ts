import { FourlaneError } from '../errors.js';
import { requireEngine } from '../runtime/engine.js';
import type { InitOptions, RuntimeInfo } from '../runtime/info.js';
import { init } from '../runtime/init.js';
import { Cancellation } from './cancellation.js';
import { LocalSession } from './local-session.js';
import type { Description, ExternalFile, RunSettings, SessionOptions, Timings } from './session.js';
import { beginSlice } from './slices.js';
import { moving, pack, type PackedTensor, type Reply, toReply, unpack } from './transport.js';
import { lend } from './values.js';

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
    });
  }

  push(id: number, call: number, file: number, chunk: Uint8Array): Promise<Reply<void>> {
    return this.serve(id, call, (session, cancellation) => session.push(file, chunk, cancellation));
  }

  externalFiles(id: number, call: number): Promise<Reply<ExternalFile[]>> {
    return this.serve(id, call, (session) => session.externalFiles());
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
      const outputs = await lend(unpack(packedInputs), (inputs) =>
        session.run(inputs, settings, cancellation),
      );
      return lend(outputs, pack);
    });
    return 'value' in reply ? moving(reply, reply.value) : reply;
  }

  profile(
    id: number,
    call: number,
    packedInputs: PackedTensor[],
    runs: number,
  ): Promise<Reply<Timings>> {
    return this.serve(id, call, (session, cancellation) =>
      lend(unpack(packedInputs), (inputs) => session.profile(inputs, runs, cancellation)),
    );
  }

  openStream(id: number, stream: number, packed: PackedTensor[]): Promise<Reply<void>> {
    return toReply(() => {
      lend(unpack(packed), (tensors) => this.sessions.get(id)?.openStream(stream, tensors));
    });
  }

  resetStream(id: number, stream: number): Promise<Reply<void>> {
    return toReply(() => this.sessions.get(id)?.resetStream(stream));
  }

  closeStream(id: number, stream: number): Promise<Reply<void>> {
    return toReply(() => this.sessions.get(id)?.closeStream(stream));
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
