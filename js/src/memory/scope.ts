import { classOf, FourlaneError } from '../errors.js';
import { Tensor, tracking } from '../tensor/tensor.js';

/** Calls `visit` on each tensor within arrays, maps, sets and objects, at any depth. */
function forEachTensor(
  value: unknown,
  visit: (tensor: Tensor) => void,
  seen = new Set<unknown>(),
): void {
  if (value instanceof Tensor) {
    visit(value);
  } else if (
    typeof value === 'object' &&
    value !== null &&
    !ArrayBuffer.isView(value) &&
    !seen.has(value)
  ) {
    seen.add(value);
    const isCollection = ['Map', 'Set'].includes(classOf(value));
    const items = isCollection ? (value as Set<unknown>).values() : Object.values(value);
    for (const item of items) forEachTensor(item, visit, seen);
  }
}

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

function refuseAsync(): never {
  throw new FourlaneError(
    'invalid_argument',
    'scope: the function must not be async, since the scope ends when it returns',
  );
}

/** Runs `body`, then disposes of every tensor that it made, except those in what it returns. */
export function scope<T>(body: () => T): T {
  if (typeof body !== 'function')
    throw new FourlaneError('invalid_argument', `scope: expected a function, not ${classOf(body)}`);
  if (classOf(body) === 'AsyncFunction') refuseAsync();
  const outer = tracking.made;
  const made: Tensor[] = [];
  const returned = new Set<Tensor>();
  tracking.made = made;
  try {
    const result = body();
    if (classOf(result) === 'Promise') refuseAsync();
    forEachTensor(result, (tensor) => returned.add(tensor));
    return result;
  } finally {
    tracking.made = outer;
    for (const tensor of made) {
      if (tensor.disposed) continue;
      if (returned.has(tensor)) outer?.push(tensor);
      else if (!kept.has(tensor)) tensor.dispose();
    }
  }
}
