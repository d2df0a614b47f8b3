import { allocating } from '../memory/heap.js';
import type { Cancellation } from '../model/cancellation.js';
import type { Handle } from '../model/handle.js';
import { inSlices } from '../model/slices.js';
import type { Engine } from '../runtime/engine.js';
import { STORAGE_HEADER_BYTES } from '../runtime/native.js';

export const CHUNK_BYTES = 1 << 18;

/** Copies at most `CHUNK_BYTES` to the heap, for a parser's `push(address, length)`. */
export function pushChunk(
  host: Engine,
  chunk: Uint8Array,
  push: (address: number, length: number) => number,
): void {
  const staging = allocating(host, () => host.native.allocate(CHUNK_BYTES));
  try {
    host.bytes(staging, 0, chunk.length).set(chunk);
    host.check(push(staging + STORAGE_HEADER_BYTES, chunk.length));
  } finally {
    host.native.release(staging);
  }
}

/** Gives a model's parser any number of bytes, and lets other tasks run meanwhile. */
export function pushInSlices(
  host: Engine,
  model: Handle,
  bytes: Uint8Array,
  cancellation: Cancellation,
  push: (model: number, address: number, length: number) => number,
): Promise<void> {
  let done = 0;
  return inSlices(cancellation, () => {
    const live = model.live();
    pushChunk(host, bytes.subarray(done, (done += CHUNK_BYTES)), (address, length) =>
      push(live, address, length),
    );
    return done >= bytes.length;
  });
}
