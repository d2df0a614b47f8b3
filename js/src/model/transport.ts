// Results and errors in the form in which they cross to and from the worker.

import { transfer } from 'comlink';

import { type ErrorCode, FourlaneError, messageOf } from '../errors.js';

/** A class that the worker can make: its own, or one from a file that it loads. */
export type ClassName = 'onnx' | { location: string; name: string };

export type Reply<T> = { value: T } | { code: ErrorCode; message: string };

const moved = new WeakMap<object, ArrayBufferLike[]>();

/** Marks a message or a result: if it crosses threads, these buffers move and are not copied. */
export function moving<T extends object>(
  message: T,
  holders: readonly { buffer: ArrayBufferLike }[],
): T {
  moved.set(
    message,
    holders.map(({ buffer }) => buffer),
  );
  return message;
}

/** Has `envelope` move the buffers that its content was marked with. */
export function carrying<T>(envelope: T, content: unknown): T {
  const buffers = moved.get(content as object);
  return buffers === undefined ? envelope : transfer(envelope, buffers);
}

export async function toReply<T>(work: () => T | Promise<T>): Promise<Reply<T>> {
  try {
    return { value: await work() };
  } catch (error) {
    return error instanceof FourlaneError
      ? { code: error.code, message: error.message }
      : { code: 'worker_failed', message: messageOf(error) };
  }
}

export function fromReply<T>(reply: Reply<T>): T {
  if ('value' in reply) return reply.value;
  throw new FourlaneError(reply.code, reply.message);
}
