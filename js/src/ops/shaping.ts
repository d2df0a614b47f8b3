// Views, and the plain copies.

import { type DType, dtypeCode } from '../dtype.js';
import { FourlaneError, invalid } from '../errors.js';
import { classOf } from '../kinds.js';
import { type Axes, axisList, Integers, listOf, op } from '../tensor/dispatch.js';
import { through } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { axisOf, requireNumberOrArray, shapeOf } from './arguments.js';

/** The same elements in a new shape, in which one size may be -1. A view where possible. */
export function reshape(x: Tensor, shape: readonly number[]): Tensor {
  return op('reshape').apply([x, new Integers(shape)]);
}

/** Merges the axes from `first` to `last`, by default all, into one. A view where possible. */
export function flatten(x: Tensor, first = 0, last = -1): Tensor {
  const shape = [...shapeOf('flatten', x)];
  if (shape.length === 0) return reshape(x, [1]);
  const [start, end] = [axisOf('flatten', x, first), axisOf('flatten', x, last) + 1];
  if (start >= end) throw invalid('flatten', `axis ${first} comes after axis ${last}`);
  shape.splice(
    start,
    end - start,
    shape.slice(start, end).reduce((a, b) => a * b),
  );
  return reshape(x, shape);
}

/** A view with the axes in the given order, or reversed if there is none. */
export function transpose(x: Tensor, order: readonly number[] = []): Tensor {
  if (typeof order === 'number')
    throw invalid('transpose', 'the order is an array; to exchange two axes, use swapAxes');
  return op('transpose').apply([x], [order]);
}

/** A view with the axes in the given order. */
export function permute(x: Tensor, order: readonly number[]): Tensor {
  return transpose(x, order);
}

/** A view with two axes exchanged. */
export function swapAxes(x: Tensor, first: number, second: number): Tensor {
  const [a, b] = [axisOf('swapAxes', x, first), axisOf('swapAxes', x, second)];
  return transpose(
    x,
    x.layout.sizes.map((_, axis) => (axis === a ? b : axis === b ? a : axis)),
  );
}

/** A view without the given axes, which must have size 1, or without all that have. */
export function squeeze(x: Tensor, axes?: Axes): Tensor {
  return op('squeeze').apply([x, axisList(axes)]);
}

/** A view with new axes of size 1, at the given positions in the result. */
export function unsqueeze(x: Tensor, axes: Axes): Tensor {
  return op('unsqueeze').apply([x, axisList(axes)]);
}

/** A view that repeats `x`, broadcast with `shape`. A size of -1 stays as it is. */
export function expand(x: Tensor, shape: readonly number[]): Tensor {
  const keeps = Array.isArray(shape) && shape.includes(-1);
  return op('expand').apply([
    x,
    new Integers(keeps ? shape.map((size: number) => (size === -1 ? 1 : size)) : shape),
  ]);
}

/** Python's `start:end:step`. Bounds may be negative or left out, and `null` takes a whole axis. */
export type Range = readonly [start?: number | null, end?: number | null, step?: number] | null;

function sliceAxes(x: Tensor, ranges: readonly Range[], axes?: readonly number[]): Tensor {
  const steps = ranges.map((range) => range?.[2] ?? 1);
  const starts = ranges.map((range, axis) => range?.[0] ?? (steps[axis] > 0 ? 0 : -1));
  const ends = ranges.map((range, axis) => range?.[1] ?? (steps[axis] < 0 ? -Infinity : Infinity));
  return op('slice').apply([
    x,
    new Integers(starts),
    new Integers(ends),
    axisList(axes),
    new Integers(steps),
  ]);
}

/** A view of part of `x`, with one range per axis from the first: `x.slice([1, 3], null, [0, -1, 2])`. */
export function slice(x: Tensor, ...ranges: Range[]): Tensor {
  for (const range of ranges as unknown[]) {
    if (range !== null && !Array.isArray(range))
      throw invalid('slice', `a range is [start, end, step] or null, not ${classOf(range)}`);
  }
  return sliceAxes(x, ranges);
}

/** A view of one position of an axis, without that axis. */
export function select(x: Tensor, axis: number, index: number): Tensor {
  const size = shapeOf('select', x)[axisOf('select', x, axis)];
  if (!(index >= -size && index < size)) {
    throw new FourlaneError(
      'index_out_of_range',
      `select: index ${index} is out of range for an axis of size ${size}`,
    );
  }
  return through(sliceAxes(x, [[index, index + 1 || null]], [axis]), (part) => squeeze(part, axis));
}

/** A view with the given axes, or all, running backward. */
export function flip(x: Tensor, axes?: Axes): Tensor {
  if (axes !== undefined) requireNumberOrArray('flip', 'axes', axes);
  const list = axes === undefined ? shapeOf('flip', x).map((_, axis) => axis) : listOf(axes);
  return sliceAxes(
    x,
    list.map(() => [null, null, -1]),
    list,
  );
}

/** Views of `parts` equal parts, or of the parts between the given positions, as in NumPy. */
export function split(x: Tensor, parts: number | readonly number[], axis = 0): Tensor[] {
  const size = shapeOf('split', x)[axisOf('split', x, axis)];
  requireNumberOrArray('split', 'parts', parts);
  if (typeof parts === 'number' && !(Number.isInteger(parts) && parts > 0 && size % parts === 0)) {
    throw new FourlaneError(
      'shape_mismatch',
      `split: an axis of size ${size} has no ${parts} equal parts`,
    );
  }
  const cuts =
    typeof parts === 'number'
      ? Array.from({ length: parts - 1 }, (_, i) => ((i + 1) * size) / parts)
      : parts;
  return [0, ...cuts].map((start, i) => sliceAxes(x, [[start, cuts[i]]], [axis]));
}

/** A view of each position of an axis. */
export function unstack(x: Tensor, axis = 0): Tensor[] {
  return Array.from({ length: shapeOf('unstack', x)[axisOf('unstack', x, axis)] }, (_, index) =>
    select(x, axis, index),
  );
}

/** Converts to `dtype`. A float becomes an integer by dropping its fraction. A view if nothing changes. */
export function cast(x: Tensor, dtype: DType): Tensor {
  return op('cast').apply([x], [dtypeCode(dtype)]);
}

/** A dense copy with storage of its own. */
export function clone(x: Tensor): Tensor {
  return op('clone').apply([x]);
}

/** A view through which no gradient flows. */
export function stopGradient(x: Tensor): Tensor {
  return op('stopGradient').apply([x]);
}
