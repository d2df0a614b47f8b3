import { FourlaneError } from '../errors.js';
import { type Cancellation, withSignal } from './cancellation.js';
import type { Session } from './session.js';

const forgotten = new FinalizationRegistry<() => void>((release) => {
  release();
});

/** The life of a model, or of a stream or generation within one: its calls, and its end by disposal or by collection. */
export class Owner<Target = Session> {
  private isDisposed = false;
  private readonly running = new Set<Cancellation>();

  /** `release` must not refer to the owner. A parent lives at least as long as its child. */
  constructor(
    private readonly kind: string,
    private readonly session: Target,
    private readonly release: () => void,
    private readonly parent?: Owner<Target>,
  ) {
    forgotten.register(this, release, this);
  }

  liveSession(user: string): Target {
    if (this.isDisposed) throw this.disposedError(user);
    return this.parent?.liveSession(user) ?? this.session;
  }

  /** Runs work that the signal, or disposal, cancels. */
  call<T>(
    user: string,
    signal: AbortSignal | undefined,
    work: (session: Target, cancellation: Cancellation) => Promise<T>,
  ): Promise<T> {
    return withSignal(signal, async (cancellation) => {
      const session = this.liveSession(user);
      this.running.add(cancellation);
      this.parent?.running.add(cancellation);
      try {
        return await work(session, cancellation);
      } finally {
        this.running.delete(cancellation);
        this.parent?.running.delete(cancellation);
      }
    });
  }

  dispose(): void {
    if (this.isDisposed) return;
    this.isDisposed = true;
    for (const call of this.running) call.cancel(this.disposedError('run'));
    forgotten.unregister(this);
    this.release();
  }

  private disposedError(user: string): FourlaneError {
    return new FourlaneError('disposed', `${user}: the ${this.kind} was disposed of`);
  }
}
