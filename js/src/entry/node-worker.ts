import { parentPort } from 'node:worker_threads';

import { expose } from 'comlink';

import { nodePlatform, toEndpoint } from '../platform/node.js';
import { setPlatform } from '../platform/platform.js';
import { type Extension, ModelService } from './worker-service.js';

setPlatform(nodePlatform);

const service = new ModelService((path) =>
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- the file is CommonJS.
  Promise.resolve().then(() => require(path) as Extension),
);
expose(service, toEndpoint(parentPort));
