import { expose } from 'comlink';

import { ModelService } from '../model/service.js';
import { setPlatform } from '../platform/platform.js';
import { type WebAssets, webPlatform } from '../platform/web.js';

// The first message says where the bundler has put the package's files.
addEventListener(
  'message',
  ({ data }: MessageEvent<WebAssets>) => {
    setPlatform(webPlatform(() => data));
    expose(new ModelService());
  },
  { once: true },
);
