import { FourlaneError, messageOf } from '../errors.js';
import { type BuildName, platform, type Thread } from '../platform/platform.js';
import { Engine, engine, setEngine } from './engine.js';
import { hasRelaxedSimd } from './features.js';
import type { Build, InitOptions, RuntimeInfo } from './info.js';
import { instantiate } from './instantiate.js';

const MAX_DEFAULT_THREADS = 8;
const MAX_THREADS = 64;
const THREAD_START_TIMEOUT_MS = 10_000;

let starting: Promise<RuntimeInfo> | undefined;
let localInfo: RuntimeInfo | undefined;
let workerInfo: RuntimeInfo | undefined;
let chosen: InitOptions = {};

/**
 * Loads the engine that suits the host and starts its threads. Eager ops need this to have
 * finished; `loadModel` calls it by itself. Calling it again is harmless, but changing an option
 * takes a `shutdown` first.
 */
export async function init(options: InitOptions = {}): Promise<RuntimeInfo> {
  validate(options);
  if (starting === undefined) {
    const attempt = start(options);
    chosen = { threads: options.threads, build: options.build };
    starting = attempt;
    attempt.catch(() => {
      starting = undefined;
      chosen = {};
    });
  }
  const running = await starting;
  for (const key of ['threads', 'build'] as const) {
    const wanted = options[key];
    if (wanted !== undefined && wanted !== running[key] && wanted !== chosen[key]) {
      throw new FourlaneError(
        'invalid_argument',
        `init: already running with ${key} ${running[key]}; call shutdown() before asking for ${wanted}`,
      );
    }
  }
  return { ...running };
}

/** Which build is running, and on how many threads: on this thread, or else in the models' worker. */
export function info(): RuntimeInfo {
  const running = localInfo ?? workerInfo;
  if (running === undefined) {
    throw new FourlaneError(
      'not_initialized',
      'info: nothing is running: call `await init()` first',
    );
  }
  return { ...running };
}

/**
 * Releases this thread's wasm memory and its threads, and disposes of the models that ran on
 * them. Tensors keep their values, and `init` works again afterwards.
 */
export function shutdown(): void {
  if (engine === undefined) {
    starting?.then(shutdown, () => undefined);
    return;
  }
  for (const release of [...engine.onShutdown].reverse()) release();
  setEngine(undefined);
  starting = localInfo = undefined;
  chosen = {};
}

/** The options that a worker's engine should share. */
export function chosenOptions(): InitOptions {
  return chosen;
}

export function setWorkerInfo(running: RuntimeInfo): void {
  workerInfo = running;
}

function validate({ threads, build }: InitOptions): void {
  if (
    threads !== undefined &&
    !(Number.isInteger(threads) && threads >= 1 && threads <= MAX_THREADS)
  ) {
    throw new FourlaneError(
      'invalid_argument',
      `init: threads must be from 1 to ${MAX_THREADS}, not ${threads}`,
    );
  }
  if (build !== undefined && !['simd128', 'relaxed'].includes(build)) {
    throw new FourlaneError(
      'invalid_argument',
      `init: build must be "simd128" or "relaxed", not "${build}"`,
    );
  }
}

async function chooseBuild(wanted: Build | undefined): Promise<Build> {
  if (wanted === 'simd128') return wanted;
  if (await hasRelaxedSimd()) return 'relaxed';
  if (wanted === 'relaxed')
    throw new FourlaneError('unsupported', 'init: this host has no relaxed SIMD');
  return 'simd128';
}

function chooseThreads(wanted: number | undefined): Omit<RuntimeInfo, 'build'> {
  const obstacle = platform().obstacleToThreads();
  if (obstacle !== undefined && wanted !== 1) return { threads: 1, threadsReason: obstacle };
  if (wanted !== undefined) return { threads: wanted, threadsReason: 'set by the threads option' };
  return {
    threads: Math.min(platform().cores(), MAX_DEFAULT_THREADS),
    threadsReason: `one per core, up to ${MAX_DEFAULT_THREADS}`,
  };
}

async function start(options: InitOptions): Promise<RuntimeInfo> {
  const running = { build: await chooseBuild(options.build), ...chooseThreads(options.threads) };
  const name: BuildName = running.threads > 1 ? `${running.build}-threads` : running.build;
  const threads: Thread[] = [];
  let threadFailure: string | undefined;

  const native = await instantiate(name, (glue) => {
    const thread = platform().startThread(glue, (cause) => (threadFailure ??= messageOf(cause)));
    threads.push(thread);
    return thread;
  });
  native.useSmallTiles(!platform().fitsLargeTiles());
  const instance = new Engine(native);
  instance.onShutdown.add(() => {
    for (const thread of threads) thread.terminate();
  });
  try {
    instance.check(native.startThreads(running.threads));
  } catch (cause) {
    threadFailure = messageOf(cause);
  }
  // A browser starts a thread only once its creator yields, so synchronous work must not begin yet.
  const deadline = performance.now() + THREAD_START_TIMEOUT_MS;
  while (native.startedThreads() < running.threads && threadFailure === undefined) {
    await platform().sleep(1);
    if (performance.now() > deadline) threadFailure = 'timed out';
  }
  if (native.startedThreads() < running.threads) {
    native.startThreads(1);
    running.threads = 1;
    running.threadsReason = `threads could not start: ${threadFailure ?? ''}`;
  }
  setEngine(instance);
  localInfo = running;
  return running;
}
