import type { Engine } from '../runtime/engine.js';
import { Tensor } from '../tensor/tensor.js';

/** Which transforms are running on this thread. */
export const active = { gradients: 0, isTracing: false };

/** A second tensor on the same elements, which to tapes and traces is the value numbered `id`. */
export function viewWithId(x: Tensor, id: number, user: string): Tensor {
  return new Tensor(x.liveCell(user), x.layout, id, x);
}

/** The ids of the tensors that a native call has offered. */
export function takeIds(host: Engine, count: number): number[] {
  return Array.from({ length: count }, (_, index) => host.native.takeId(index));
}
