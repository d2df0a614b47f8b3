/** The wasm instructions in use: SIMD128 alone, or relaxed SIMD too. */
export type Build = 'simd128' | 'relaxed';

/** A URL, a path in Node, bytes, or a compiled module. */
export type WasmSource = string | URL | ArrayBuffer | ArrayBufferView | WebAssembly.Module;

/** Options of `init`. */
export interface InitOptions {
  /** How many threads work on a call. The default is the host's cores, up to 8. */
  threads?: number;
  /** The default is `relaxed` where the host has relaxed SIMD. */
  build?: Build;
  /** One of the files in `fourlane/wasm/`, to run in place of the one that `init` would fetch. */
  wasm?: WasmSource;
}

/** What `init` chose. */
export interface RuntimeInfo {
  build: Build;
  threads: number;
  /** Why there are that many threads. */
  threadsReason: string;
}
