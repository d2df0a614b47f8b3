import { FourlaneError } from '../errors.js';
import { classOf } from '../kinds.js';

/** The state of one call that may be cancelled. It is far cheaper to make than an AbortController. */
export class Cancellation {
  private outcome: { reason: unknown } | undefined;
  private readonly listeners = new Set<() => void>();

  cancel(reason: unknown): void {
    if (this.outcome !== undefined) return;
    this.outcome = { reason };
    for (const listener of this.listeners) listener();
  }

  throwIfCancelled(): void {
    if (this.outcome !== undefined) throw this.outcome.reason;
  }

  /** Settles like `work`, but rejects at once, after calling `stop`, if this is cancelled first. */
  async race<T>(work: Promise<T>, stop?: () => void): Promise<T> {
    let listener = (): void => undefined;
    const cancelled = new Promise<void>((resolve) => {
      listener = () => {
        stop?.();
        resolve();
      };
    });
    if (this.outcome === undefined) this.listeners.add(listener);
    else listener();
    try {
      await Promise.race([cancelled, work]);
    } finally {
      this.listeners.delete(listener);
    }
    this.throwIfCancelled();
    return work;
  }
}

/** Runs `body` with a cancellation that follows `signal`. */
export async function withSignal<T>(
  signal: AbortSignal | undefined,
  body: (cancellation: Cancellation) => Promise<T>,
): Promise<T> {
  if (signal !== undefined && classOf(signal) !== 'AbortSignal') {
    throw new FourlaneError(
      'invalid_argument',
      `signal must be an AbortSignal, not ${classOf(signal)}`,
    );
  }
  if (signal?.aborted) throw signal.reason;
  const cancellation = new Cancellation();
  const abort = (): void => {
    cancellation.cancel(signal?.reason);
  };
  signal?.addEventListener('abort', abort);
  try {
    return await cancellation.race(body(cancellation));
  } finally {
    signal?.removeEventListener('abort', abort);
  }
}
