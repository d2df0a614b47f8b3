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
  /** The value is an array of tensors, which `dtype` and `shape` describe. */
  readonly sequence?: true;
  /** The value may be null. */
  readonly optional?: true;
}

export interface Description {
  inputs: Port[];
  outputs: Port[];
  operations: string[];
}

/** What a model's file declares, whether or not it can run. */
export interface Outline {
  inputs: Port[];
  outputs: Port[];
  /** How many nodes use each operator. */
  operators: Record<string, number>;
}

export interface SessionOptions {
  fileSize: number | undefined;
  outputs: readonly string[];
  sizes: Readonly<Record<string, number>>;
}

/** A file that holds some of a model's tensors. */
export interface ExternalFile {
  /** Relative to the model's folder, which it does not leave. */
  location: string;
  /** How many of its bytes are needed. */
  size: number;
}

/** Stands for the model's own file, among the indices of its external ones. */
export const MODEL_FILE = -1;

/**
 * One call of a stream. The worker may finish a call that its caller has just cancelled, so a
 * call's state takes effect only when a later call names it as the one that it follows.
 */
export interface StreamStep {
  stream: number;
  step: number;
  follows: number;
}

export interface RunSettings {
  checkNaN?: boolean;
  streamStep?: StreamStep;
}

export interface Timings {
  runs: ProfileEvent[][];
  limitGflops: number;
}

/**
 * One model, from its first byte to its disposal: on this thread, or in the worker. Tensors come
 * and go as the flat lists of values.ts. A method takes hold of those that it is given before it
 * returns, so that the caller may dispose of them at once.
 */
export interface Session {
  push(file: number, chunk: Uint8Array, cancellation: Cancellation): Promise<void>;
  /** Ends the model's own file. */
  externalFiles(cancellation: Cancellation): Promise<ExternalFile[]>;
  finish(cancellation: Cancellation): Promise<Description>;

  run(inputs: Tensor[], settings: RunSettings, cancellation: Cancellation): Promise<Tensor[]>;
  runSync(inputs: Tensor[], settings: RunSettings): Tensor[];
  profile(inputs: Tensor[], runs: number, cancellation: Cancellation): Promise<Timings>;

  /** The first tensor lists pairs of an output and an input. The initial state follows. */
  openStream(stream: number, tensors: Tensor[]): void;
  resetStream(stream: number): void;
  closeStream(stream: number): void;

  dispose(): void;
}
