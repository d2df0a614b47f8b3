import type { DType } from '../dtype.js';
import type { Tensor } from '../tensor/tensor.js';
import type { Cancellation } from './cancellation.js';
import type { ProfileEvent } from './profile.js';

/** An input or output of a model. */
export interface Port {
  readonly name: string;
  readonly dtype: DType;
  /** A size that may vary is its name, or '' if it has none. Absent if the rank may vary. */
  readonly shape?: readonly (number | string)[];
}

export interface Description {
  inputs: Port[];
  outputs: Port[];
  operations: string[];
}

export interface SessionOptions {
  fileSize: number | undefined;
  outputs: readonly string[];
}

export interface RunSettings {
  checkNaN?: boolean;
}

export interface Timings {
  runs: ProfileEvent[][];
  limitGflops: number;
}

/** One model, from its first byte to its disposal: on this thread, or in the worker. */
export interface Session {
  push(chunk: Uint8Array, cancellation: Cancellation): Promise<void>;
  finish(cancellation: Cancellation): Promise<Description>;
  /** Takes hold of the inputs before it returns, so that the caller may dispose of them at once. */
  run(inputs: Tensor[], settings: RunSettings, cancellation: Cancellation): Promise<Tensor[]>;
  /** Takes hold of the inputs in the same way. */
  profile(inputs: Tensor[], runs: number, cancellation: Cancellation): Promise<Timings>;
  dispose(): void;
}
