import { CHUNK_BYTES, pushChunk } from '../io/chunks.js';
import { platform } from '../platform/platform.js';
import type { Engine } from '../runtime/engine.js';
import type { Cancellation } from './cancellation.js';
import type { Handle } from './handle.js';

/** How long work may keep the thread before other tasks, such as a cancel, get a turn. */
const SLICE_MS = 20;

let sliceEnd = 0;

/** Notes that other tasks have just had their turn. */
export function beginSlice(): void {
  sliceEnd = performance.now() + SLICE_MS;
}

/** Runs `step`, which is given the time that it may take, until it says that it is done. */
export async function inSlices(
  cancellation: Cancellation,
  step: (milliseconds: number) => boolean,
): Promise<void> {
  let time: number;
  do {
    time = sliceEnd - performance.now();
    if (time <= 0) {
      await platform().yieldTask();
      beginSlice();
      time = SLICE_MS;
    }
    cancellation.throwIfCancelled();
  } while (!step(time));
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
