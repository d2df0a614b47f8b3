import type { Tensor } from '../tensor/tensor.js';
import { type Axes, axisList, op } from './dispatch.js';

export interface ReductionOptions {
  /** Keeps the reduced axes, with size 1. */
  keepdims?: boolean;
}

/** Without `axes`, it reduces all of them. */
type Reduction = (x: Tensor, axes?: Axes | null, options?: ReductionOptions) => Tensor;

function reduction(name: string): Reduction {
  return (x, axes, options) => op(name).apply([x, axisList(axes)], [options?.keepdims ?? false]);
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

/** The running sum along `axis`. */
export function cumsum(x: Tensor, axis: number): Tensor {
  return op('cumsum').apply([x, axisList(axis)]);
}
