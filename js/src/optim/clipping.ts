import { mapTensors, scope, stack, type Tensor, tensorsOf } from 'fourlane';

import { inRange, wideType } from './parameters.js';

/** The norm of all the tensors in a nesting, taken as one vector. */
export function globalNorm(gradients: unknown): Tensor {
  return scope(() => stack(tensorsOf(gradients).map((x) => x.cast(wideType(x)).norm())).norm());
}

/** Scales all the tensors alike, so that their global norm is at most `limit`. */
export function clipByNorm<Gradients>(gradients: Gradients, limit: number): Gradients {
  inRange('clipByNorm: the limit', limit);
  return scope(() => {
    const scale = globalNorm(gradients).add(1e-6).reciprocal().mul(limit).minimum(1);
    return mapTensors(gradients, (x) => x.mul(scale).cast(x.dtype));
  });
}

/** Limits each element to `[-limit, limit]`. */
export function clipByValue<Gradients>(gradients: Gradients, limit: number): Gradients {
  inRange('clipByValue: the limit', limit);
  return mapTensors(gradients, (x) => x.clip(-limit, limit));
}
