// Decides which build runs, and on how many threads, and compiles it.

import { FourlaneError, invalid, loadFailure } from '../errors.js';
import { classOf, toBytes } from '../kinds.js';
import { nameOf } from '../net/location.js';
import { type BuildName, platform } from '../platform/platform.js';
import { hasRelaxedSimd } from './features.js';
import type { Build, InitOptions, RuntimeInfo, WasmSource } from './info.js';

/** The package's version, which the build fills in. */
declare const VERSION: string;

const MAX_DEFAULT_THREADS = 8;
const MAX_THREADS = 64;

export interface Plan {
  name: BuildName;
  info: RuntimeInfo;
  /** Still on its way, so that the glue or a worker can load meanwhile. */
  module: Promise<WebAssembly.Module>;
  /** How long threads wait to start, in milliseconds. */
  threadDelay?: number;
}

/** The page and its workers share compiled code, and so what the host has optimised of it. */
const compiled = new Map<BuildName, Promise<WebAssembly.Module>>();

export function forgetCompiledCode(): void {
  compiled.clear();
}

export function validate({ threads, build, wasm }: InitOptions): void {
  if (
    threads !== undefined &&
    !(Number.isInteger(threads) && threads >= 1 && threads <= MAX_THREADS)
  )
    throw invalid('init', `threads must be from 1 to ${MAX_THREADS}, not ${threads}`);
  if (build !== undefined && !['simd128', 'relaxed'].includes(build))
    throw invalid('init', `build must be "simd128" or "relaxed", not "${build}"`);
  if (wasm !== undefined && !isLocation(wasm) && !isModule(wasm) && toBytes(wasm) === undefined)
    throw invalid(
      'init',
      `wasm must be a URL, bytes or a WebAssembly.Module, not ${classOf(wasm)}`,
    );
}

function isLocation(wasm: WasmSource): wasm is string | URL {
  return typeof wasm === 'string' || classOf(wasm) === 'URL';
}

function isModule(wasm: WasmSource): boolean {
  return classOf(wasm) === 'WebAssembly.Module';
}

async function compile(wasm: WasmSource): Promise<WebAssembly.Module> {
  if (isModule(wasm)) return wasm;
  try {
    return await (isLocation(wasm)
      ? platform().compile(wasm.toString())
      : WebAssembly.compile(wasm as BufferSource));
  } catch (cause) {
    throw loadFailure(isLocation(wasm) ? nameOf(wasm) : 'the wasm bytes', cause);
  }
}

function compileOwn(name: BuildName): Promise<WebAssembly.Module> {
  let module = compiled.get(name);
  if (module === undefined) {
    compiled.set(name, (module = compile(platform().files(name).wasm)));
    module.catch(() => compiled.delete(name));
  }
  return module;
}

/** Reads the stamp that the build leaves in each wasm file, which fits only its own glue. */
function nameOfBuild(module: WebAssembly.Module): BuildName {
  const stamp = WebAssembly.Module.customSections(module, 'fourlane').at(0);
  if (stamp === undefined) throw invalid('init', "wasm is not one of Fourlane's builds");
  const [name, version] = String.fromCharCode(...new Uint8Array(stamp)).split(' ');
  if (version !== VERSION)
    throw invalid('init', `wasm is from Fourlane ${version}, but this is ${VERSION}`);
  return name as BuildName;
}

async function chooseBuild(wanted: Build | undefined): Promise<Build> {
  if (wanted === 'simd128') return wanted;
  if (await hasRelaxedSimd()) return 'relaxed';
  if (wanted === 'relaxed')
    throw new FourlaneError('unsupported', 'init: this host has no relaxed SIMD');
  return 'simd128';
}

function chooseThreads(
  wanted: number | undefined,
  obstacle = platform().obstacleToThreads(),
): Omit<RuntimeInfo, 'build'> {
  if (obstacle !== undefined && wanted !== 1) return { threads: 1, threadsReason: obstacle };
  if (wanted !== undefined) return { threads: wanted, threadsReason: 'set by the threads option' };
  return {
    threads: Math.min(platform().cores(), MAX_DEFAULT_THREADS),
    threadsReason: `one per core, up to ${MAX_DEFAULT_THREADS}`,
  };
}

async function planForGiven(wasm: WasmSource, options: InitOptions): Promise<Plan> {
  const module = await compile(wasm);
  const name = nameOfBuild(module);
  const build = name.replace('-threads', '') as Build;
  if ((options.build ?? build) !== build)
    throw invalid('init', `build is "${String(options.build)}", but the wasm is ${name}`);
  const obstacle =
    platform().obstacleToThreads() ??
    (name === build ? 'the wasm option gave a build without threads' : undefined);
  return {
    name,
    info: { build: await chooseBuild(build), ...chooseThreads(options.threads, obstacle) },
    module: Promise.resolve(module),
  };
}

export async function makePlan(options: InitOptions): Promise<Plan> {
  const given = options.wasm ?? platform().embeddedWasm;
  if (given !== undefined) return planForGiven(given, options);
  const info = { build: await chooseBuild(options.build), ...chooseThreads(options.threads) };
  const name: BuildName = info.threads > 1 ? `${info.build}-threads` : info.build;
  return { name, info, module: compileOwn(name) };
}
