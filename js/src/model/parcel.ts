// Tensors on their way to and from the worker.
//
// The worker keeps the inputs and outputs of a model's latest run, which had to fit in its heap
// together anyway. The next run names those that it takes again, unchanged, by their positions.
// So a cache that is fed back, or an encoder's result, is not copied there at every step.

import type { DType } from '../dtype.js';
import type { Cell } from '../memory/cell.js';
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

/** An output, at the start of a buffer that its tensor will own. */
export interface PackedTensor extends Described {
  buffer: ArrayBuffer;
  size: number;
}

/** A smaller output's buffer costs more to send back than to make anew. */
const REUSED_BYTES = 1 << 14;

/**
 * Fresh memory costs several times as much to fill, so a buffer goes back and forth while it fits.
 * This takes one from `spares`, or makes one with room for a decoder's cache to grow.
 */
function bufferFor(size: number, spares: ArrayBuffer[]): ArrayBuffer {
  const index = spares.findIndex(({ byteLength }) => byteLength >= size && byteLength <= 2 * size);
  return index < 0 ? new ArrayBuffer(size + (size >> 3)) : spares.splice(index, 1)[0];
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
  const buffer = bufferFor(end, spare ? [spare] : []);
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

export function packOutput(tensor: Tensor, spares: ArrayBuffer[]): PackedTensor {
  const bytes = borrowBytes(tensor);
  const buffer = bufferFor(bytes.length, spares);
  new Uint8Array(buffer).set(bytes);
  return { dtype: tensor.dtype, shape: tensor.shape, buffer, size: bytes.length };
}

/** Makes tensors of a model's outputs, and finds the buffers that they have since let go of. */
export class OutputBuffers {
  /** Those of the last two runs: an output that is fed back outlives the start of the next. */
  private runs: { cell: Cell; buffer: WeakRef<ArrayBuffer> }[][] = [];

  unpack(outputs: PackedTensor[]): Tensor[] {
    const lent: (typeof this.runs)[0] = [];
    this.runs = [lent, ...this.runs.slice(0, 1)];
    return outputs.map(({ dtype, shape, buffer, size }) => {
      const tensor = outsideHeap(dtype, shape, new Uint8Array(buffer, 0, size));
      if (size >= REUSED_BYTES)
        lent.push({ cell: tensor.liveCell('run'), buffer: new WeakRef(buffer) });
      return tensor;
    });
  }

  /** A cell lets go of its bytes when it is freed or enters the heap, and never takes them back. */
  takeSpares(): ArrayBuffer[] {
    const freed = this.runs.flat().filter(({ cell }) => cell.outside === null);
    this.runs = this.runs.map((lent) => lent.filter(({ cell }) => cell.outside !== null));
    return freed.flatMap(({ buffer }) => buffer.deref() ?? []);
  }
}

/** Equal keys mean equal elements. Undefined if the tensor could change unnoticed. */
export function keyOf(tensor: Tensor): string | undefined {
  const stamp = stampOf(tensor.liveCell('run'));
  return stamp === 0 ? undefined : `${stamp}:${tensor.layout.offset}:${tensor.layout.signature}`;
}
