// Reductions, running results and sorting.

import { invalid } from '../errors.js';
import { type Axes, axisList, Integers, op } from '../tensor/dispatch.js';
import { through } from '../tensor/temporaries.js';
import type { Tensor } from '../tensor/tensor.js';
import { applyToScalars, type Operand, optionsOf, shapeOf } from './arguments.js';
import { gather } from './indexing.js';
import { flatten } from './shaping.js';

/** Options of every reduction. */
export interface ReductionOptions {
  /** Keeps the reduced axes, with size 1. */
  keepdims?: boolean;
}

/** Options of `var` and `std`. */
export interface VarianceOptions extends ReductionOptions {
  /** Taken off the count before dividing. The default is 0, as in NumPy; PyTorch's is 1. */
  ddof?: number;
}

/** Options of `norm`. */
export interface VectorNormOptions extends ReductionOptions {
  /** The default is 2. It may be infinite, and 0 counts what is not zero. */
  ord?: number;
}

/** Without `axes`, it reduces all of them. @inline */
type Reduction<Options = ReductionOptions> = (
  x: Tensor,
  axes?: Axes | null,
  options?: Options,
) => Tensor;

function reduction<Options extends ReductionOptions>(
  name: string,
  parameter?: (options: Partial<Options>) => number,
): Reduction<Options> {
  return (x, axes, given) => {
    const options = optionsOf(name, given);
    // TF.js's spelling, if it were ignored, would give a shape that broadcasts to a wrong result.
    if ('keepDims' in options) throw invalid(name, 'the option is keepdims, not keepDims');
    return op(name).apply(
      [x, axisList(axes)],
      [options.keepdims ?? false, parameter?.(options) ?? 0],
    );
  };
}

/** The sum. Integers and bools add up in 64 bits. */
export const sum = reduction('sum');
/** The mean. Integers give float64. */
export const mean = reduction('mean');
/** The product. Integers and bools multiply in 64 bits. */
export const prod = reduction('prod');
/** The largest value. NaN wins, and an empty axis is an error. */
export const max = reduction('max');
/** The smallest value. NaN wins, and an empty axis is an error. */
export const min = reduction('min');
/** The position of the first largest value, as int64. */
export const argmax = reduction('argmax');
/** The position of the first smallest value, as int64. */
export const argmin = reduction('argmin');
/** Whether any value is not zero. */
export const any = reduction('any');
/** Whether no value is zero. */
export const all = reduction('all');
/** log(sum(exp(x))), without overflow. */
export const logSumExp = reduction('logSumExp');
/** The mean squared distance from the mean. */
const variance = reduction<VarianceOptions>('var', ({ ddof = 0 }) => ddof);
export { variance as var };
/** The square root of the variance. */
export const std = reduction<VarianceOptions>('std', ({ ddof = 0 }) => ddof);
/** The vector norm, with all the given axes taken as one. */
export const norm = reduction<VectorNormOptions>('norm', ({ ord = 2 }) => ord);

function running(name: string): (x: Tensor, axis?: number) => Tensor {
  return (x, axis) =>
    axis === undefined
      ? through(flatten(x), (flat) => op(name).apply([flat, axisList(0)]))
      : op(name).apply([x, axisList(axis)]);
}

/** The running sum along `axis`, or over the flattened `x`. */
export const cumsum = running('cumsum');
/** The running product along `axis`, or over the flattened `x`. */
export const cumprod = running('cumprod');

/** `out[t] = factors[t] * out[t - 1] + x[t]` along `axis`, from `out[0] = x[0]`. The two broadcast. */
export function linearScan(x: Tensor, factors: Operand, axis = 0): Tensor {
  shapeOf('linearScan', x);
  return applyToScalars(op('linearScan'), [x, axisList(axis), factors]);
}

function sorting(
  name: string,
): (x: Tensor, axis?: number, options?: { descending?: boolean }) => Tensor {
  return (x, axis = -1, options) =>
    op(name).apply([x], [axis, optionsOf(name, options).descending ?? false]);
}

/** The values in order, along the last axis by default. NaN is the largest. */
export const sort = sorting('sort');
/** The int64 positions that would sort the values. Equal values keep their order. */
export const argsort = sorting('argsort');

/** Options of `topK`. */
export interface TopKOptions {
  /** The default is the last. */
  axis?: number;
  /** If false, the smallest are taken. */
  largest?: boolean;
}

/** The `k` largest values, the largest first, and their int64 positions. */
export function topK(
  x: Tensor,
  k: number,
  options?: TopKOptions,
): { values: Tensor; indices: Tensor } {
  const { axis = -1, largest = true } = optionsOf('topK', options);
  const indices = op('argsort').apply([x, new Integers([k])], [axis, largest]);
  return { values: gather(x, indices, axis), indices };
}
