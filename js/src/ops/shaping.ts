import { type DType, dtypeCode } from '../dtype.js';
import { classOf, isArray, FourlaneError } from '../errors.js';
import { tensor } from '../tensor/create.js';
import { Tensor } from '../tensor/tensor.js';
import { type Axes, axisList, Integers, op } from './dispatch.js';

/** The same elements in a new shape, in which one size may be -1. A view where possible. */
export function reshape(x: Tensor, shape: readonly number[]): Tensor {
  return op('reshape').apply([x, new Integers(shape)]);
}

/** A view with the axes in the given order, or reversed if there is none. */
export function transpose(x: Tensor, order: readonly number[] = []): Tensor {
  return op('transpose').apply([x], [order]);
}

/** A view without the given axes, which must have size 1, or without all that have. */
export function squeeze(x: Tensor, axes?: Axes): Tensor {
  return op('squeeze').apply([x, axisList(axes)]);
}

/** A view with new axes of size 1, at the given positions in the result. */
export function unsqueeze(x: Tensor, axes: Axes): Tensor {
  return op('unsqueeze').apply([x, axisList(axes)]);
}

/** A view that repeats `x`, broadcast with `shape`. */
export function expand(x: Tensor, shape: readonly number[]): Tensor {
  return op('expand').apply([x, new Integers(shape)]);
}

/** Python's `start:end:step`. Bounds may be negative or left out, and `null` takes a whole axis. */
export type Range = readonly [start?: number | null, end?: number | null, step?: number] | null;

/** A view of part of `x`, with one range per axis from the first: `x.slice([1, 3], null, [0, -1, 2])`. */
export function slice(x: Tensor, ...ranges: Range[]): Tensor {
  for (const range of ranges as unknown[]) {
    if (range !== null && !Array.isArray(range)) {
      throw new FourlaneError(
        'invalid_argument',
        `slice: a range is [start, end, step] or null, not ${classOf(range)}`,
      );
    }
  }
  const steps = ranges.map((range) => range?.[2] ?? 1);
  const starts = ranges.map((range, axis) => range?.[0] ?? (steps[axis] > 0 ? 0 : -1));
  const ends = ranges.map((range, axis) => range?.[1] ?? steps[axis] * Infinity);
  return op('slice').apply([
    x,
    new Integers(starts),
    new Integers(ends),
    undefined,
    new Integers(steps),
  ]);
}

/** Joins tensors along an existing axis. */
export function concat(tensors: readonly Tensor[], axis = 0): Tensor {
  if (!isArray(tensors)) {
    throw new FourlaneError(
      'invalid_argument',
      `concat: expected an array of tensors, not ${classOf(tensors)}`,
    );
  }
  return op('concat').apply(tensors, [axis]);
}

/** Whole slices along `axis`, which the shape of `indices` replaces. Negative indices count from the end. */
export function take(x: Tensor, indices: Tensor | number | readonly number[], axis = 0): Tensor {
  if (indices instanceof Tensor) return op('take').apply([x, indices], [axis]);
  if (![indices].flat(Infinity).every(Number.isInteger)) {
    throw new FourlaneError('dtype_mismatch', 'take: indices must be whole numbers, or a tensor');
  }
  const list = tensor(indices, { dtype: 'int64' });
  try {
    return take(x, list, axis);
  } finally {
    list.dispose();
  }
}

/** One element per index: for axis 1, `out[i][j] = x[i][indices[i][j]]`. */
export function gather(x: Tensor, indices: Tensor, axis = 0): Tensor {
  return op('gather').apply([x, indices], [axis]);
}

/** Converts to `dtype`. A float becomes an integer by dropping its fraction. A view if nothing changes. */
export function cast(x: Tensor, dtype: DType): Tensor {
  return op('cast').apply([x], [dtypeCode(dtype)]);
}

/** A dense copy with storage of its own. */
export function clone(x: Tensor): Tensor {
  return op('clone').apply([x]);
}
