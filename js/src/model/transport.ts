// Tensors and errors in the form in which they cross to and from the worker.

import { transfer } from 'comlink';

import type { DType } from '../dtype.js';
import { type ErrorCode, FourlaneError, messageOf } from '../errors.js';
import { fromBytes } from '../tensor/create.js';
import type { Tensor } from '../tensor/tensor.js';

export interface PackedTensor {
  dtype: DType;
  shape: readonly number[];
  buffer: ArrayBuffer;
}

export type Reply<T> = { value: T } | { code: ErrorCode; message: string };

/** Copies the tensors, so that sending them detaches nothing of the user's. */
export function pack(tensors: Tensor[]): PackedTensor[] {
  return tensors.map((tensor) => ({
    dtype: tensor.dtype,
    shape: tensor.shape,
    buffer: tensor.data().buffer as ArrayBuffer,
  }));
}

/** Marks `message` to be sent with the tensors' buffers moved rather than copied again. */
export function moving<T>(message: T, tensors: PackedTensor[]): T {
  return transfer(
    message,
    tensors.map(({ buffer }) => buffer),
  );
}

export function unpack(tensors: PackedTensor[]): Tensor[] {
  return tensors.map(({ dtype, shape, buffer }) =>
    fromBytes(dtype, shape, new Uint8Array(buffer), true),
  );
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
