import { classOf } from './kinds.js';
import { printableLines } from './printable.js';

/** The engine's codes, in the order of its `ErrorCode`. */
export const ENGINE_ERROR_CODES = [
  'invalid_argument',
  'shape_mismatch',
  'dtype_mismatch',
  'index_out_of_range',
  'out_of_memory',
  'invalid_model',
  'unsupported',
] as const;

/** What kind of failure a `FourlaneError` is. Unlike its message, it is meant for programs. */
export type ErrorCode =
  | (typeof ENGINE_ERROR_CODES)[number]
  | 'not_initialized'
  | 'disposed'
  | 'load_failed'
  | 'save_failed'
  | 'worker_failed';

/** Every error that Fourlane raises. The runtime stays usable after any of them. */
export class FourlaneError extends Error {
  override readonly name = 'FourlaneError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    super(printableLines(message), options);
  }
}

/** Names what could not be loaded, and why. */
export function loadFailure(what: string, cause: unknown): FourlaneError {
  return new FourlaneError('load_failed', `cannot load ${what}: ${messageOf(cause)}`, { cause });
}

export function messageOf(error: unknown): string {
  const { message, cause } = Object(error) as Partial<Error>;
  if (message === undefined) return String(error);
  const reason = cause === undefined ? '' : messageOf(cause);
  return message.includes(reason) ? message : `${message} (${reason})`;
}

/** The error for a bad argument. `user` is the function that was given it. */
export function invalid(user: string, problem: string): FourlaneError {
  return new FourlaneError('invalid_argument', `${user}: ${problem}`);
}

export function requireFunction(user: string, value: unknown): void {
  if (typeof value !== 'function')
    throw invalid(user, `expected a function, not ${classOf(value)}`);
}
