import type { Tensor } from './tensor.js';

/** Calls `use` with a tensor, and disposes of that tensor afterwards. */
export function through<Result>(temporary: Tensor, use: (x: Tensor) => Result): Result {
  try {
    return use(temporary);
  } finally {
    temporary.dispose();
  }
}

/** The same for several. They go as soon as `use` returns, even if it gives a promise. */
export function lend<T>(tensors: Tensor[], use: (tensors: Tensor[]) => T): T {
  try {
    return use(tensors);
  } finally {
    for (const lent of tensors) lent.dispose();
  }
}
