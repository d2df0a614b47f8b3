// Reading and writing by index. A negative index counts from the end, and one out of range is an error.

import { type DType, dtypeCode } from '../dtype.js';
import { FourlaneError } from '../errors.js';
import { tensor } from '../tensor/create.js';
import { op, Scalar } from '../tensor/dispatch.js';
import { through } from '../tensor/temporaries.js';
import { Tensor } from '../tensor/tensor.js';
import { applyToScalars, choice, type Operand, optionsOf } from './arguments.js';
import { where } from './elementwise.js';
import { transpose, unstack } from './shaping.js';

/** A tensor of integers, or whole numbers in arrays. */
export type Indices = Tensor | number | readonly number[] | readonly (readonly number[])[];

function withIndices(user: string, indices: Indices, use: (list: Tensor) => Tensor): Tensor {
  if (indices instanceof Tensor) return use(indices);
  if (ArrayBuffer.isView(indices)) return through(tensor(indices), use);
  if (![indices].flat(2).every(Number.isInteger)) {
    throw new FourlaneError(
      'dtype_mismatch',
      `${user}: indices must be whole numbers, or a tensor`,
    );
  }
  return through(tensor(indices, { dtype: 'int64' }), use);
}

/** Whole slices along `axis`, which the shape of `indices` replaces. */
export function take(x: Tensor, indices: Indices, axis = 0): Tensor {
  return withIndices('take', indices, (list) => op('take').apply([x, list], [axis]));
}

/** One element per index: for axis 1, `out[i][j] = x[i][indices[i][j]]`. */
export function gather(x: Tensor, indices: Indices, axis = 0): Tensor {
  return withIndices('gather', indices, (list) => op('gather').apply([x, list], [axis]));
}

const COMBINATIONS = ['replace', 'add'] as const;

/** @inline */
type Write = (x: Tensor, indices: Indices, values: Operand, axis?: number) => Tensor;

function write(name: string, combination: (typeof COMBINATIONS)[number]): Write {
  return (x, indices, values, axis = 0) =>
    withIndices(name, indices, (list) => {
      const source =
        typeof values === 'number' && x instanceof Tensor
          ? new Scalar(values, x.layout.code)
          : values;
      return applyToScalars(
        op(name),
        [x, list, source],
        [axis, choice(name, COMBINATIONS, combination)],
      );
    });
}

/** A copy of `x` with values where `gather` would read. Of several for one place, the last wins. */
export const scatter = write('scatter', 'replace');
/** A copy of `x` with values added where `gather` would read. */
export const scatterAdd = write('scatter', 'add');
/** A copy of `x` with slices where `take` would read. Of several for one place, the last wins. */
export const indexCopy = write('put', 'replace');
/** A copy of `x` with slices added where `take` would read. */
export const indexAdd = write('put', 'add');

/** Adds a last axis of size `classes`, with a 1 at each index. The default dtype is float32. */
export function oneHot(indices: Indices, classes: number, options?: { dtype?: DType }): Tensor {
  const { dtype = 'float32' } = optionsOf('oneHot', options);
  return withIndices('oneHot', indices, (list) =>
    op('oneHot').apply([list], [dtypeCode(dtype), classes]),
  );
}

/** `value` where the bool `mask` holds, and `x` elsewhere. */
export function maskedFill(x: Tensor, mask: Tensor, value: Operand): Tensor {
  return where(mask, value, x);
}

/** A vector of the elements where the bool `mask`, broadcast with `x`, holds. */
export function maskedSelect(x: Tensor, mask: Tensor): Tensor {
  return op('maskedSelect').apply([x, mask]);
}

/** The coordinates of the elements that are not zero, as one int64 vector per axis. */
export function nonzero(x: Tensor): Tensor[] {
  return through(op('nonzero').apply([x]), unstack);
}

/** The coordinates of the elements that are not zero, as int64 `[count, axes]`. */
export function argwhere(x: Tensor): Tensor {
  return through(op('nonzero').apply([x]), transpose);
}
