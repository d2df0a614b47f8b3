// The ids by which tapes and traces know values.

import { type Engine, requireEngine } from '../runtime/engine.js';
import { Tensor } from '../tensor/tensor.js';

let lastIdAtShutdown = 0;
const prepared = new WeakSet<Engine>();

/** The engine, ready for a tape or a trace. Tensors outlive a shutdown, so their ids must not recur. */
export function observingEngine(): Engine {
  const host = requireEngine();
  if (!prepared.has(host)) {
    prepared.add(host);
    host.native.continueIdsAfter(lastIdAtShutdown);
    host.onShutdown.add(() => (lastIdAtShutdown = host.native.lastId()));
  }
  return host;
}

/** A second tensor on the same elements, which to tapes and traces is the value numbered `id`. */
export function viewWithId(x: Tensor, id: number, user: string): Tensor {
  return new Tensor(x.liveCell(user), x.layout, id, x);
}

/** The ids of the tensors that a native call has offered. */
export function takeIds(host: Engine, count: number): number[] {
  return Array.from({ length: count }, (_, index) => host.native.takeId(index));
}
