import type { Endpoint } from 'comlink';

import type { Build } from '../runtime/info.js';
import type { Glue, HostClass } from '../runtime/native.js';
import type { Store } from './store.js';

export type BuildName = Build | `${Build}-threads`;

export interface BuildFiles {
  glue: string;
  wasm: string;
}

export interface Thread {
  terminate(): unknown;
}

export interface ModelWorker extends Thread {
  /** @internal Users have no Comlink types. */
  endpoint: Endpoint;
  /** Whether the worker should keep the process alive. */
  setBusy(busy: boolean): void;
}

export interface ByteStream {
  /** A chunk is valid only until the next is asked for. */
  chunks: AsyncIterable<Uint8Array>;
  /** The exact size, where it is known. */
  size?: number;
  /** A size that is good enough for showing progress. */
  expectedSize?: number;
  /** The server calls it HTML, as sites do their answer to any unknown path. */
  isWebPage?: boolean;
  /** All of it is in the cache. */
  isCached?: boolean;
  /** The origin that the server has redirected to, if it has. */
  origin?: string;
}

/** All that differs between Node and the web. Each entry point sets its own. */
export interface Platform {
  cores(): number;
  /** Told by names and versions, never by timing. */
  hostClass(): HostClass;
  /** Why this host cannot run threads, if it cannot. */
  obstacleToThreads(): string | undefined;
  /** A browser starts a thread only once its creator yields, which synchronous work never does. */
  startsThreadsWhileBusy: boolean;
  /** Frees a chunk at once, on a host whose streams make one even if given a buffer to fill. */
  freeChunk?: (buffer: ArrayBufferLike) => void;
  /** The build to run, if the entry point has one within it. */
  embeddedWasm?: Uint8Array;
  files(name: BuildName): BuildFiles;
  loadGlue(location: string): Promise<Glue>;
  compile(location: string): Promise<WebAssembly.Module>;
  startThread(glue: string, onError: (cause: unknown) => void): Thread;
  /** Whether long work here would freeze a page. */
  isPageThread(): boolean;
  startModelWorker(onError: (cause: unknown) => void): ModelWorker;
  /** Lets other tasks run, without the delay of a timer. */
  yieldTask(): Promise<void>;
  sleep(milliseconds: number): Promise<void>;
  /** Where downloads are kept. */
  store?: Store;
  /** An environment variable, on a host that has them. */
  environment?(name: string): string | undefined;
  /** Whether `location` is a path or a file URL, on a host that has files. */
  isFile?(location: string): boolean;
  /** Undefined if `location` is something to fetch rather than a file. */
  openFile(location: string): Promise<ByteStream> | undefined;
  /** The path of a file within another's folder, which links must not leave. Undefined likewise. */
  findFileBeside(location: string, relativePath: string): Promise<string> | undefined;
  /** Writes a file whole or not at all. */
  writeFile(location: string | URL, bytes: Uint8Array): Promise<void>;
}

let current: Platform;

export function setPlatform(host: Platform): void {
  current = host;
}

export function platform(): Platform {
  return current;
}
