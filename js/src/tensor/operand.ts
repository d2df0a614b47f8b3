// A tensor as the engine takes it, below the level at which results become tensors.

import { allocating, moveIn } from '../memory/heap.js';
import { requireEngine } from '../runtime/engine.js';
import { OperandTag, ResultField } from '../runtime/native.js';
import type { Layout } from './layout.js';
import type { Tensor } from './tensor.js';

/** Writes an operand to the shared buffer from `at` on, and gives the next position. */
export function writeTensor(
  buffer: Float64Array,
  at: number,
  storage: number,
  id: number,
  layout: Layout,
): number {
  buffer[at] = OperandTag.tensor;
  buffer[at + 1] = storage;
  buffer[at + 2] = id;
  return layout.write(buffer, at + 3);
}

let clone: number | undefined;

/** Has the engine copy a view's bytes into row-major order. No tape sees it. */
export function gatherBytes(tensor: Tensor): Uint8Array {
  const host = requireEngine();
  const { layout, anchor } = tensor;
  const cell = tensor.liveCell('data');
  allocating(host, () => {
    if (!moveIn(host, cell, anchor)) return -1;
    clone ??= host.check(host.native.findOp(host.text('clone')));
    writeTensor(host.buffer(), 0, cell.handle, 0, layout);
    return host.native.apply(clone, 1, 0);
  });
  const storage = host.buffer()[ResultField.storage];
  try {
    return host.bytes(storage, 0, layout.size * layout.elementBytes).slice();
  } finally {
    host.native.release(storage);
  }
}
