import type { Engine } from '../runtime/engine.js';
import { startEngine } from '../runtime/init.js';
import type { Cancellation } from './cancellation.js';

/** Some bytes of one of a model's files. */
export interface Chunk {
  file: number;
  bytes: Uint8Array;
}

/**
 * A model beside its engine, on this thread or in the worker. Each method that a channel calls
 * takes one message and a `Cancellation`. Messages and results must survive structured cloning.
 */
export interface Hosted {
  push(chunk: Chunk, cancellation: Cancellation): Promise<void>;
  dispose(): void;
}

export type HostedClass<T extends Hosted = Hosted, Options = never> = new (
  host: Engine,
  options: Options,
) => T;

type MessageOf<Method> = Method extends (message: infer M, cancellation: never) => unknown
  ? M
  : never;
type ResultOf<Method> = Method extends (...all: never[]) => infer R ? Awaited<R> : never;

/** Calls a hosted model, wherever it is. Calls begin in the order in which they are made. */
export interface Channel<T extends Hosted> {
  call<Name extends keyof T & string>(
    name: Name,
    message: MessageOf<T[Name]>,
    cancellation: Cancellation,
  ): Promise<ResultOf<T[Name]>>;
  /** Borrows the bytes, however many they are. */
  push(chunk: Chunk, cancellation: Cancellation): Promise<void>;
  dispose(): void;
}

export async function invoke<Result>(
  target: Hosted,
  name: string,
  message: unknown,
  cancellation: Cancellation,
): Promise<Result> {
  type Method = (message: unknown, cancellation: Cancellation) => Result | Promise<Result>;
  return (target as unknown as Record<string, Method>)[name](message, cancellation);
}

/** Makes a model on this thread. */
export async function openLocalChannel<T extends Hosted, Options>(
  Kind: HostedClass<T, Options>,
  options: Options,
): Promise<Channel<T>> {
  const target = new Kind(await startEngine(), options);
  return {
    call: (name, message, cancellation) => invoke(target, name, message, cancellation),
    push: (chunk, cancellation) => target.push(chunk, cancellation),
    dispose: () => {
      target.dispose();
    },
  };
}
