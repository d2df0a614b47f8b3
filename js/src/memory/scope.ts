import { classOf, FourlaneError } from '../errors.js';
import { type Tensor, tracking } from '../tensor/tensor.js';
import { forEachTensor } from './walk.js';

/** Disposes of every tensor in the arguments, however they are nested. */
export function dispose(...values: unknown[]): void {
  forEachTensor(values, (tensor) => {
    tensor.dispose();
  });
}

const kept = new WeakSet<Tensor>();

/** Exempts the tensors in `value` from every `scope`, and gives it back. */
export function keep<T>(value: T): T {
  forEachTensor(value, (tensor) => kept.add(tensor));
  return value;
}

/** Disposes of what a scope has made, except what is exempt. */
export function disposeUnlessKept(made: readonly Tensor[]): void {
  for (const tensor of made) if (!tensor.disposed && !kept.has(tensor)) tensor.dispose();
}

/** How much a scope holds of what has moved out of the heap, counting each tensor as at least a page. */
const MAX_OUTSIDE_BYTES = 128 * 2 ** 20;
const MIN_TENSOR_BYTES = 4096;

/** What each running scope has made. */
const open: Tensor[][] = [];

/**
 * A scope's list would keep the garbage of a long loop within it from the collector. So the lists
 * drop what is disposed of, and the oldest of what has moved out. Gives how many tensors remain.
 */
export function pruneScopes(): number {
  let remaining = 0;
  for (const made of open) {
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

function refuseAsync(): never {
  throw new FourlaneError(
    'invalid_argument',
    'scope: the function must not be async, since the scope ends when it returns',
  );
}

/** Runs `body`, then disposes of every tensor that it made, except those in what it returns. */
export function scope<T>(body: () => T): T {
  if (typeof body !== 'function')
    throw new FourlaneError('invalid_argument', `scope: expected a function, not ${classOf(body)}`);
  if (classOf(body) === 'AsyncFunction') refuseAsync();
  const outer = tracking.made;
  const made: Tensor[] = [];
  const returned = new Set<Tensor>();
  open.push((tracking.made = made));
  try {
    const result = body();
    if (classOf(result) === 'Promise') refuseAsync();
    forEachTensor(result, (tensor) => returned.add(tensor));
    return result;
  } finally {
    tracking.made = outer;
    open.pop();
    for (const tensor of made) {
      if (tensor.disposed) continue;
      if (returned.has(tensor)) outer?.push(tensor);
      else if (!kept.has(tensor)) tensor.dispose();
    }
  }
}
