import type { Turns } from '../turns.js';
import { Cancellation, FourlaneError, moving } from '../shared/engine-side.js';
import type { Continuation } from './continuation.js';
import type { Decoder } from './decoder.js';
import type { GeneratedToken } from './token.js';

/** How far generation runs ahead of its reader, so that it never waits for a message. */
const MAX_UNREAD = 64;

/** How long it then keeps the model for its reader, who may have gone, or be waiting for the model. */
const PATIENCE_MS = 250;

export interface Batch {
  tokens: GeneratedToken[];
  /** Those of the next token, which the reader must edit and give back. */
  logits?: Float32Array;
}

/** Runs a continuation in the background, in the model's turns, for a reader who takes batches. */
export class Generation {
  private readonly life = new Cancellation();
  private unread: GeneratedToken[] = [];
  private offered: Float32Array | undefined;
  private edited: Float32Array | undefined;
  private isAwaitingEdit = false;
  private failure: { error: unknown } | undefined;
  private waiting: (() => void)[] = [];

  constructor(
    private readonly decoder: Decoder,
    private readonly continuation: Continuation,
    private readonly editsLogits: boolean,
  ) {}

  async run(turns: Turns): Promise<void> {
    try {
      while (!(await turns.take(() => this.useTurn()))) await this.until(() => !this.isBlocked());
    } catch (error) {
      this.failure = { error };
      this.announce();
    }
  }

  /** Waits until there is something to take. */
  async take(edited: Float32Array | undefined): Promise<Batch> {
    if (edited !== undefined) {
      this.edited = edited;
      this.isAwaitingEdit = false;
      this.announce();
    }
    await this.until(() => this.unread.length > 0 || (this.offered ?? this.failure) !== undefined);
    const { unread: tokens, offered: logits } = this;
    if (tokens.length === 0 && this.failure) throw this.failure.error;
    this.unread = [];
    this.offered = undefined;
    this.announce();
    return moving({ tokens, logits }, logits ? [logits] : []);
  }

  stop(): void {
    this.life.cancel(new FourlaneError('disposed', 'the generation was stopped'));
    this.announce();
  }

  /** Gives true at the last token, and false if the reader is too slow for others to wait. */
  private async useTurn(): Promise<boolean> {
    const { decoder, continuation } = this;
    this.life.throwIfCancelled();
    continuation.resume();
    for (;;) {
      await decoder.compute(this.life);
      if (this.editsLogits && this.edited === undefined) {
        this.offered = decoder.logits().slice();
        this.isAwaitingEdit = true;
        this.announce();
        if (!(await this.readerCatchesUp())) return false;
      }
      if (this.edited !== undefined) decoder.logits().set(this.edited);
      this.edited = undefined;
      const token = continuation.next();
      this.unread.push(token);
      this.announce();
      if (token.stopReason !== undefined) return true;
      if (this.isBlocked() && !(await this.readerCatchesUp())) return false;
    }
  }

  private isBlocked(): boolean {
    return this.isAwaitingEdit || this.unread.length >= MAX_UNREAD;
  }

  private async readerCatchesUp(): Promise<boolean> {
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      this.announce();
    }, PATIENCE_MS);
    try {
      await this.until(() => isLate || !this.isBlocked());
    } finally {
      clearTimeout(timer);
    }
    return !this.isBlocked();
  }

  private async until(condition: () => boolean): Promise<void> {
    for (;;) {
      this.life.throwIfCancelled();
      if (condition()) return;
      await new Promise<void>((resolve) => this.waiting.push(resolve));
    }
  }

  private announce(): void {
    for (const wake of this.waiting) wake();
    this.waiting = [];
  }
}
