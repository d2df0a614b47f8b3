import { platform } from '../platform/platform.js';
import type { Cancellation } from './cancellation.js';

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
