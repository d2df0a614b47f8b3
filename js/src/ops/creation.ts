import { type DType, dtypeCode } from '../dtype.js';
import { tensor } from '../tensor/create.js';
import { Integers, listOf, op, Scalar } from '../tensor/dispatch.js';
import type { Element } from '../tensor/read.js';
import { through } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { optionsOf, shapeOf } from './arguments.js';
import { cast } from './shaping.js';

/** The size of each axis, or the length of a vector. */
export type Shape = number | readonly number[];

/** Options of the functions that make a tensor from a shape or a range. */
export interface CreationOptions {
  /** The default is float32. */
  dtype?: DType;
}

function codeIn(user: string, options: CreationOptions | undefined): number {
  return dtypeCode(optionsOf(user, options).dtype ?? 'float32');
}

function filled(shape: Shape, value: number, code: number): Tensor {
  return op('full').apply([new Scalar(value, code), new Integers(listOf(shape))], [code]);
}

/** 0 everywhere. */
export function zeros(shape: Shape, options?: CreationOptions): Tensor {
  return filled(shape, 0, codeIn('zeros', options));
}

/** 1 everywhere. */
export function ones(shape: Shape, options?: CreationOptions): Tensor {
  return filled(shape, 1, codeIn('ones', options));
}

/** One value everywhere. The dtype is what `tensor(value, options)` would have. */
export function full(shape: Shape, value: Element, options?: CreationOptions): Tensor {
  return through(tensor(value, optionsOf('full', options)), (scalar) =>
    op('full').apply([scalar, new Integers(listOf(shape))], [scalar.layout.code]),
  );
}

/** Zeros in the shape and dtype of `x`. */
export function zerosLike(x: Tensor): Tensor {
  return filled(shapeOf('zerosLike', x), 0, x.layout.code);
}

/** Ones in the shape and dtype of `x`. */
export function onesLike(x: Tensor): Tensor {
  return filled(shapeOf('onesLike', x), 1, x.layout.code);
}

/** Evenly spaced values from `start` up to, but without, `stop`. */
export function arange(stop: number, options?: CreationOptions): Tensor;
export function arange(start: number, stop: number, options?: CreationOptions): Tensor;
export function arange(
  start: number,
  stop: number,
  step: number,
  options?: CreationOptions,
): Tensor;
export function arange(...args: (number | CreationOptions | undefined)[]): Tensor {
  const { dtype = 'float32' } = optionsOf(
    'arange',
    typeof args.at(-1) === 'number' ? undefined : (args.pop() as CreationOptions | undefined),
  );
  const given = (args.length === 1 ? [0, ...args] : args) as (number | Tensor)[];
  const [start, stop, step = 1] = given;
  // The length must not depend on how the bounds would round to the dtype.
  const isWhole = [start, stop, step].every(Number.isSafeInteger);
  const exact = dtypeCode(isWhole ? 'int64' : 'float64');
  const bounds = [start, stop, step].map((bound) =>
    typeof bound === 'number' ? new Scalar(bound, exact) : bound,
  );
  return through(op('range').apply(bounds), (values) => cast(values, dtype));
}

/** `count` evenly spaced values from `start` to `stop`, which is left out if `endpoint` is false. */
export function linspace(
  start: number,
  stop: number,
  count = 50,
  options?: CreationOptions & { endpoint?: boolean },
): Tensor {
  return op('linspace').apply(
    [],
    [codeIn('linspace', options), start, stop, count, options?.endpoint ?? true],
  );
}

/** A matrix with ones on a diagonal: the main one, or one that lies `diagonal` above it. */
export function eye(rows: number, options?: CreationOptions & { diagonal?: number }): Tensor;
export function eye(
  rows: number,
  columns: number,
  options?: CreationOptions & { diagonal?: number },
): Tensor;
export function eye(
  rows: number,
  second?: number | (CreationOptions & { diagonal?: number }),
  third?: CreationOptions & { diagonal?: number },
): Tensor {
  const [columns, options] = typeof second === 'number' ? [second, third] : [rows, second];
  return op('eye').apply([], [codeIn('eye', options), rows, columns, options?.diagonal ?? 0]);
}
