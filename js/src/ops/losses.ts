import { op } from '../tensor/dispatch.js';
import type { Tensor } from '../tensor/tensor.js';
import { choice, optionsOf } from './arguments.js';

const REDUCTIONS = ['mean', 'sum', 'none'] as const;

/** Options of every loss. */
export interface LossOptions {
  /** Bools or weights, broadcast to the losses. What it hides may hold anything. A mean divides by its sum. */
  mask?: Tensor;
  /** The default is `mean`. */
  reduction?: (typeof REDUCTIONS)[number];
}

/** Options of the two cross-entropies. */
export interface EntropyOptions extends LossOptions {
  /** The share of each target to spread evenly over all classes. */
  labelSmoothing?: number;
}

/** @inline */
type Loss<Options> = (predictions: Tensor, targets: Tensor, options?: Options) => Tensor;

function loss(name: string): Loss<EntropyOptions> {
  return (predictions, targets, options) => {
    const { mask, reduction = 'mean', labelSmoothing = 0 } = optionsOf(name, options);
    return op(name).apply(
      [predictions, targets, mask],
      [choice(name, REDUCTIONS, reduction), labelSmoothing],
    );
  };
}

/** The mean squared error between two tensors of one shape. */
export const mseLoss: Loss<LossOptions> = loss('mseLoss');
/** The cross-entropy between logits, not probabilities, and targets from 0 to 1 of the same shape. */
export const binaryCrossEntropy = loss('binaryCrossEntropy');
/** The cross-entropy between logits, with the classes last, and integer labels or probabilities. */
export const crossEntropy = loss('crossEntropy');
