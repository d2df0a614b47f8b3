// What optimisers and averages require of their tensors and settings.

import { FourlaneError, type Tensor, tensorsOf } from 'fourlane';

import { namedTensors } from '../training/state.js';

/** Gives a setting back if it is in `[0, below)`. */
export function inRange(name: string, value: number, below = Infinity): number {
  if (typeof value === 'number' && value >= 0 && value < below) return value;
  throw new FourlaneError(
    'invalid_argument',
    `${name} must be at least 0 and below ${below}, not ${value}`,
  );
}

/** The dtype in which sums and averages of `x` are kept. */
export function wideType(x: Tensor): 'float32' | 'float64' {
  return x.dtype === 'float64' ? x.dtype : 'float32';
}

/** Each tensor of a nesting of parameters once, with the path of its first place. */
export function trainable(user: string, parameters: unknown): Map<Tensor, string> {
  const reachable = new Set(tensorsOf(parameters));
  const paths = new Map<Tensor, string>();
  const refuse = (problem: string): never => {
    throw new FourlaneError('invalid_argument', `${user} needs ${problem}`);
  };
  for (const [path, x] of Object.entries(namedTensors(parameters))) {
    if (!reachable.has(x)) refuse('module.parameters(), not the module itself');
    if (!x.dtype.includes('float')) refuse(`floats, but "${path}" is ${x.dtype}`);
    if (!paths.has(x)) paths.set(x, path);
  }
  return paths.size > 0 ? paths : refuse('tensors to train, such as module.parameters()');
}
