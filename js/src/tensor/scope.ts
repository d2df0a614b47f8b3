import { invalid, requireFunction } from '../errors.js';
import { classOf } from '../kinds.js';
import { openScopes } from '../memory/pruning.js';
import { type Tensor, tracking } from './tensor.js';
import { forEachTensor } from './walk.js';

/** Disposes of every tensor in the arguments, however they are nested. */
export function dispose(...values: unknown[]): void {
  forEachTensor(values, (tensor) => {
    tensor.dispose();
  });
}

const kept = new WeakSet<Tensor>();

/** Exempts the tensors in `value` from every `scope`, and gives it back. */
export function keep<T>(value: T): T {
  forEachTensor(value, (tensor) => kept.add(tensor));
  return value;
}

/** Disposes of what a scope has made, except what is exempt. */
export function disposeUnlessKept(made: readonly Tensor[]): void {
  for (const tensor of made) if (!tensor.disposed && !kept.has(tensor)) tensor.dispose();
}

function refuseAsync(): never {
  throw invalid('scope', 'the function must not be async, since the scope ends when it returns');
}

/** Runs `body`, then disposes of every tensor that it made, except those in what it returns. */
export function scope<T>(body: () => T): T {
  requireFunction('scope', body);
  if (classOf(body) === 'AsyncFunction') refuseAsync();
  const outer = tracking.made;
  const made: Tensor[] = [];
  const returned = new Set<Tensor>();
  openScopes.push((tracking.made = made));
  try {
    const result = body();
    if (classOf(result) === 'Promise') refuseAsync();
    forEachTensor(result, (tensor) => returned.add(tensor));
    return result;
  } finally {
    tracking.made = outer;
    openScopes.pop();
    for (const tensor of made) {
      if (tensor.disposed) continue;
      if (returned.has(tensor)) outer?.push(tensor);
      else if (!kept.has(tensor)) tensor.dispose();
    }
  }
}
