import { assetUrl } from '../platform/asset-url.js';
import { setPlatform } from '../platform/platform.js';
import { webPlatform } from '../platform/web.js';

// Bundlers find and copy a file only if its URL is written out like this. The paths are those of dist/.
setPlatform(
  webPlatform(() => ({
    worker: assetUrl(new URL('./web-worker.js', import.meta.url)),
    builds: {
      simd128: {
        glue: assetUrl(new URL('./wasm/simd128.js', import.meta.url)),
        wasm: assetUrl(new URL('./wasm/simd128.wasm', import.meta.url)),
      },
      'simd128-threads': {
        glue: assetUrl(new URL('./wasm/simd128-threads.js', import.meta.url)),
        wasm: assetUrl(new URL('./wasm/simd128-threads.wasm', import.meta.url)),
      },
      relaxed: {
        glue: assetUrl(new URL('./wasm/relaxed.js', import.meta.url)),
        wasm: assetUrl(new URL('./wasm/relaxed.wasm', import.meta.url)),
      },
      'relaxed-threads': {
        glue: assetUrl(new URL('./wasm/relaxed-threads.js', import.meta.url)),
        wasm: assetUrl(new URL('./wasm/relaxed-threads.wasm', import.meta.url)),
      },
    },
  })),
);

export * from '../index.js';
