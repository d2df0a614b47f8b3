// Makes an engine from a plan: its memory, its instance and its threads.

import { FourlaneError, loadFailure, messageOf } from '../errors.js';
import { platform, type Thread } from '../platform/platform.js';
import { Engine } from './engine.js';
import { HOST_CLASSES, type Native } from './native.js';
import type { Plan } from './plan.js';

const PAGE_BYTES = 2 ** 16;
/** As the builds were linked. */
const INITIAL_BYTES = 4 * 2 ** 20;
/** A host may reserve a memory's maximum at once, and refuse a large one, as iOS does. */
const MAXIMUM_BYTES = [4096, 2048, 1536, 1024, 768, 512, 256, 128, 64].map((mib) => mib * 2 ** 20);
const THREAD_START_TIMEOUT_MS = 10_000;

function createMemory(shared: boolean): { memory: WebAssembly.Memory; limit: number } {
  let cause: unknown;
  for (const limit of MAXIMUM_BYTES) {
    try {
      const sizes = { initial: INITIAL_BYTES / PAGE_BYTES, maximum: limit / PAGE_BYTES };
      return { memory: new WebAssembly.Memory({ ...sizes, shared }), limit };
    } catch (error) {
      cause = error;
    }
  }
  const message = `init: the host refuses even a small wasm memory: ${messageOf(cause)}`;
  throw new FourlaneError('out_of_memory', message, { cause });
}

/** Gives the reason if the threads do not all start, and then leaves the engine on one. */
async function startThreads(
  host: Engine,
  count: number,
  failures: unknown[],
): Promise<string | undefined> {
  try {
    host.check(host.native.startThreads(count));
  } catch (cause) {
    failures.push(cause);
  }
  const deadline = performance.now() + THREAD_START_TIMEOUT_MS;
  while (!host.isClosed && host.native.startedThreads() < count) {
    if (performance.now() > deadline) failures.push('timed out');
    if (failures.length > 0) {
      host.native.startThreads(1);
      return messageOf(failures[0]);
    }
    await platform().sleep(1);
  }
  return undefined;
}

/** A failure names the file and the cause. The engine works before its threads have started. */
export async function instantiate({
  name,
  info,
  module: compiling,
  threadDelay,
}: Plan): Promise<{ host: Engine; threadFailure: Promise<string | undefined> }> {
  const { glue, wasm } = platform().files(name);
  const [createNative, module] = await Promise.all([
    platform()
      .loadGlue(glue)
      .catch((cause: unknown) => {
        throw loadFailure(glue, cause);
      }),
    compiling,
  ]);
  const { memory, limit } = createMemory(name.endsWith('threads'));
  const threads: Thread[] = [];
  const failures: unknown[] = [];
  const native = await new Promise<Native>((resolve, reject) => {
    createNative({
      wasmMemory: memory,
      instantiateWasm(imports, done) {
        WebAssembly.instantiate(module, imports)
          .then((instance) => {
            done(instance, module);
          })
          .catch(reject);
      },
      Worker: function () {
        const thread = platform().startThread(glue, (cause) => failures.push(cause));
        threads.push(thread);
        return thread;
      },
      // Whatever matters reaches the caller as an error.
      printErr: () => undefined,
    }).then(resolve, reject);
  }).catch((cause: unknown) => {
    throw loadFailure(wasm, cause);
  });
  native.setHostClass(HOST_CLASSES.indexOf(platform().hostClass()));
  const host = new Engine(native, limit);
  host.onShutdown.add(() => {
    for (const thread of threads.splice(0)) thread.terminate();
  });
  const start = (): Promise<string | undefined> => startThreads(host, info.threads, failures);
  const waits = threadDelay !== undefined && info.threads > 1;
  return { host, threadFailure: waits ? platform().sleep(threadDelay).then(start) : start() };
}
