import { expose } from 'comlink';
import * as ort from 'onnxruntime-web/wasm';

import { Contestant } from './contestant.mjs';

// Without these, its threads would start from the bundle of this worker.
ort.env.wasm.wasmPaths = {
  mjs: new URL('onnxruntime-web/ort-wasm-simd-threaded.mjs', import.meta.url),
  wasm: new URL('onnxruntime-web/ort-wasm-simd-threaded.wasm', import.meta.url),
};

expose(
  new Contestant(
    /** @type {typeof import('fourlane/ort')} */ (/** @type {unknown} */ (ort)),
    () => ({ edition: ort.env.versions.web ?? '', threads: ort.env.wasm.numThreads ?? 0 }),
  ),
);
