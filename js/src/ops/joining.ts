// The ops that take a list of tensors.

import { invalid } from '../errors.js';
import { classOf } from '../kinds.js';
import { op } from '../tensor/dispatch.js';
import type { Tensor } from '../tensor/tensor.js';
import { tensorList } from './arguments.js';

/** Joins tensors along an existing axis. */
export function concat(tensors: readonly Tensor[], axis = 0): Tensor {
  return op('concat').apply(tensorList('concat', tensors), [axis]);
}

/** Joins tensors of one shape along a new axis. */
export function stack(tensors: readonly Tensor[], axis = 0): Tensor {
  return op('stack').apply(tensorList('stack', tensors), [axis]);
}

/** Sums products in NumPy's notation: `einsum('bij,bjk->bik', a, b)`. */
export function einsum(equation: string, ...operands: Tensor[]): Tensor {
  if (typeof equation !== 'string')
    throw invalid('einsum', `expected an equation, not ${classOf(equation)}`);
  const codes = new Float64Array(equation.length);
  for (let i = 0; i < codes.length; i++) codes[i] = equation.charCodeAt(i);
  return op('einsum').apply(operands, [codes]);
}
