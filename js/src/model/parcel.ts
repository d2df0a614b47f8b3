// Tensors on their way to and from the worker.
//
// The worker keeps the inputs and outputs of a model's latest run, which had to fit in its heap
// together anyway. The next run names those that it takes again, unchanged, by their positions.
// So a cache that is fed back, or an encoder's result, is not copied there at every step.

import type { DType } from '../dtype.js';
import { stampOf } from '../memory/heap.js';
import { fromBytes, outsideHeap } from '../tensor/create.js';
import { borrowBytes } from '../tensor/read.js';
import type { Tensor } from '../tensor/tensor.js';

interface Described {
  dtype: DType;
  shape: readonly number[];
}

/** Inputs: each is in the buffer, or is a position among the latest run's inputs and outputs. */
export interface Parcel {
  items: (number | (Described & { start: number; end: number }))[];
  buffer: ArrayBuffer;
}

/** An output, in a buffer that its tensor will own. */
export interface PackedTensor extends Described {
  buffer: ArrayBuffer;
}

/** Fresh memory costs several times as much to fill, so a buffer goes back and forth while it fits. */
function bufferFor(size: number, spare: ArrayBuffer | undefined): ArrayBuffer {
  const fits = spare !== undefined && spare.byteLength >= size && spare.byteLength <= 4 * size;
  return fits ? spare : new ArrayBuffer(size);
}

/** Copies the tensors that have no position, so that sending them detaches nothing of the user's. */
export function packInputs(
  tensors: Tensor[],
  positions: readonly (number | undefined)[] = [],
  spare?: ArrayBuffer,
): Parcel {
  let end = 0;
  const items = tensors.map(({ dtype, shape, layout }, i) => {
    const size = layout.size * layout.elementBytes;
    return positions[i] ?? { dtype, shape, start: end, end: (end += size) };
  });
  const buffer = bufferFor(end, spare);
  for (const [i, item] of items.entries())
    if (typeof item !== 'number') new Uint8Array(buffer).set(borrowBytes(tensors[i]), item.start);
  return { items, buffer };
}

/** Gives tensors of its own making, and those of `latest` that the parcel names. */
export function unpackInputs({ items, buffer }: Parcel, latest: readonly Tensor[] = []): Tensor[] {
  return items.map((item) => {
    if (typeof item === 'number') {
      if (item < latest.length) return latest[item];
      throw new Error('the run before this one could not take its inputs');
    }
    const bytes = new Uint8Array(buffer, item.start, item.end - item.start);
    return fromBytes(item.dtype, item.shape, bytes, false);
  });
}

export function packOutput(tensor: Tensor): PackedTensor {
  return { dtype: tensor.dtype, shape: tensor.shape, buffer: tensor.data().buffer as ArrayBuffer };
}

export function unpackOutput({ dtype, shape, buffer }: PackedTensor): Tensor {
  return outsideHeap(dtype, shape, new Uint8Array(buffer));
}

/** Equal keys mean equal elements. Undefined if the tensor could change unnoticed. */
export function keyOf(tensor: Tensor): string | undefined {
  const stamp = stampOf(tensor.liveCell('run'));
  return stamp === 0 ? undefined : `${stamp}:${tensor.layout.offset}:${tensor.layout.signature}`;
}
