import { parentPort } from 'node:worker_threads';

import { expose } from 'comlink';

import { type Extension, ModelService } from '../model/service.js';
import { nodePlatform, toEndpoint } from '../platform/node.js';
import { setPlatform } from '../platform/platform.js';

setPlatform(nodePlatform);

const service = new ModelService((path) =>
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- the file is CommonJS.
  Promise.resolve().then(() => require(path) as Extension),
);
expose(service, toEndpoint(parentPort));
