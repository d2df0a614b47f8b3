import { expose } from 'comlink';

import { setPlatform } from '../platform/platform.js';
import { type WebAssets, webPlatform } from '../platform/web.js';
import { type Extension, ModelService } from './worker-service.js';

async function loadExtension(url: string): Promise<Extension> {
  return ((await import(url)) as { default: Extension }).default;
}

// The first message says where the bundler has put the package's files.
addEventListener(
  'message',
  ({ data }: MessageEvent<WebAssets>) => {
    setPlatform(webPlatform(() => data));
    expose(new ModelService(loadExtension));
  },
  { once: true },
);
