import type { Cell } from './cell.js';

/** How much a scope holds of what has moved out of the heap, counting each tensor as at least a page. */
const MAX_OUTSIDE_BYTES = 128 * 2 ** 20;
const MIN_TENSOR_BYTES = 4096;

/** What each running scope has made. */
export const openScopes: { cell: Cell | null }[][] = [];

/**
 * A scope's list would keep the garbage of a long loop within it from the collector. So the lists
 * drop what is disposed of, and the oldest of what has moved out. Gives how many tensors remain.
 */
export function pruneScopes(): number {
  let remaining = 0;
  for (const made of openScopes) {
    let outsideBytes = 0;
    let first = made.length;
    for (let i = made.length - 1; i >= 0; i--) {
      const { cell } = made[i];
      if (cell === null) continue;
      if (cell.outside !== null) {
        if (outsideBytes > MAX_OUTSIDE_BYTES) continue;
        outsideBytes += Math.max(cell.size, MIN_TENSOR_BYTES);
      }
      made[--first] = made[i];
    }
    made.splice(0, first);
    remaining += made.length;
  }
  return remaining;
}
