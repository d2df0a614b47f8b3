// The main entry point with an engine inside it, for hosts that can fetch or import nothing.

import { FourlaneError, internals } from 'fourlane';
import { glues, wasm } from 'embedded';

// A worklet has no clock but this one, and the glue and the engine's time slices need one.
(globalThis as { performance?: { now(): number } }).performance ??= Date;

const host = internals.platform();

internals.setPlatform({
  ...host,
  embeddedWasm: wasm,
  obstacleToThreads: () => 'fourlane/inline runs on one thread',
  files: (name) => ({ glue: name, wasm: name }),
  loadGlue(name) {
    const glue = glues[name];
    return glue === undefined
      ? Promise.reject(new Error('fourlane/inline runs only builds without threads'))
      : Promise.resolve(glue);
  },
  isPageThread: () => false,
  startModelWorker() {
    throw new FourlaneError('unsupported', 'fourlane/inline has no worker; leave out worker: true');
  },
  // Nor has a worklet any way to queue a task.
  yieldTask: () => (typeof setTimeout === 'undefined' ? Promise.resolve() : host.yieldTask()),
});

export * from 'fourlane';
