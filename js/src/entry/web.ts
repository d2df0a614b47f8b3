import { setPlatform } from '../platform/platform.js';
import { webPlatform } from '../platform/web.js';

// Bundlers find and copy a file only if its URL is written out like this. The paths are those of dist/.
setPlatform(
  webPlatform(() => ({
    worker: new URL('./web-worker.js', import.meta.url).href,
    builds: {
      simd128: {
        glue: new URL('./wasm/simd128.js', import.meta.url).href,
        wasm: new URL('./wasm/simd128.wasm', import.meta.url).href,
      },
      'simd128-threads': {
        glue: new URL('./wasm/simd128-threads.js', import.meta.url).href,
        wasm: new URL('./wasm/simd128-threads.wasm', import.meta.url).href,
      },
      relaxed: {
        glue: new URL('./wasm/relaxed.js', import.meta.url).href,
        wasm: new URL('./wasm/relaxed.wasm', import.meta.url).href,
      },
      'relaxed-threads': {
        glue: new URL('./wasm/relaxed-threads.js', import.meta.url).href,
        wasm: new URL('./wasm/relaxed-threads.wasm', import.meta.url).href,
      },
    },
  })),
);

export * from '../index.js';
