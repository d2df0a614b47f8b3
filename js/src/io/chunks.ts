import { allocating } from '../memory/heap.js';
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
