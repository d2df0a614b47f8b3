// The random ops that take a tensor.

import type { Tensor } from '../tensor/tensor.js';
import { optionsOf, shapeOf } from './arguments.js';
import { draw, type RandomSource } from './random.js';

/** Draws one int64 position of the last axis, with the odds of the logits' softmax. */
export function categorical(logits: Tensor, options?: RandomSource): Tensor {
  shapeOf('categorical', logits);
  return draw('categorical', optionsOf('categorical', options), logits, []);
}

/** Zeroes each element with probability `rate`, and scales the rest to keep the mean. */
export function dropout(x: Tensor, rate: number, options?: RandomSource): Tensor {
  shapeOf('dropout', x);
  return draw('dropout', optionsOf('dropout', options), x, [rate]);
}
