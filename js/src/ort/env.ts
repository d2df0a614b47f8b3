/** ONNX Runtime's settings. Only `wasm.numThreads` and `wasm.proxy` have an effect. */
export interface Env {
  wasm: {
    /** The default is one per core. It counts only if Fourlane is not running yet. */
    numThreads?: number;
    /** Runs the sessions that are created from now on in the models' worker. */
    proxy?: boolean;
    // Fourlane finds its own files and features, so these have no effect.
    simd?: boolean | 'fixed' | 'relaxed';
    trace?: boolean;
    initTimeout?: number;
    wasmPaths?: string | { wasm?: URL | string; mjs?: URL | string };
    wasmBinary?: ArrayBufferLike | Uint8Array;
  };
  /** `web` is left unset, as Transformers.js would download that version's wasm. */
  readonly versions: { readonly common: string; readonly web?: string; readonly node?: string };
  // These have no effect either.
  logLevel?: 'verbose' | 'info' | 'warning' | 'error' | 'fatal';
  debug?: boolean;
  trace?: boolean;
  readonly webgl: Record<string, unknown>;
  readonly webgpu: Record<string, unknown>;
}

/** The settings for sessions that are created from now on. */
export const env: Env = {
  wasm: {},
  // The version of the API that this follows.
  versions: { common: '1.31.1' },
  logLevel: 'warning',
  webgl: {},
  webgpu: {},
};
