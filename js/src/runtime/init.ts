import { FourlaneError, invalid } from '../errors.js';
import { platform } from '../platform/platform.js';
import { engine, type Engine, setEngine } from './engine.js';
import type { InitOptions, RuntimeInfo } from './info.js';
import { instantiate } from './instantiate.js';
import { forgetCompiledCode, makePlan, type Plan, validate } from './plan.js';

/** This thread's engine, from the first call that needs it until `shutdown`. */
interface Launch {
  options: InitOptions;
  plan: Promise<Plan>;
  /** Settles when the engine works, which is before its threads have started. */
  engine: Promise<Engine>;
  running: Promise<RuntimeInfo>;
  /** Settles when long synchronous work may begin, which on some hosts would keep threads from starting. */
  ready: Promise<unknown>;
}

let launched: Launch | undefined;
let localInfo: RuntimeInfo | undefined;
let workerInfo: RuntimeInfo | undefined;

/** What else `shutdown` ends. */
export const onShutdown = new Set<() => void>();

/** Starts the engine, unless that has begun. A worker is given its plan. */
export function launch(options: InitOptions, given?: Plan): Launch {
  if (launched !== undefined) return launched;
  const plan = given === undefined ? makePlan(options) : Promise.resolve(given);
  const instance = plan.then(async (chosen) => {
    const { host, threadFailure } = await instantiate(chosen);
    const info = { ...chosen.info };
    if (launched === attempt) {
      setEngine(host);
      localInfo = info;
    } else {
      host.close();
    }
    return { host, info, threadFailure };
  });
  const running = instance.then(async ({ info, threadFailure }) => {
    const failure = await threadFailure;
    if (failure === undefined) return info;
    return Object.assign(info, {
      threads: 1,
      threadsReason: `threads could not start: ${failure}`,
    });
  });
  const attempt: Launch = {
    options: { threads: options.threads, build: options.build, wasm: options.wasm },
    plan,
    engine: instance.then(({ host }) => host),
    running,
    ready: platform().startsThreadsWhileBusy ? instance : running,
  };
  for (const outcome of [attempt.engine, attempt.running]) {
    outcome.catch(() => {
      if (launched === attempt) launched = undefined;
    });
  }
  return (launched = attempt);
}

/**
 * Loads the engine that suits the host and starts its threads. Eager ops need this to have
 * finished; `loadModel` calls it by itself. Calling it again is harmless, but changing an option
 * takes a `shutdown` first.
 */
export async function init(options: InitOptions = {}): Promise<RuntimeInfo> {
  validate(options);
  const attempt = launch(options);
  const running = await attempt.running;
  const conflict = (state: string, wish: string): FourlaneError =>
    invalid('init', `already running with ${state}; call shutdown() before asking for ${wish}`);
  for (const key of ['threads', 'build'] as const) {
    const wanted = options[key];
    if (wanted !== undefined && wanted !== running[key] && wanted !== attempt.options[key])
      throw conflict(`${key} ${running[key]}`, String(wanted));
  }
  if (options.wasm !== undefined && attempt.options.wasm === undefined)
    throw conflict("the package's own wasm", 'another');
  return { ...running };
}

/** `init` for a loader, which need not wait for threads where they start by themselves. */
export async function startEngine(): Promise<Engine> {
  const attempt = launch({});
  await attempt.ready;
  return attempt.engine;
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
 * Releases the wasm memory, the threads and the models' worker, and disposes of every model.
 * Tensors keep their values, and `init` works again afterwards.
 */
export function shutdown(): void {
  for (const end of onShutdown) end();
  engine?.close();
  setEngine(undefined);
  forgetCompiledCode();
  launched = localInfo = workerInfo = undefined;
}

/** A worker's engine follows the options that `init` was given on this thread. */
export function planForWorker(): Promise<Plan> {
  return launched?.plan ?? makePlan({});
}

export function setWorkerInfo(running: RuntimeInfo): void {
  workerInfo = running;
}
